import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.ischemia import InputError, read_study, write_study
from orangecontrib.ischemia.io.table_writer import TABLE_SUFFIXES
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.study.provenance import get_provenance
from orangecontrib.ischemia.study.schema import make_study
from orangecontrib.ischemia.study.writing import write_table


@pytest.fixture
def study():
    features = [ContinuousVariable(name) for name in ("Node 1", "-aVR")]
    features[0].attributes.update(angle=np.float64(-12.5), height=3, group="7", unit="µV")
    rows = np.arange(20)
    metas = [
        (DiscreteVariable("FOLD", ["fold 1", "fold 2"]), rows // 10 * 1.0),
        (DiscreteVariable("PATIENT", ["=P2", "Müller, J"]), rows // 10 * 1.0),
        (ContinuousVariable("depth"), rows % 3 / 3),
    ]
    X = np.random.default_rng(0).normal(size=(20, 2)).round(12)
    return make_study(X, features, rows % 2, np.where(rows % 2, rows % 4 + 6, np.nan), metas)


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
@pytest.mark.parametrize("write", [write_study, write_table])
def test_values_roles_and_positions_are_read_back(study, tmp_path, suffix, write):
    write(study, tmp_path / f"s{suffix}")
    restored = read_study(tmp_path / f"s{suffix}")
    assert restored.domain == study.domain
    assert restored.domain[0].attributes == study.domain[0].attributes
    assert restored.domain["PATIENT"].values == study.domain["PATIENT"].values
    np.testing.assert_array_equal(restored.X, study.X)
    np.testing.assert_array_equal(restored.Y, study.Y)
    np.testing.assert_allclose(restored.metas.astype(float), study.metas.astype(float))


def test_other_programs_read_the_files(tmp_path):
    study = bundled_study()[::20]
    for name in ("s.csv", "s.tab"):
        write_study(study, tmp_path / name)
    frame = pd.read_csv(tmp_path / "s.csv")
    np.testing.assert_array_equal(frame["ISCHEMIA"], study.Y > 0)
    np.testing.assert_array_equal(frame["ZONE"].fillna(0), study.Y)
    table = Table.from_file(str(tmp_path / "s.tab"))
    assert (
        table.domain.class_var.name == "DIAGNOSIS"
        and table.domain[5].attributes == study.domain[5].attributes
    )


def test_text_never_becomes_a_formula(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =A1"]
    domain = Domain([ContinuousVariable("=x")], None, [StringVariable("note")])
    table = Table.from_numpy(domain, np.full((5, 1), -1.5), metas=np.array([texts], dtype=object).T)
    write_table(table, tmp_path / "t.csv")
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["'=x", "note"],
        *(["-1.5", f"'{text}"] for text in texts),
    ]
    write_table(table, tmp_path / "t.xlsx")
    cells = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active["B"])[1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in texts]


def test_a_plain_table_leaves_no_stale_header_beside_it(study, tmp_path):
    write_study(study, tmp_path / "s.csv")
    write_table(Table("iris"), tmp_path / "s.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]
    with pytest.raises(InputError, match="ending"):
        write_table(study, tmp_path / "s.pkl")


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
@pytest.mark.parametrize("max_bytes", [50, 8000])
def test_a_full_disk_leaves_the_old_files(study, tmp_path, disk_full_at, suffix, max_bytes):
    write_study(study, tmp_path / f"s{suffix}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    larger = bundled_study()[:100]
    with pytest.raises(OSError, match=rf"too large: .*s\{suffix}"), disk_full_at(max_bytes):
        write_study(larger, tmp_path / f"s{suffix}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_that_windows_holds_open_is_named_and_keeps_its_header(study, tmp_path, monkeypatch):
    def deny_access(*_):
        raise PermissionError(13, "Access is denied")

    write_study(study, tmp_path / "s.csv")
    monkeypatch.setattr("os.replace", deny_access)
    with pytest.raises(PermissionError, match=r"open in another program.*s\.csv"):
        write_table(Table("iris"), tmp_path / "s.csv")
    assert read_study(tmp_path / "s.csv").domain == study.domain and len(list(tmp_path.iterdir())) == 2


def test_a_foreign_header_file_is_kept(study, tmp_path):
    (tmp_path / "s.csv.header").write_text("Recorded in May\nby the night shift\nat 500 Hz\n")
    with pytest.raises(InputError, match="would be lost"):
        write_study(study, tmp_path / "s.csv")


def test_a_private_file_stays_private(study, tmp_path):
    (tmp_path / "s.csv").touch(0o600)
    mode = (tmp_path / "s.csv").stat().st_mode
    write_study(study, tmp_path / "s.csv")
    assert (tmp_path / "s.csv").stat().st_mode == mode


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_provenance_is_read_back(tmp_path, suffix):
    study = bundled_study()[::20]
    for _ in range(2):  # The second write replaces the first one's sidecar.
        write_study(study, tmp_path / f"s{suffix}")
    assert get_provenance(read_study(tmp_path / f"s{suffix}")).is_simulated
