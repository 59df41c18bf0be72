import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.ischemia import InputError, read_study, read_table, subtract_baseline, write_study
from orangecontrib.ischemia.study.baseline import (
    get_baseline_mask,
    is_baseline_subtracted,
    make_baseline_variable,
    parse_baseline_flags,
)
from orangecontrib.ischemia.study.provenance import get_provenance
from orangecontrib.ischemia.study.schema import BASELINE_GROUP
from orangecontrib.ischemia.study.tasks import drop_unlabelled_rows
from orangecontrib.ischemia.study.writing import write_table


def make_table(X, patients, baseline_flags, feature_names=("V1", "V2")):
    domain = Domain(
        [ContinuousVariable(name) for name in feature_names],
        DiscreteVariable("class", ("normal", "ill")),
        [StringVariable("patient_id"), make_baseline_variable()],
    )
    metas = np.array([list(patients), baseline_flags], dtype=object).T
    return Table.from_numpy(domain, np.array(X, dtype=float), np.arange(len(X)) % 2, metas)


@given(st.integers(0, 1000))
def test_changes_match_a_plain_loop(seed):
    generator = np.random.default_rng(seed)
    patients = np.array([*"abcabc", *generator.choice(list("abc"), 12)])
    flags = np.array([1, 1, 1, 0, 0, 0, *generator.integers(0, 2, 12)])
    X = generator.normal(size=(18, 2))
    study = make_table(X, patients, flags.tolist())
    changes = subtract_baseline(study)
    expected = [
        X[row] - X[(patients == patients[row]) & (flags == 1)].mean(axis=0)
        for row in range(18)
        if not flags[row]
    ]
    np.testing.assert_allclose(changes.X, expected)
    np.testing.assert_array_equal(changes.Y, study.Y[flags == 0])
    assert is_baseline_subtracted(changes.domain.attributes)
    assert not is_baseline_subtracted(study.domain.attributes)


def test_patients_without_a_baseline_are_reported_and_dropped():
    X = [[1, 1], [3, 4], [5, 5], [7, 7], [9, 9]]
    with pytest.warns(UserWarning) as caught:
        changes = subtract_baseline(make_table(X, ["Ann", "ann ", "Bo", "", ""], [1, 0, 0, 1, 0]))
    messages = tuple(str(warning.message) for warning in caught)
    assert changes.X.tolist() == [[2, 3]]
    assert "left out: Bo." in messages[0]
    assert "row 5" in messages[1]
    assert get_provenance(changes).caveats == messages
    assert "subtracted" in get_provenance(changes).baseline_steps[0]


def test_missing_baseline_value_is_skipped_and_age_is_unchanged():
    study = make_table([[np.nan, 60], [2, 60], [5, 60]], "aaa", [1, 1, 0], ("V1__st60", "age"))
    assert subtract_baseline(study).X.tolist() == [[3, 60]]


def test_baseline_group_overrides_the_patient():
    study = make_table([[1, 1], [2, 2], [10, 10], [14, 14]], "aaaa", [1, 0, 1, 0])
    study = study.add_column(StringVariable(BASELINE_GROUP), list("xxyy"))
    assert subtract_baseline(study).X.tolist() == [[1, 1], [4, 4]]


def test_invalid_input_is_refused():
    X = [[1, 1], [2, 2]]
    with pytest.raises(InputError, match="No row is a baseline"):
        subtract_baseline(make_table(X, "aa", [0, 0]))
    with pytest.raises(InputError, match="No patient has both"):
        subtract_baseline(make_table(X, "ab", [1, 0]))
    with pytest.raises(InputError, match="already"):
        subtract_baseline(subtract_baseline(make_table(X, "aa", [1, 0])))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "tab"])
def test_change_marks_and_absolute_metas_survive_a_file(tmp_path, suffix):
    study = make_table([[1, 1], [2, 2], [4, 3]], "aaa", [1, 0, 0], ("V1__st80", "V2__st80"))
    write_table(subtract_baseline(study), tmp_path / f"changes.{suffix}")
    changes = read_table(tmp_path / f"changes.{suffix}", "class")
    assert is_baseline_subtracted(changes.domain.attributes)
    assert changes.X.tolist() == [[1, 1], [3, 2]]
    assert changes.get_column("V1__st80 (absolute)").tolist() == [2, 4]


def test_baseline_rows_are_dropped_with_unlabelled_rows():
    study = make_table([[1, 1], [2, 2], [4, 3]], "aaa", [0, 1, 0])
    assert get_baseline_mask(study).tolist() == [False, True, False]
    assert drop_unlabelled_rows(study).X[:, 0].tolist() == [1, 4]


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [
        ("phase", ["Baseline", "inflation", "REST 2", "control", "", "recovery"], [1, 0, 1, 1, 0, 0]),
        ("stage", ["pre-inflation", "post-inflation", "rest after exercise"], [1, 0, 0]),
        ("BASELINE", ["Yes", "no", "1.0", "0", "TRUE", ""], [1, 0, 1, 0, 1, 0]),
        ("isBaseline", ["no", "no"], [0, 0]),
    ],
)
def test_phase_words_are_parsed(name, texts, expected):
    assert parse_baseline_flags(texts, name).tolist() == expected


@pytest.mark.parametrize(("name", "texts"), [("inflated", ["yes", "no"]), ("phase", ["0", "1", "2"])])
def test_ambiguous_phase_column_is_refused(name, texts):
    with pytest.raises(InputError, match=f"{name} holds"):
        parse_baseline_flags(texts, name)


@pytest.mark.filterwarnings("ignore:One zone only", "ignore:Too few rows")
def test_readers_take_a_phase_column_or_a_baseline_column(tmp_path):
    path = tmp_path / "study.csv"
    path.write_text(
        "patient,phase,V1,V2,ISCHEMIA,ZONE\na,Rest,1,2,1,7\na,inflation,5,9,1,7\na,recovery,2,2,0,"
    )
    study = read_study(path, baseline="phase")
    write_study(study, tmp_path / "copy.csv")
    for table in (study, read_study(tmp_path / "copy.csv")):
        assert subtract_baseline(table).X.tolist() == [[4, 7], [1, 0]]
    path.write_text("patient,baseline,V1,kind\na,1,1,x\na,0,5,y\na,0,3,x")
    assert subtract_baseline(read_table(path, "kind")).X.tolist() == [[4], [2]]
