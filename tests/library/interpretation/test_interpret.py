import shutil

import edfio
import numpy as np
import pandas as pd
import pytest
from Orange.classification import LogisticRegressionLearner
from sklearn.metrics import roc_auc_score

from orangecontrib.ischemia import (
    InputError,
    PretrainedInfarctionModel,
    interpret_ecg,
    read_ecg,
    validate,
)
from orangecontrib.ischemia.anatomy.electrodes import LIMB_LEADS
from orangecontrib.ischemia.ecg.electrode_subset import ELECTRODES
from orangecontrib.ischemia.interpretation.explanation import BeatEditor
from orangecontrib.ischemia.interpretation.pretrained import PretrainedModel, load_pretrained_model
from orangecontrib.ischemia.zones.predictions import from_table

LEADS = [*LIMB_LEADS, *ELECTRODES[3:]]
BEAT_SAMPLES = slice(40, 465)  # 850 ms of the normal beat, whose QRS onset is at sample 150


def make_beat(anterior_q_waves=False, anterior_st_elevation=0):
    beat = load_pretrained_model().normal_beat.astype(float)
    if anterior_q_waves:
        beat[3:7, 150:195] = -1200 * np.hanning(45)
    beat[3:7] += anterior_st_elevation * np.interp(np.arange(500), [175, 190, 280, 350], [0, 1, 1, 0])
    return beat


def write_beats(path, beat, seed=0):
    """Write ten seconds of a beat at the nine electrodes as a 12-lead EDF file."""
    potentials = np.tile(beat[:, BEAT_SAMPLES], 12)[:, :5000]
    potentials += np.random.default_rng(seed).normal(0, 3, potentials.shape)
    signals = np.vstack(
        [np.array(list(LIMB_LEADS.values())) @ potentials[:3], potentials[3:] - potentials[:3].mean(axis=0)]
    )
    options = {"physical_dimension": "uV", "physical_range": (-16384, 16384)}
    path.parent.mkdir(parents=True, exist_ok=True)
    edfio.Edf(
        [
            edfio.EdfSignal(values, 500, label=lead, **options)
            for lead, values in zip(LEADS, signals, strict=True)
        ]
    ).write(path)
    return path


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ecgs")
    write_beats(directory / "normal.edf", make_beat())
    write_beats(directory / "infarction.edf", make_beat(anterior_q_waves=True))
    write_beats(directory / "elevation.edf", make_beat(anterior_st_elevation=400))
    write_beats(directory / "reversed.edf", make_beat()[[1, 0, *range(2, 9)]])
    (directory / "damaged.edf").write_bytes(b"no ECG")
    return directory


@pytest.fixture(scope="module")
def result(directory):
    return interpret_ecg(directory, n_jobs=1)


def test_every_record_has_a_row_and_unusable_ones_have_a_reason(result):
    probabilities = result.probabilities
    assert probabilities.index.name == "RECORD" and len(probabilities) == 5
    assert probabilities.loc["normal.edf", "normal"] > 0.8
    assert probabilities.loc["infarction.edf", "anterior infarction"] > 0.7
    assert probabilities.loc[["reversed.edf", "damaged.edf"]].isna().all(axis=None)
    assert "reversed" in result.records["reversed.edf"].unusable_reason
    assert result.records["damaged.edf"].unusable_reason
    assert result.artery_probabilities.isna().all(axis=None)


def test_st_elevation_is_reported_by_the_guideline_and_every_table_has_the_notice(result):
    assert result.summary["ST elevation"].loc[lambda flags: flags == "yes"].index.tolist() == [
        "elevation.edf"
    ]
    assert result.records["elevation.edf"].describe_guideline()[0].startswith("ST elevation in V1")
    assert all("research tool" in text for text in result.table.get_column("NOTICE"))


def test_the_zone_viewer_reads_the_tables_predictions(result):
    [predictions] = from_table(result.table)
    assert predictions.name == "Pretrained model"


def test_a_change_from_the_baseline_is_detected_and_located(directory, tmp_path):
    earlier = write_beats(tmp_path / "earlier.edf", make_beat(), seed=1)
    result = interpret_ecg(directory, baseline=earlier, n_jobs=1)
    assert result.change.has_changed["elevation.edf"] and not result.change.has_changed["normal.edf"]
    assert result.artery_probabilities.loc["elevation.edf"].idxmax() == "LAD"
    assert result.segment_probabilities.columns.tolist() == list(range(1, 18))
    assert "still possible" in result.describe_change("normal.edf")


def test_a_directory_of_baselines_is_matched_by_name(directory, tmp_path):
    write_beats(tmp_path / "elevation.edf", make_beat(), seed=1)
    result = interpret_ecg(directory, baseline=tmp_path, n_jobs=1)
    assert result.change.p_values.dropna().index.tolist() == ["elevation.edf"]
    assert any("no usable baseline" in note for note in result.notes)


@pytest.mark.parametrize("electrodes", [["RA", "LA", "LL", "V2"], ["la", "v2"], ["RA", "LA"]])
def test_other_electrodes_have_no_influence_on_a_subset(tmp_path, electrodes):
    beat = make_beat()
    disturbed = beat.copy()
    is_other = ~np.isin(ELECTRODES, [name.upper() for name in electrodes])
    disturbed[is_other] = 3 * np.roll(beat[is_other], 40, axis=1)
    write_beats(tmp_path / "a.edf", beat)
    write_beats(tmp_path / "b.edf", disturbed)
    first, second = interpret_ecg(tmp_path, electrodes=electrodes, n_jobs=1).probabilities.to_numpy()
    assert np.isfinite(first).all()
    np.testing.assert_allclose(first, second, atol=0.005)  # The files round each lead to 0.5 µV.


@pytest.mark.parametrize("electrodes", [["V2"], ["V2", "V7"], "V2"])
def test_invalid_electrodes_are_named(directory, electrodes):
    with pytest.raises(InputError, match="electrodes must be two or more of RA.*not .*V2"):
        interpret_ecg(directory, electrodes=electrodes)


def test_the_explanation_marks_the_q_waves_that_were_added(result):
    explanation = result.explain("infarction.edf", "anterior infarction")
    assert explanation.probability == pytest.approx(
        result.probabilities.loc["infarction.edf", "anterior infarction"], abs=1e-4
    )
    assert {part.lead for part in explanation.parts} <= {"V1", "V2", "V3", "V4"}
    assert all("QRS" in part.name for part in explanation.parts)
    assert explanation.probability_without_parts < explanation.probability / 2


def test_an_edited_beat_obeys_einthovens_law(result):
    analysis = result.records["infarction.edf"].analysis
    editor = BeatEditor(analysis)
    beat = editor.replace_parts(2 * analysis.median_beat, editor.parts[:10])
    np.testing.assert_allclose(beat[0] + beat[2], beat[1], atol=15)


@pytest.fixture(scope="module")
def ptb_directory(real_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("ptbdb")
    shutil.unpack_archive(real_data / "ptbdb" / "records.zip", directory)
    return directory


@pytest.fixture(scope="module")
def ptb_result(ptb_directory):
    return interpret_ecg(ptb_directory, n_jobs=1)


def test_infarction_is_told_from_health_in_another_database(ptb_result):
    table = ptb_result.table
    labels = pd.Series([table.domain.class_var.str_val(value) for value in table.Y])
    is_scored = (labels.str.contains("infarction") | (labels == "normal")) & ~np.isnan(
        table.get_column("P(infarction)")
    )
    assert is_scored.sum() >= 15
    assert roc_auc_score(labels[is_scored] != "normal", table.get_column("P(infarction)")[is_scored]) > 0.9


def test_replacing_the_marked_parts_lowers_the_probability_more_than_random_parts_do(ptb_result):
    rng = np.random.default_rng(0)
    records = ptb_result.probabilities.query("infarction > 0.7").index[:5]
    assert len(records) == 5
    for record in records:
        explanation = ptb_result.explain(record, "infarction")
        analysis = ptb_result.records[record].analysis
        editor = BeatEditor(analysis)
        choices = [rng.choice(editor.parts, len(explanation.parts), replace=False) for _ in range(40)]
        beats = np.array(
            [editor.replace_parts(analysis.median_beat, parts) for parts in [explanation.parts, *choices]]
        )
        marked, *others = ptb_result.predictor.predict_versions(beats, analysis, None).infarction
        assert marked <= min(others) and marked < explanation.probability


def test_a_paced_ecg_gets_no_probabilities(real_data):
    result = interpret_ecg(
        real_data / "abnormal" / "paced_12_lead.mat", rate=500, unit="uV", leads="12-lead", n_jobs=1
    )
    assert result.probabilities.isna().all(axis=None)
    assert "paced" in result.summary.notes.iloc[0]


@pytest.fixture(scope="module")
def labelled_table(tmp_path_factory):
    """Twelve records, of which the first two are named like PTB-XL's records 1 (fold 3) and 9 (fold 10)."""
    directory = tmp_path_factory.mktemp("labelled")
    names = ["00001_hr", "00009_hr", *(f"ecg{index}" for index in range(10))]
    labels = ["normal", "anterior infarction"] * 6
    for seed, (name, label) in enumerate(zip(names, labels, strict=True)):
        write_beats(directory / f"{name}.edf", make_beat(label != "normal") * (1 + seed / 30), seed)
    pd.DataFrame({"record": names, "diagnosis": labels}).to_csv(directory / "labels.csv", index=False)
    return read_ecg(directory, n_jobs=1)


def test_a_users_model_replaces_the_pretrained_one(directory, labelled_table):
    result = interpret_ecg(directory, model=LogisticRegressionLearner()(labelled_table), n_jobs=1)
    assert set(result.probabilities) == {"normal", "anterior infarction"}
    assert result.probabilities.loc[["normal.edf", "infarction.edf"]].idxmax(axis=1).tolist() == [
        "normal",
        "anterior infarction",
    ]
    assert result.explain("infarction.edf").parts[0].lead in ("V1", "V2", "V3", "V4")


def test_validate_scores_the_pretrained_model_without_its_training_records(labelled_table):
    report = validate(labelled_table, [PretrainedInfarctionModel()], n_jobs=1)
    assert len(report.results.actual) == 11
    assert report.scores.set_index("measure").value["auc"] == 1


def test_a_record_that_the_label_file_omits_is_interpreted(tmp_path):
    write_beats(tmp_path / "listed.edf", make_beat())
    write_beats(tmp_path / "unlisted.edf", make_beat(anterior_q_waves=True))
    (tmp_path / "labels.csv").write_text("record,diagnosis\nlisted,normal\n")
    assert interpret_ecg(tmp_path, n_jobs=1).probabilities.loc["unlisted.edf", "infarction"] > 0.7


def test_a_beat_with_a_paced_shape_gets_no_probabilities(directory, monkeypatch):
    monkeypatch.setattr(
        PretrainedModel, "detect_pacing", lambda _, potentials: np.ones(len(potentials), bool)
    )
    result = interpret_ecg(directory / "normal.edf", n_jobs=1)
    assert result.probabilities.isna().all(axis=None)
    assert "shape of paced" in result.summary.notes.iloc[0]


def test_validate_scores_other_diagnoses_apart_by_default(ptb_directory):
    """The 25 records include six with bundle branch block or cardiomyopathy, which get no class."""
    table = read_ecg(ptb_directory, n_jobs=1)
    assert "other diagnosis" not in table.domain.class_var.values
    report = validate(table, [PretrainedInfarctionModel()], n_jobs=1)
    assert len(report.results.actual) == np.isfinite(table.Y).sum() + 6
    assert "specificity_on_other_diagnoses" in set(report.scores.measure)
    assert not any("are not used" in note for note in report.notes)
