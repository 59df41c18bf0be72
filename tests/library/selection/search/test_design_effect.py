import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from orangecontrib.ischemia import BackwardElimination
from orangecontrib.ischemia.selection.search.design_effect import compute_design_effect


def make_clustered_noise(seed, patient_count, rows_per_patient, correlation, column_count=60):
    """Return noise with this intraclass correlation, and each row's patient."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(patient_count), rows_per_patient)
    row_noise = rng.normal(size=(len(patients), column_count))
    patient_noise = rng.normal(size=(patient_count, column_count))[patients]
    return np.sqrt(1 - correlation) * row_noise + np.sqrt(correlation) * patient_noise, patients


@given(st.integers(0, 999), st.integers(1, 12), st.floats(0, 1), st.sampled_from([0, 2, 5]))
def test_equals_kishs_formula_for_a_patient_level_target(seed, rows_per_patient, correlation, class_count):
    X, patients = make_clustered_noise(seed, 300, rows_per_patient, correlation)
    y = patients % class_count if class_count else np.sin(patients)
    X += 3 * y[:, None]  # The effect of the target must not count as correlation.
    expected = 1 + (rows_per_patient - 1) * correlation
    assert compute_design_effect(X, y, not class_count, patients) == pytest.approx(expected, rel=0.1)


def test_is_one_if_patients_are_their_own_controls():
    X, patients = make_clustered_noise(0, 40, 10, 0.9)
    assert compute_design_effect(X, np.arange(400) % 2, False, patients) == 1


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_ignores_missing_values_constants_scale_and_id_type(scale):
    X, patients = make_clustered_noise(0, 200, 5, 1)
    X *= scale
    X[:, :20] = 0.1
    X[:, 20:25] = X[:10] = np.nan
    y = patients % 2
    names = np.array([f"P{number}" for number in patients], dtype=object)
    assert compute_design_effect(X, y, False, names) == pytest.approx(5, rel=0.05)
    assert [compute_design_effect(X[:, :count], y, False, names) for count in (0, 25)] == [1, 1]


def test_many_beats_of_few_patients_lose_under_two_points_to_all_columns():
    differences = []
    for seed in range(3):
        X, patients = make_clustered_noise(seed, 400, 20, 0.9, column_count=12)
        y = patients % 2
        train = patients < 52
        X += 0.7 * y[:, None]  # Every column helps, but 52 patients are too few to show that.
        support = BackwardElimination(SVC()).fit(X[train], y[train], groups=patients[train]).get_support()
        full_score, subset_score = (
            SVC().fit(X[train][:, columns], y[train]).score(X[~train][::4, columns], y[~train][::4])
            for columns in (slice(None), support)
        )
        differences.append(full_score - subset_score)
    assert np.mean(differences) < 0.02
