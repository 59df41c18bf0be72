import numpy as np
import pytest
from Orange.data import Domain, Table
from Orange.preprocess import Normalize

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.study.provenance import record_column_selection
from orangecontrib.ischemia.validation.split_plan import make_split_plan


def test_a_named_patient_column_is_no_feature_and_is_marked_for_inner_folds(make_cohort):
    domain = make_split_plan(make_cohort(), patient="e3").training.table.domain
    assert [variable.name for variable in domain.attributes] == ["e1", "e2"]
    assert domain["e3"].attributes == {"role": "PATIENT"}


def test_the_fold_column_is_used_unless_folds_or_repeats_are_set(make_cohort):
    data = make_cohort(FOLD=lambda patients: patients // 20)
    assert [set(data.get_column("FOLD")[test]) for _, test in make_split_plan(data).splits] == [{0}, {1}, {2}]
    assert make_split_plan(data, folds=4).fold_count == 4
    assert len(make_split_plan(data, repeats=2).splits) == 20


def test_a_fold_column_that_splits_a_patient_is_replaced(make_cohort):
    plan = make_split_plan(make_cohort(FOLD=lambda patients: np.arange(len(patients)) % 3))
    assert plan.fold_count == 10
    assert "puts a patient in two folds" in plan.notes[0]


def test_automatic_folds_of_a_small_cohort_each_have_both_classes(make_cohort):
    data = make_cohort(patient_count=12)
    assert [len(set(data.Y[test])) for _, test in make_split_plan(data).splits] == [2] * 6


def test_copies_of_a_row_stay_in_one_fold():
    data = Table("heart_disease")[np.arange(150) % 100]
    plan = make_split_plan(data)
    assert not any(set(data.ids[train]) & set(data.ids[test]) for train, test in plan.splits)
    assert "50" in plan.notes[0]


def test_a_patient_at_two_sites_is_in_neither_training_set(make_cohort):
    data = make_cohort(SITE=lambda patients: np.where(patients == 59, np.nan, np.arange(len(patients)) // 61))
    plan = make_split_plan(data, leave_out="site")
    patients = plan.training.patients
    assert plan.fold_count == 3
    assert plan.training.flow[-1].exclusions == {"with no known SITE": 3}
    assert not any(set(patients[train]) & set(patients[test]) for train, test in plan.splits)


def test_patient_ids_that_restart_at_each_site_are_counted_in_a_note(make_cohort):
    data = make_cohort(
        beat_count=1,
        PATIENT=lambda patients: np.where(patients < 52, patients % 26, patients),
        SITE=lambda patients: patients // 26,
    )
    (note,) = make_split_plan(data, leave_out="SITE").notes
    assert "more than one SITE: 26" in note
    assert "only 8 of 34 rows" in note


def test_a_class_that_the_test_data_lacks_is_noted(make_cohort):
    plan = make_split_plan(make_cohort(), make_cohort(seed=1, first_id=100)[3:6])
    assert "no rows of normal" in plan.notes[0]


def test_preprocessing_before_the_split_is_noted(make_cohort):
    assert "before the split" in make_split_plan(Normalize()(make_cohort())).notes[0]


def test_features_are_refused_only_if_they_were_selected_on_the_scored_rows(make_cohort):
    data = make_cohort()
    reduced = data.transform(Domain(data.domain.attributes[:2], data.domain.class_var, data.domain.metas))
    record_column_selection(reduced, "The wrapper", data[:120])
    for arguments in ([reduced], [reduced[:60], reduced[60:]], [reduced[:60], data[60:]]):
        with pytest.raises(InputError, match=r"The wrapper selected the 2 features.*Learner output"):
            make_split_plan(*arguments)
    assert len(make_split_plan(reduced[:120], reduced[120:]).test.table) == 60
    assert len(make_split_plan(reduced, make_cohort(seed=1, first_id=100)).test.table) == 180
