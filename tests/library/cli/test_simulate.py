import numpy as np
import pytest

from orangecontrib.ischemia import read_study, simulate
from orangecontrib.ischemia.anatomy.electrodes import get_site
from orangecontrib.ischemia.cli import main
from orangecontrib.ischemia.simulation.bundled import BUNDLED_PATH, bundled_study


@pytest.mark.filterwarnings("ignore:Too few rows")
@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
def test_the_file_holds_the_simulated_study(tmp_path, capsys, name):
    options = (
        "--per-zone 1 --patients 2 --noise 5 --misplacement 0 --lesion-types transmural --lesion-sizes 20 25"
    )
    assert main(["simulate", *options.split(), "--out", str(tmp_path / name)]) == 0
    assert "68 simulated beats" in capsys.readouterr().out
    written = read_study(tmp_path / name)
    simulated = simulate(
        1, patients=2, noise=5, misplacement=0, lesion_types=["transmural"], lesion_sizes=(20, 25)
    )
    np.testing.assert_array_equal(written.X, simulated.X)
    np.testing.assert_array_equal(written.Y, simulated.Y)
    assert [variable.name for variable in written.domain.metas] == [
        variable.name for variable in simulated.domain.metas
    ]
    assert [*map(get_site, written.domain.attributes)] == [*map(get_site, simulated.domain.attributes)]


def test_the_bundled_file_reads_like_a_users():
    np.testing.assert_array_equal(read_study(BUNDLED_PATH).X, bundled_study().X)


@pytest.mark.parametrize(
    ("options", "message"),
    [("--out s.pdf", "ending"), ("--out no/s.csv", "no directory"), ("--out s.csv --layout 12", "12-lead")],
)
def test_invalid_options_get_a_message_and_no_file(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_only_the_commands_own_unmodified_table_is_replaced(tmp_path, capsys):
    path = tmp_path / "study.csv"
    arguments = ["simulate", "--per-zone", "1", "--out", str(path)]
    assert main(arguments) == 0
    first_content = path.read_bytes()
    assert main([*arguments, "--seed", "1"]) == 0
    assert path.read_bytes() != first_content

    path.write_text("edited")
    assert main(arguments) == 2
    assert "would be lost" in capsys.readouterr().err
    assert path.read_text() == "edited"
