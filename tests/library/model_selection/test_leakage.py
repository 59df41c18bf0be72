from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from Orange.classification import KNNLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from sklearn.neighbors import KNeighborsClassifier

from orangecontrib.ischemia import (
    BackwardElimination,
    BandedLearner,
    Experiment,
    FoldStackLearner,
    LADLearner,
    TwoStageLearner,
    WrapperLearner,
    compare_layouts,
    read_table,
    subset_curves,
    validate,
)
from orangecontrib.ischemia.model_selection import splits
from orangecontrib.ischemia.model_selection.leakage import apply_column_roles, find_row_groups
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.study.roles import find_leaking_features

pytestmark = pytest.mark.filterwarnings("ignore")

ROWS_PER_GROUP = 3


def make_table(has_patient_column):
    """Return 40 groups of 3 rows with random labels. A group is one patient, or copies of one row."""
    generator = np.random.default_rng(0)
    groups = np.tile(np.arange(40), ROWS_PER_GROUP)
    X = generator.normal(size=(40, 4))[groups]
    names = list("abcd")
    if has_patient_column:
        X = np.column_stack([X + generator.normal(0, 0.01, X.shape), groups])
        names.append("Proband")
    domain = Domain([ContinuousVariable(name) for name in names], DiscreteVariable("outcome", ("no", "yes")))
    return Table.from_numpy(domain, X, (generator.permutation(40) % 2)[groups])


def assert_every_split_is_grouped(function):
    """Call ``function``, and check that each of its splits has groups of the right size."""
    with patch.object(splits, "assign_folds", wraps=splits.assign_folds) as assign_folds:
        function()
    assert assign_folds.called
    for call in assign_folds.call_args_list:
        groups = call.args[1]
        assert groups is not None
        assert set(np.unique(groups, return_counts=True)[1]) == {ROWS_PER_GROUP}


ENTRY_POINTS = {
    "validate": lambda table: validate(table, [FoldStackLearner([KNNLearner()])], folds=2, n_jobs=1),
    "wrapper": lambda table: WrapperLearner(KNNLearner(), n_jobs=1)(table),
    "experiment": lambda table: Experiment(WrapperLearner(KNNLearner(), n_jobs=1), table).run(),
    "subset curves": lambda table: subset_curves(table, [KNNLearner()], n_folds=2, random_draws=1, n_jobs=1),
    "two-stage": lambda table: TwoStageLearner(KNNLearner(), KNNLearner())(table),
    "banded": lambda table: BandedLearner()(table),
    "LAD": lambda table: LADLearner()(table),
}


@pytest.mark.parametrize("has_patient_column", [False, True])
@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_every_split_keeps_copies_and_inferred_patients_together(name, has_patient_column):
    assert_every_split_is_grouped(lambda: ENTRY_POINTS[name](make_table(has_patient_column)))


def test_automatic_learner_keeps_copies_together():
    assert_every_split_is_grouped(lambda: TwoStageLearner()(make_table(has_patient_column=False)))


def test_selector_keeps_copies_together():
    table = make_table(has_patient_column=False)
    assert_every_split_is_grouped(
        lambda: BackwardElimination(KNeighborsClassifier(), n_jobs=1).fit(table.X, table.Y)
    )


def test_layout_comparison_keeps_copies_together():
    study = bundled_study()[np.tile(np.arange(0, 1700, 25), ROWS_PER_GROUP)]
    # Each copy is filed under another patient.
    study = study.add_column(StringVariable("PATIENT"), [f"P{row}" for row in range(len(study))])
    assert_every_split_is_grouped(lambda: compare_layouts(study, learner=KNNLearner()))


def test_notes_name_the_inferred_column_and_count_the_copies():
    assert "Proband is used as the patient column" in find_row_groups(make_table(True)).notes[0]
    assert "80 rows are copies" in find_row_groups(make_table(False)).notes[0]


def test_copies_with_new_serial_numbers_are_found():
    table = make_table(has_patient_column=False).add_column(ContinuousVariable("entry"), np.arange(120.0))
    assert find_row_groups(table).duplicate_count == 80


def test_choice_of_patient_column_holds_for_subsets_of_the_rows():
    table = make_table(has_patient_column=True)
    automatic = apply_column_roles(table)
    assert [variable.name for variable in automatic.domain.metas] == ["Proband"]
    assert find_row_groups(automatic[:4]).patient_column == "Proband"
    declined = apply_column_roles(table, "")
    assert len(declined.domain.attributes) == 5
    assert find_row_groups(declined[:100]).codes is None


@pytest.mark.parametrize("name", ["iris", "housing", "heart_disease", "zoo", "titanic", "brown-selected"])
def test_orange_tables_keep_their_features_and_have_no_copies(name):
    table = Table(name)
    assert find_leaking_features(table) == []
    groups = find_row_groups(table)
    assert not groups.duplicate_count
    assert not groups.is_patient_inferred


@pytest.mark.parametrize(
    ("file", "target", "metas"),
    [
        ("uci/australian.csv", "class", []),
        ("uci/cleveland.csv", "class", []),
        ("uci/communities_crime.csv", "ViolentCrimesPerPop", []),
        ("uci/german.csv", "class", []),
        ("uci/mi_complications.csv", "LET_IS", ["ID"]),
        ("uci/pd_speech.csv", "class", []),
        ("uci/residential_building.csv", "V-9", []),
        ("uci/arrhythmia.csv", "class", []),
        ("tecator/tecator.csv", "fat", []),
    ],
)
def test_real_table_keeps_its_features_and_only_true_copies_are_grouped(real_data, file, target, metas):
    frame = pd.read_csv(real_data / file)
    expected = [name for name in frame if name not in (target, *metas)]
    # Beside lead measures, other columns are features only on request.
    include = [name for name in expected if "__" not in name] if "arrhythmia" in file else []
    table = read_table(real_data / file, target, include=include)
    assert [variable.name for variable in table.domain.attributes] == expected
    assert find_leaking_features(table) == []
    groups = find_row_groups(table)
    assert groups.patient_codes is None
    # Tecator is published with 22 of its spectra repeated in all 100 channels.
    assert groups.duplicate_count == frame[expected].duplicated().sum() == (22 if "tecator" in file else 0)


@pytest.mark.parametrize(
    ("file", "target", "patient", "features"),
    [
        ("ptbxl/lead_features.csv", "mi_location", "patient_id", ["I__st60", "V6__t_amp"]),
        ("ptbxl/labels.csv", "mi_location", "patient_id", ["ISCI", "CLBBB"]),
        ("ptbxl/ptbxl_database_first500.csv", "sex", "patient_id", ["age", "height", "weight"]),
        ("staff3/labels.csv", "diagnosis", "patient", ["age", "sex", "seconds_occluded"]),
    ],
)
def test_real_patient_table_keeps_its_patients(real_data, file, target, patient, features):
    table = read_table(real_data / file, target)
    groups = find_row_groups(table)
    expected = pd.read_csv(real_data / file)[patient]
    assert groups.patient_column == patient
    assert len(set(zip(groups.codes, expected, strict=True))) == len(set(groups.codes)) == expected.nunique()
    assert set(features) <= {variable.name for variable in table.domain.attributes}
