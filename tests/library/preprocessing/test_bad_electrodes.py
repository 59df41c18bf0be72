import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from orangecontrib.ischemia import without_bad_electrodes
from orangecontrib.ischemia.preprocessing.bad_electrodes import get_bad_electrodes
from orangecontrib.ischemia.simulation.bundled import bundled_study

STUDY = bundled_study()[::3]
PATIENT = np.arange(len(STUDY)) % 20
V2, V4, F65 = map(STUDY.domain.index, ("V2", "V4", "F65"))


def make_study(X, patients=None, features=STUDY.domain.attributes):
    if patients is None:
        return Table.from_numpy(Domain(features), X)
    names = patients.astype(str).astype(object)[:, None]
    return Table.from_numpy(Domain(features, None, [StringVariable("PATIENT")]), X, metas=names)


def test_faults_in_all_rows_are_reported_and_masked():
    X = STUDY.X.copy()
    X[:, V2] = 0
    X[:, V4] = 312
    X[:, F65] = -X[:, F65]
    cleaned = without_bad_electrodes(make_study(X))
    assert get_bad_electrodes(cleaned) == {"V2": "flat", "V4": "stuck", "F65": "inverted"}
    np.testing.assert_array_equal(cleaned.X, np.where(np.isin(range(100), [V2, V4, F65]), np.nan, X))
    assert not get_bad_electrodes(STUDY)


def test_fault_in_one_patient_masks_only_that_patients_rows():
    X = STUDY.X.copy()
    X[PATIENT == 3, V2] *= -1
    X[PATIENT == 5, V4] = 0
    cleaned = without_bad_electrodes(
        make_study(X, PATIENT, [ContinuousVariable(f"n{j}") for j in range(100)])
    )
    assert get_bad_electrodes(cleaned) == {
        f"n{V2}": "inverted in 1 of 20 patients",
        f"n{V4}": "flat in 1 of 20 patients",
    }
    assert set(PATIENT[np.isnan(cleaned.X).any(axis=1)]) == {3, 5}


@pytest.mark.parametrize("patients", [None, PATIENT, STUDY.Y], ids=["none", "mixed", "one zone each"])
def test_strong_lesion_is_not_a_fault(patients):
    X = STUDY.X.copy()
    X[STUDY.Y == 7] += 4 * (X[STUDY.Y == 7] - X[STUDY.Y == 0].mean(axis=0))
    study = make_study(X, patients)
    assert without_bad_electrodes(study) is study


def test_column_constant_within_every_patient_is_not_a_fault():
    X = STUDY.X[:, :12].copy()
    X[:, 0] = 40 + PATIENT
    assert not get_bad_electrodes(
        without_bad_electrodes(make_study(X, PATIENT, STUDY.domain.attributes[:12]))
    )


@pytest.mark.parametrize("numbered", [False, True])
def test_features_with_different_scales_are_not_faults(numbered):
    housing = Table("housing")
    features = [ContinuousVariable(f"x{j}") for j in range(13)] if numbered else housing.domain.attributes
    study = make_study(housing.X, None, features)
    assert without_bad_electrodes(study) is study


def test_small_values_are_a_fault_only_in_electrode_columns():
    X = STUDY.X.copy()
    X[:, [0, 1, V2]] = np.random.default_rng(0).normal(0, 0.01, (len(X), 3))
    features = [ContinuousVariable("troponin"), ContinuousVariable("aVF"), *STUDY.domain.attributes[2:]]
    assert get_bad_electrodes(without_bad_electrodes(make_study(X, None, features))) == {
        "aVF": "flat",
        "V2": "flat",
    }
