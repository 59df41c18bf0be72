import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.ischemia import read_table
from orangecontrib.ischemia.study.patient_inference import infer_patient_column
from orangecontrib.ischemia.study.patients import find_patient_variable, get_patient_ids


def simulate_patients(seed, patient_count=12, rows_per_patient=6):
    """Return shuffled rows that differ little within a patient, their labels and their patients."""
    generator = np.random.default_rng(seed)
    patients = generator.permutation(np.repeat(np.arange(patient_count), rows_per_patient))
    X = generator.normal(size=(patient_count, 5))[patients] + generator.normal(0, 0.1, (len(patients), 5))
    return X, (patients >= patient_count / 2).astype(float), patients


def find_patient_name(X, y, variable, values):
    features = [*(ContinuousVariable(f"V{index}") for index in range(X.shape[1])), variable]
    domain = Domain(features, DiscreteVariable("outcome", ("no", "yes")))
    patient = find_patient_variable(Table.from_numpy(domain, np.column_stack([X, values]), y))
    return None if patient is None else patient.name


@given(st.integers(0, 1000))
def test_patient_column_is_found_as_a_number_a_category_or_text(seed):
    X, y, patients = simulate_patients(seed)
    assert find_patient_name(X, y, ContinuousVariable("q"), 100 + 7 * patients) == "q"
    assert find_patient_name(X, y, ContinuousVariable("q"), 3 + patients / 100) == "q"
    assert find_patient_name(X, y, DiscreteVariable("q", list("abcdefghijkl")), patients) == "q"
    columns = {
        "sex": [str(patient % 2) for patient in patients],
        "q": [f"A{patient}" for patient in patients],
    }
    assert infer_patient_column(columns, X, y) == "q"


def test_patient_is_preferred_to_the_visits_nested_in_it():
    X, y, patients = simulate_patients(0, patient_count=20, rows_per_patient=12)
    columns = {
        "exam": [f"{patient}-{row % 2}" for row, patient in enumerate(patients)],
        "proband": [f"A{patient}" for patient in patients],
    }
    assert infer_patient_column(columns, X, y) == "proband"


def test_meta_may_group_rows_with_several_labels():
    X, _, patients = simulate_patients(0, patient_count=30)
    y = np.arange(len(X)) % 2.0
    assert infer_patient_column({"q": patients.astype(str)}, X, y) == "q"
    assert infer_patient_column({"site": patients.astype(str)}, X, y) is None
    assert infer_patient_column({"q": np.roll(patients, 1).astype(str)}, X, y) is None


@given(st.integers(0, 1000), st.sampled_from([2, 5, 30]))
def test_measurement_that_determines_the_label_is_no_patient(seed, scale):
    generator = np.random.default_rng(seed)
    severity = generator.normal(size=300)
    X = severity[:, None] + generator.normal(0, 0.2, (300, 5))
    score = (severity * scale).round()
    assert find_patient_name(X, (score > 0).astype(float), ContinuousVariable("score"), score) is None


def test_copies_of_rows_do_not_make_a_measurement_the_patient():
    generator = np.random.default_rng(0)
    rows = np.tile(np.arange(60), 3)
    X = generator.normal(size=(60, 4))[rows]
    weights = generator.integers(500, 1200, 60)[rows] / 10
    assert find_patient_name(X, rows % 2.0, ContinuousVariable("weight"), weights) is None


@pytest.mark.filterwarnings("ignore")
def test_ptbxl_patients_are_found_under_another_name(real_data):
    table = read_table(real_data / "ptbxl/lead_features.csv", "mi_location")
    ids = get_patient_ids(table)
    assert infer_patient_column({"shuffled": np.roll(ids, 1)[::-1], "q": ids}, table.X, table.Y) == "q"
