import numpy as np
import pytest

from orangecontrib.ischemia import read_ecg
from orangecontrib.ischemia.study.provenance import get_provenance

edfio = pytest.importorskip("edfio")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def write_records(make_lead, write_edf, tmp_path):
    """Return a function that writes a different recording for each name, with an optional header ID."""
    lead = make_lead()

    def write(names, patient_ids=None):
        for index, name in enumerate(names):
            patient = edfio.Patient(code=patient_ids[index] if patient_ids else "X")
            write_edf(tmp_path / f"{name}.edf", {"V2": lead * (1 + index / 10)}, patient=patient)
        return tmp_path

    return write


def count_distinct(table, column):
    return len(set(table.get_column(column)))


def write_labels(directory, column, values):
    rows = [
        f"e{index},{value},{('normal', 'infarction')[index // 2 % 2]}" for index, value in enumerate(values)
    ]
    (directory / "labels.csv").write_text("\n".join([f"record,{column},diagnosis", *rows]))


@pytest.mark.parametrize(
    ("column", "values"), [("who", ["A0", "A0", "A1", "A1", "A2", "A2"]), ("pig", [7, 7, 3, 3, 9, 9])]
)
def test_patient_column_is_inferred_named_and_can_be_overruled(write_records, column, values):
    directory = write_records([f"e{index}" for index in range(6)])
    write_labels(directory, column, values)
    with pytest.warns(UserWarning, match=f"column {column} is taken as the patient"):
        table = read_ecg(directory, n_jobs=1)
    assert count_distinct(table, "PATIENT") == count_distinct(table, "FOLD") == 3
    assert get_provenance(table).patient_id_sources == (
        f"Patient IDs came from the label file's column {column}.",
    )
    overruled = read_ecg(directory, patient="", n_jobs=1)
    assert count_distinct(overruled, "PATIENT") == 6
    assert get_provenance(overruled).patient_id_coverage == "none"


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("smoker", ["no", "no", "yes", "yes", "no", "no"]),
        ("weight", [70, 70, 81, 64, 90, 77]),
        ("device", ["D1", "D1", "D2", "D2", "D3", "D3"]),
    ],
)
def test_covariate_is_not_taken_as_the_patient(write_records, column, values):
    directory = write_records([f"e{index}" for index in range(6)])
    write_labels(directory, column, values)
    assert count_distinct(read_ecg(directory, n_jobs=1), "PATIENT") == 6


def test_header_ids_group_records_and_coverage_is_recorded(write_records):
    table = read_ecg(write_records("abcd", ["ANON0001", "ANON0001", "ANON0002", "X"]), n_jobs=1)
    assert table.get_column("PATIENT").tolist() == ["a.edf", "a.edf", "c.edf", "d.edf"]
    assert get_provenance(table).patient_id_coverage == "some"


@pytest.mark.parametrize(
    ("names", "patient_ids"),
    [(["cases/patient01", "controls/patient01"], None), (["cases/a", "controls/a"], ["ANON0001"] * 2)],
)
def test_equal_numbers_in_two_directories_share_a_fold_and_both_stay(write_records, names, patient_ids):
    with pytest.warns(UserWarning, match="1 patient ID occurs in several folders"):
        table = read_ecg(write_records(names, patient_ids), one_per_patient=True, n_jobs=1)
    assert (len(table), count_distinct(table, "FOLD")) == (2, 1)


def test_hospital_number_identifies_one_patient_in_any_directory(write_records):
    directory = write_records(["2020/a", "2021/a"], ["48213377"] * 2)
    assert len(read_ecg(directory, one_per_patient=True, n_jobs=1)) == 1


def test_equal_numbers_at_two_sites_of_a_label_file_both_stay(write_records):
    directory = write_records("abc")
    (directory / "labels.csv").write_text("record,patient,site,label\na,1,Oslo,x\nb,1,Rome,y\nc,1,Rome,y")
    table = read_ecg(directory, one_per_patient=True, n_jobs=1)
    assert table.get_column("RECORD").tolist() == ["a.edf", "b.edf"]


def test_copy_with_other_rounding_shares_its_originals_fold(make_lead, write_edf, tmp_path):
    lead = make_lead() + np.random.default_rng(0).normal(0, 10, 2000)
    write_edf(tmp_path / "a.edf", {"V2": lead})
    write_edf(tmp_path / "b.edf", {"V2": 1.02 * lead})
    np.savetxt(tmp_path / "c.csv", lead / 1000, "%.5f", header="V2", comments="")
    (tmp_path / "labels.csv").write_text("record,patient,label,fold\na,p,x,1\nb,q,y,2\nc,r,x,3")
    with pytest.warns(UserWarning, match=r"copies.*c\.csv \(of a\.edf\)"):
        folds = read_ecg(tmp_path, rate=500, unit="mV", n_jobs=1).get_column("FOLD")
    assert folds[0] == folds[2] != folds[1]
