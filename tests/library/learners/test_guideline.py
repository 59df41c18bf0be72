import pickle

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.preprocess import Normalize

from orangecontrib.ischemia import GuidelineLearner, InputError, read_ecg, subtract_baseline
from orangecontrib.ischemia.learners.guideline.readings import Finding, apply_guideline

LEADS = ["I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"]
ALL_LEADS = [*LEADS, "V7", "V8", "V9", "V3R", "V4R"]
NORMAL = {
    "st_j": 0,
    "st80": 30,
    "t_amp": 300,
    "q_amp": 0,
    "q_width": 0,
    "r_amp": 800,
    "r_width": 36,
    "s_amp": -200,
}
WALLS = ("anterior", "inferior", "lateral", "posterior", "multiple")
CLASSES = ("normal", *(f"{wall} {disease}" for disease in ("infarction", "ischemia") for wall in WALLS))
Q_WAVE = {"q_amp": -100, "q_width": 30}
QS_COMPLEX = {"q_amp": -60, "q_width": 18, "r_amp": 0}


def make_ecg(changed_leads="", age=60, sex=1, classes=CLASSES, leads=LEADS, **measures):
    cells = {
        f"{lead}__{name}": value
        for lead in leads
        for name, value in (NORMAL | (measures if lead in changed_leads.split() else {})).items()
    }
    metas = [ContinuousVariable("AGE"), DiscreteVariable("SEX", ("female", "male"))]
    domain = Domain([*map(ContinuousVariable, cells)], DiscreteVariable("DIAGNOSIS", classes), metas)
    return Table.from_numpy(
        domain, np.array([[*cells.values()]], float), np.zeros(1), np.array([[age, sex]], float)
    )


def predict_class(*args, **options):
    table = make_ecg(*args, **options)
    return table.domain.class_var.values[int(GuidelineLearner()(table)(table)[0])]


@pytest.mark.parametrize(
    ("leads", "demographics", "limit", "wall"),
    [
        ("V2 V3", {"age": 39}, 250, "anterior"),
        ("V2 V3", {"age": 40}, 200, "anterior"),
        ("V2 V3", {"age": 30, "sex": 0}, 150, "anterior"),
        ("V2 V3", {"age": np.nan, "sex": np.nan}, 200, "anterior"),
        ("III aVF", {}, 100, "inferior"),
        ("I aVL", {}, 100, "lateral"),
        ("V5 V6", {"age": 20}, 100, "lateral"),
        ("V7 V8", {"leads": ALL_LEADS}, 50, "posterior"),
        ("V8 V9", {"leads": ALL_LEADS, "age": 39}, 100, "posterior"),
        ("V3R V4R", {"leads": ALL_LEADS, "age": 30}, 50, "inferior"),
        ("V3R V4R", {"leads": ALL_LEADS, "age": 29}, 100, "inferior"),
    ],
)
def test_st_elevation_limit_depends_on_lead_age_and_sex(leads, demographics, limit, wall):
    assert predict_class(leads, st_j=limit, **demographics) == f"{wall} infarction"
    assert predict_class(leads, st_j=limit - 1, **demographics) == "normal"


@pytest.mark.parametrize(
    ("leads", "measures", "expected"),
    [
        ("II", {"st_j": 500}, "normal"),
        ("I II aVR V1 V4", {"st_j": 500}, "normal"),
        ("V5 V6", {"st_j": -50, "st80": -50}, "lateral ischemia"),
        ("V2 V3", {"st_j": -50, "st80": -50}, "posterior ischemia"),
        ("V3 V4 V5 V6", {"st_j": -50, "st80": -50}, "lateral ischemia"),
        ("V5 V6", {"st_j": -49, "st80": -90}, "normal"),
        ("V5 V6", {"st_j": -90, "st80": -20}, "normal"),
        ("V3 V4", {"t_amp": -101}, "anterior ischemia"),
        ("V3 V4", {"t_amp": -100}, "normal"),
        ("V3 V4", {"t_amp": -300, "s_amp": -900}, "normal"),
        ("III aVF", Q_WAVE | {"t_amp": -300}, "inferior infarction"),
        ("III aVF", Q_WAVE | {"q_width": 28}, "normal"),
        ("III aVF", Q_WAVE | {"q_amp": -99}, "normal"),
        ("III", Q_WAVE, "normal"),
        ("I aVL", QS_COMPLEX, "lateral infarction"),
        ("V1 V2", QS_COMPLEX, "normal"),
        ("V2 V3", QS_COMPLEX, "anterior infarction"),
        ("V3", {"q_amp": -30, "q_width": 22}, "anterior infarction"),
        ("V3", {"q_amp": -300, "q_width": 20}, "normal"),
        ("V1 V2", {"r_width": 42}, "posterior infarction"),
        ("V1 V2", {"r_width": 40}, "normal"),
        ("II aVF V3 V4", Q_WAVE, "multiple infarction"),
    ],
)
def test_other_criteria_are_met_only_at_their_limits(leads, measures, expected):
    assert predict_class(leads, **measures) == expected


def test_finding_gets_the_nearest_class():
    assert predict_class("II aVF", classes=("yes", "no"), **Q_WAVE) == "yes"
    assert predict_class("I aVL", classes=("normal", "inferior MI", "anterior MI"), **Q_WAVE) == "anterior MI"
    assert (
        predict_class("II aVF", classes=("healthy", "7 mid anterior", "10 mid inferior"), **Q_WAVE)
        == "10 mid inferior"
    )


def test_pickled_model_predicts_and_reports_missing_information():
    table = make_ecg("II III", leads=LEADS[:6], sex=np.nan, **Q_WAVE)
    model = pickle.loads(pickle.dumps(GuidelineLearner()(make_ecg(leads=LEADS[:6]))))
    assert model(table)[0] == 2 and GuidelineLearner(q_waves=False)(table)(table)[0] == 0
    assert "unknown in 1 of 1 rows" in model.get_notes(table)[0] and "without V1" in model.get_notes(table)[1]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (Table("iris"), "ECG Records"),
        (Normalize()(make_ecg()), "µV"),
        (make_ecg(classes=("a", "b")), "named normal"),
    ],
)
def test_unsuitable_table_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        GuidelineLearner()(table)


def test_recordings_are_classified(write_ecg, tmp_path):
    for name, st in (("a", 0), ("b", 300)):
        write_ecg(tmp_path / name, {"II": 1, "III": 0.6, "aVF": 0.6}, st=st)
    (tmp_path / "labels.csv").write_text("record,diagnosis\na,normal\nb,inferior infarction\n")
    table = read_ecg(tmp_path, n_jobs=1)
    assert GuidelineLearner(q_waves=False)(table)(table).tolist() == [0, 1]


def make_ecg_with_values(values, qrs_duration=90, paced=0):
    """A normal ECG with no target, except for ``values``, which are by feature name."""
    features = make_ecg().domain.attributes
    X = [[values.get(feature.name, NORMAL[feature.name.partition("__")[2]]) for feature in features]]
    metas = [ContinuousVariable("qrs_duration"), ContinuousVariable("paced")]
    return Table.from_numpy(Domain(features, None, metas), X, metas=np.array([[qrs_duration, paced]], float))


def make_st_levels(**levels):
    return {f"{lead}__{measure}": level for lead, level in levels.items() for measure in ("st_j", "st80")}


OLD_ANTERIOR_Q_WAVES = {
    f"{lead}__{name}": value for lead in ("V2", "V3", "V4") for name, value in Q_WAVE.items()
}


@pytest.mark.parametrize(
    ("values", "artery"),
    [
        (make_st_levels(V2=300, V3=300), "LAD"),
        (make_st_levels(V2=-150, V3=-150), "LCX"),
        (make_st_levels(V5=150, V6=150), "LCX"),
        (make_st_levels(II=200, III=260, aVF=230, I=-60), "RCA"),
        (make_st_levels(II=260, III=200, aVF=230, I=60), "LCX"),
        (make_st_levels(II=200, III=200, aVF=200), "LCX"),
        (make_st_levels(II=100, III=120, aVF=110, I=-20, V2=-100, V3=-100), "RCA"),
        (make_st_levels(II=100, III=120, aVF=110, I=-20, V2=-200, V3=-200), "LCX"),
        (OLD_ANTERIOR_Q_WAVES, "LAD"),
        (OLD_ANTERIOR_Q_WAVES | make_st_levels(III=200, aVF=150, I=-100), "RCA"),
        ({}, None),
    ],
)
def test_culprit_artery_follows_the_wall_and_fiols_algorithm(values, artery):
    ecg = make_ecg_with_values(values)
    assert apply_guideline(ecg)[0].artery == artery
    classes = ("LAD", "LCX", "RCA", "normal")
    assert classes[int(GuidelineLearner()(make_ecg(classes=classes))(ecg)[0])] == (artery or "normal")


DISCORDANT_ELEVATION = make_st_levels(V1=300, V2=300) | {"V1__s_amp": -1500, "V2__s_amp": -1500}


@pytest.mark.parametrize(
    ("values", "rhythm", "confounder"),
    [
        ({}, {"qrs_duration": 120}, "left bundle"),
        ({}, {"paced": 1}, "paced"),
        ({"V5__r_amp": 2000}, {}, "hypertrophy"),
    ],
)
def test_confounder_excludes_discordant_but_not_concordant_elevation(values, rhythm, confounder):
    elevation = Finding("st_elevation", "anterior", ("V1", "V2"))
    assert apply_guideline(make_ecg_with_values(DISCORDANT_ELEVATION))[0].findings == (elevation,)

    ecg = make_ecg_with_values(DISCORDANT_ELEVATION | values, **rhythm)
    (reading,) = apply_guideline(ecg)
    assert reading.disease is None and reading.excluded_findings == (elevation,)
    assert confounder in reading.confounders[0]
    assert apply_guideline(ecg, exclusions=False)[0].findings == (elevation,)
    assert "does not count" in GuidelineLearner()(ecg).get_notes(ecg)[-1]

    concordant = make_ecg_with_values(
        DISCORDANT_ELEVATION | values | make_st_levels(II=100, aVF=100), **rhythm
    )
    assert [str(finding) for finding in apply_guideline(concordant)[0].findings] == [
        "ST elevation in II, aVF (inferior)"
    ]


@pytest.mark.parametrize(
    ("values", "disease"),
    [
        ({"V1__s_amp": -1500}, None),
        ({"V1__s_amp": -1500, "I__q_amp": -50}, "infarction"),
        ({"V1__s_amp": -200}, "infarction"),
    ],
)
def test_q_waves_count_in_any_wide_qrs_but_left_bundle_branch_block(values, disease):
    ecg = make_ecg_with_values(OLD_ANTERIOR_Q_WAVES | values, qrs_duration=140)
    assert apply_guideline(ecg)[0].disease == disease


def test_table_without_a_usable_target_gets_the_guidelines_own_classes():
    one_class = make_ecg("II aVF", classes=("unknown",), st_j=200)
    for table in (make_ecg_with_values(make_st_levels(II=200, aVF=200)), one_class):
        model = GuidelineLearner()(table)
        assert model.domain.class_var.values[int(model(table)[0])] == "inferior infarction"
        assert model.describe(table).get_column("Rows").sum() == 1


def test_changes_from_a_baseline_are_read_as_recorded():
    """The ST level rises from 60 to 110 µV: the change is below the limit, and the level is above it."""
    rows = Table.concatenate([make_ecg("II aVF", st_j=level) for level in (60, 110, 90)])
    metas = [StringVariable("PATIENT"), DiscreteVariable("BASELINE", ("no", "yes"))]
    domain = Domain(rows.domain.attributes, rows.domain.class_var, metas)
    raw = Table.from_numpy(domain, rows.X, rows.Y, np.array([["p", 1], ["p", 0], ["p", 0]], dtype=object))
    changes = subtract_baseline(raw)
    for model in (GuidelineLearner()(changes), GuidelineLearner()(raw)):
        assert [CLASSES[int(index)] for index in model(changes)] == ["inferior infarction", "normal"]
    with pytest.raises(InputError, match="as recorded"):
        GuidelineLearner()(changes.transform(Domain(changes.domain.attributes, domain.class_var)))
