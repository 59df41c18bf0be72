import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.model_selection.deduplication import (
    REASON_DUPLICATE,
    REASON_TRAINING_PATIENT,
    REASON_UNLABELLED,
    find_shared_patient_rows,
    remove_training_overlap,
)

X = np.random.default_rng(0).normal(size=(100, 5))
Y = np.arange(100) % 2


def make_table(rows, classes=("no ischemia", "anterior"), X=X, y=Y, target="wall", **metas):
    features = [ContinuousVariable(f"V{index}") for index in range(X.shape[1])]
    domain = Domain(features, DiscreteVariable(target, classes), [StringVariable(name) for name in metas])
    meta_values = pd.DataFrame(metas).astype(str).to_numpy(object) if metas else None
    return Table.from_numpy(domain, X[rows], y[rows], meta_values)


def copy_with_new_row_ids(table):
    return Table.from_numpy(Domain(table.domain.attributes, table.domain.class_var), table.X, table.Y)


def count_excluded(training, test, **options):
    return remove_training_overlap(training, test, **options).excluded_counts


def test_target_and_classes_are_matched_in_any_spelling():
    training = make_table(np.s_[:60])
    test = make_table(np.s_[60:], (" Anterior", "No_Ischemia"), y=1 - Y, target="WALL")
    result = remove_training_overlap(training, test)
    assert result.table.Y.tolist() == Y[60:].tolist()
    assert not result.note
    np.testing.assert_array_equal(result.table.X, X[60:])
    with pytest.raises(InputError, match="has 'front'"):
        remove_training_overlap(training, make_table(np.s_[60:], ("no ischemia", "front")))


def test_excluded_rows_are_counted_by_reason():
    training = make_table(np.s_[:60], PATIENT=[f"P{row // 3}" for row in range(60)])
    subjects = ["new"] * 2 + [f"p{row // 2}" for row in range(36, 76)]
    test = make_table(np.s_[58:], y=np.where(np.arange(100) == 99, np.nan, Y), Subject=subjects)
    result = remove_training_overlap(training, test)
    assert result.excluded_counts == {REASON_UNLABELLED: 1, REASON_TRAINING_PATIENT: 4, REASON_DUPLICATE: 2}
    assert result.shared_patients == ["p18", "p19"]
    assert len(set(result.patients)) == 18
    np.testing.assert_array_equal(result.table.X, X[64:99])
    assert np.flatnonzero(find_shared_patient_rows(training, test)).tolist() == [2, 3, 4, 5]
    assert count_excluded(training, test, patient="") == {REASON_UNLABELLED: 1, REASON_DUPLICATE: 2}


def test_inferred_patient_column_is_matched_by_name_in_test_data():
    patients = np.arange(100) // 3
    training = make_table(np.s_[:60], y=patients % 2, Proband=patients[:60])
    test = make_table(np.s_[60:63], Proband=[19, 20, 21])
    assert count_excluded(training, test) == {REASON_TRAINING_PATIENT: 1}


@pytest.mark.parametrize("decimals", [3, 20])
def test_rounded_copies_are_found(decimals):
    training = make_table(np.s_[:60])
    assert count_excluded(training, make_table(np.s_[59:], X=X.round(decimals))) == {REASON_DUPLICATE: 1}
    with pytest.raises(InputError, match="only rows of the training data"):
        remove_training_overlap(training, make_table(np.s_[:60:6], X=X.round(decimals)))


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize("name", ["titanic", "zoo", "iris", "heart_disease"])
def test_rows_equal_by_chance_are_no_copies(name):
    table = Table(name)
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(table))
        assert not count_excluded(
            copy_with_new_row_ids(table[order[::2]]), copy_with_new_row_ids(table[order[1::2]])
        )
    with pytest.raises(InputError, match="only rows of the training data"):
        remove_training_overlap(copy_with_new_row_ids(table), copy_with_new_row_ids(table))


@pytest.mark.parametrize(
    ("training_ids", "test_ids", "expected"),
    [
        (np.arange(60), np.arange(40), {}),
        (np.arange(60) // 6, np.arange(40), {REASON_TRAINING_PATIENT: 10}),
        (np.arange(60) + 734_000, np.arange(40) + 734_055, {REASON_TRAINING_PATIENT: 5}),
        (["trial A"] * 60, ["trial A"] * 40, {}),
    ],
)
def test_identifiers_match_patients_unless_they_are_row_numbers(training_ids, test_ids, expected):
    assert (
        count_excluded(make_table(np.s_[:60], ID=training_ids), make_table(np.s_[60:], id=test_ids))
        == expected
    )


def test_test_data_in_another_unit_is_refused():
    with pytest.raises(InputError, match="millivolts"):
        remove_training_overlap(make_table(np.s_[:60]), make_table(np.s_[60:], X=X / 1000))
