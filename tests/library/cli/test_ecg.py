import numpy as np
import pytest

from orangecontrib.ischemia import read_ecg, read_table
from orangecontrib.ischemia.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LABELS = "record,patient,diagnosis\nr0,a,normal\nr1,a,anterior\nr2,b,normal\nr3,c,anterior\n"


@pytest.fixture
def directory(write_ecg, tmp_path):
    for index in range(4):
        write_ecg(tmp_path / "records" / f"r{index}", st=50 * index, seconds=4)
    (tmp_path / "records" / "labels.csv").write_text(LABELS)
    return tmp_path / "records"


def test_output_reads_back_as_the_table_of_read_ecg(directory, tmp_path, capsys):
    assert (
        main(["ecg", str(directory), "--out", str(tmp_path / "t.csv"), "--one-per-patient", "--jobs", "1"])
        == 0
    )
    assert "Wrote 3 of 4 records, 6 leads" in capsys.readouterr().out
    actual = read_table(tmp_path / "t.csv", "DIAGNOSIS")
    expected = read_ecg(directory, one_per_patient=True, n_jobs=1)
    assert actual.domain == expected.domain
    np.testing.assert_array_equal(actual.X, expected.X)


def test_label_file_is_not_overwritten(directory):
    assert main(["ecg", str(directory), "--out", str(directory / "labels.csv")]) == 2
    assert (directory / "labels.csv").read_text() == LABELS


def test_subtracted_baseline_is_reported(directory, tmp_path, capsys):
    (directory / "labels.csv").write_text("record,patient,phase,artery\nr0,a,baseline,\nr1,a,occlusion,LAD\n")
    assert main(["ecg", str(directory), "--out", str(tmp_path / "t.csv"), "--jobs", "1"]) == 0
    assert "as changes from the baseline" in capsys.readouterr().out
