"""The patient and FOLD columns that the readers make."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from Orange.evaluation import CrossValidation, CrossValidationFeature, LeaveOneOut, ShuffleSplit
from Orange.modelling import ConstantLearner

from orangecontrib.ischemia import InputError, read_study, read_table, write_study
from orangecontrib.ischemia.study.patients import find_patient_variable, get_patient_codes
from orangecontrib.ischemia.study.provenance import get_provenance
from orangecontrib.ischemia.zones.predictions import from_results, from_table

PATIENTS = np.arange(60) // 3
ZONES = np.array([0, 7, 0, 10])[PATIENTS % 4]
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["V1", "V2"])


@pytest.fixture
def write_csv(tmp_path):
    def write(**columns):
        NOISE.assign(**columns).to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return write


def assert_grouped_by_patient(table):
    codes = get_patient_codes(table)
    assert len(set(zip(codes, PATIENTS, strict=True))) == len(set(codes)) == 20
    assert [variable.name for variable in table.domain.attributes] == ["V1", "V2"]
    assert table.domain.metas[0].name == "FOLD"
    folds = pd.Series(table.get_column("FOLD"))
    assert folds.nunique() == 10
    assert folds.groupby(PATIENTS).nunique().max() == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "columns",
    [
        {"ID": PATIENTS},
        {"Name": [f"{'pP'[row % 2]}{patient}" for row, patient in enumerate(PATIENTS)]},
        {"Patient": np.where(np.arange(60) % 3, "", PATIENTS.astype(str))},
        {"Patient": PATIENTS, "FOLD": np.arange(60) % 5},
        {"Proband": PATIENTS + 100},
        {"Sujet": [f"A-{patient}" for patient in PATIENTS]},
    ],
)
def test_every_reader_finds_the_patients_and_assigns_folds(write_csv, columns):
    path = write_csv(ZONE=ZONES, **columns)
    assert_grouped_by_patient(read_study(path))
    assert_grouped_by_patient(read_study(Table.from_file(str(path))))
    assert_grouped_by_patient(read_table(write_csv(outcome=PATIENTS % 2, **columns), "outcome"))


def test_inferred_patient_column_is_reported_and_can_be_overruled(write_csv):
    path = write_csv(outcome=PATIENTS % 2, Tier=PATIENTS + 100, cage=PATIENTS // 2)
    with pytest.warns(match="Tier is used as the patient column, because its 20 values"):
        provenance = get_provenance(read_table(path, "outcome"))
    assert "Tier" in provenance.patient_id_sources[0]
    assert "Tier is used" in provenance.caveats[0]
    assert find_patient_variable(read_table(path, "outcome", patient="cage")).name == "cage"
    for options in ({"patient": ""}, {"include": ["Tier"]}):
        table = read_table(path, "outcome", **options)
        assert get_patient_codes(table) is None
        assert table.domain["Tier"] in table.domain.attributes


def test_repeating_identifier_can_be_declined(write_csv):
    path = write_csv(ZONE=ZONES, ID=PATIENTS % 2)
    with pytest.warns(match="ID repeats, so its 2 values are the patients"):
        read_study(path)
    assert get_patient_codes(read_study(path, ignore=["ID"])) is None
    assert get_patient_codes(read_table(path, "ZONE", patient="")) is None


def test_rows_without_a_patient_id_are_reported(write_csv):
    path = write_csv(ZONE=ZONES, Subject=np.where(np.arange(60) == 2, "", PATIENTS.astype(str)))
    with pytest.warns(match="kept together as one patient: row 4"):
        assert get_provenance(read_study(path)).patient_id_coverage == "some"


def test_valid_fold_column_is_kept_and_survives_writing(write_csv, tmp_path):
    study = read_study(write_csv(ZONE=ZONES, ID=PATIENTS, fold=PATIENTS % 3))
    write_study(study, tmp_path / "copy.csv")
    for table in (study, read_study(tmp_path / "copy.csv")):
        assert table.get_column("FOLD").tolist() == (PATIENTS % 3).tolist()


def test_fold_column_keeps_copies_of_a_row_together(tmp_path):
    frame = NOISE.assign(ZONE=ZONES)
    pd.concat([frame, frame]).to_csv(tmp_path / "twice.csv", index=False)
    with pytest.warns(match="60 rows are copies"):
        folds = read_study(tmp_path / "twice.csv").get_column("FOLD")
    assert folds[:60].tolist() == folds[60:].tolist()
    assert len(set(folds)) == 10


def test_zone_scores_refuse_folds_that_split_a_patient(write_csv):
    study = read_study(write_csv(ZONE=ZONES, Patient=PATIENTS))
    learners = [ConstantLearner()]
    for method in (CrossValidation(k=5), ShuffleSplit(n_resamples=2), LeaveOneOut()):
        method.store_data = True
        results = method(study, learners)
        with pytest.raises(InputError, match="by feature"):
            from_results(results)
        with pytest.raises(InputError, match="by feature"):
            from_table(results.get_augmented_data(["constant"]))
    results = CrossValidationFeature(feature=study.domain["FOLD"], store_data=True)(study, learners)
    assert len(from_results(results)) == len(from_table(results.get_augmented_data(["constant"]))) == 1
