import pandas as pd
import pytest
from Orange.classification import LogisticRegressionLearner, MajorityLearner
from Orange.data import Table

from orangecontrib.ischemia import select_electrodes, validate
from orangecontrib.ischemia.errors import InputError
from orangecontrib.ischemia.io.output_directory import OutputDirectory
from orangecontrib.ischemia.study.provenance import Exclusion, update_provenance
from orangecontrib.ischemia.validation.document import compose_document
from orangecontrib.ischemia.validation.writing import publish_document


def test_flow_and_cohort_tables_count_records_rows_and_patients(make_cohort, run_validation):
    data = make_cohort(SEX=lambda patients: 1 * (patients < 4))
    update_provenance(
        data, input_count=200, input_unit="records", exclusions=(Exclusion("with no signal", 15),)
    )
    tables = compose_document(run_validation(data, folds=3)).tables
    assert [row[1] for row in tables["flow"].rows] == ["200", "15", "5", "180"]
    expected = ["180", "60", "59.5 (44.75 to 74.25)", "56 (93%)", "4 (7%)"]
    assert [row[1] for row in tables["cohort"].rows] == expected


def test_exclusions_are_kept_if_a_record_gives_several_rows(make_cohort, run_validation):
    data = make_cohort()
    update_provenance(
        data, input_count=65, input_unit="records", exclusions=(Exclusion("with no signal", 5),)
    )
    assert compose_document(run_validation(data, folds=3)).tables["flow"].rows == [
        ["Records given", "65"],
        ["Left out: with no signal", "5"],
        ["Rows given", "180"],
        ["Rows analysed", "180"],
    ]


def test_the_score_table_explains_missing_intervals(make_cohort, run_validation):
    table = compose_document(run_validation(make_cohort(4, 20))).tables["scores"]
    assert "fewer than 5 patients" in table.note
    assert not any("(" in row[1] for row in table.rows)


@pytest.mark.parametrize(
    ("classes", "positive", "heading", "note_count"),
    [
        (("CAD", "no CAD"), None, "Sensitivity", 0),
        (("CAD", "no CAD"), "no CAD", "Sensitivity (positive: no CAD)", 0),
        (("apple", "pear"), None, "Sensitivity (positive: pear)", 1),
    ],
)
def test_headings_name_a_positive_class_that_is_not_evident(
    classes, positive, heading, note_count, make_cohort, run_validation
):
    learners = [LogisticRegressionLearner(), MajorityLearner()]
    report = run_validation(make_cohort(classes=classes), learners, folds=2, positive=positive)
    document = compose_document(report, "sensitivity")
    for name in ("scores", "differences"):
        assert heading in [row[0] for row in document.tables[name].rows]
        assert ("positive" in document.frames[name]) == (heading != "Sensitivity")
    assert f"in s{heading[1:]}:" in document.verdicts[0]
    assert len(report.notes) == note_count


def test_a_verdict_states_the_bounds_of_its_interval(make_cohort, run_validation):
    report = run_validation(make_cohort(200, 1), [LogisticRegressionLearner(), MajorityLearner()], folds=2)
    difference = report.against("logistic regression").iloc[0]
    assert compose_document(report, margin=0.05).verdicts == [
        "majority against logistic regression, in balanced accuracy: worse by more than the margin. With 95% "
        f"confidence, its score is lower by {-100 * difference.high:.1f} to {-100 * difference.low:.1f} "
        "percentage points."
    ]


def test_user_text_is_escaped_in_the_page_and_in_csv_files(make_cohort, run_validation, tmp_path):
    learner = MajorityLearner()
    learner.name = "=1+1<i>"
    data = make_cohort()
    update_provenance(data, caveats=("<b>no</b>",))
    with OutputDirectory(tmp_path) as directory:
        path = publish_document(compose_document(run_validation(data, [learner], folds=2)), directory)
    page = path.read_text(encoding="utf-8")
    assert "<i>" not in page
    assert "&lt;b&gt;no" in page
    assert pd.read_csv(tmp_path / "scores.csv").learner[0] == "'=1+1<i>"


def test_an_electrode_selection_adds_its_table_recommendation_and_methods():
    iris = Table("iris")
    learners = [LogisticRegressionLearner(), MajorityLearner()]
    selection = select_electrodes(iris, learners[0], n_folds=2, n_jobs=1)
    report = validate(iris, learners, folds=2, electrode_selection=selection, n_jobs=1)
    document = compose_document(report, margin=0.05)

    assert report.methods.endswith("\n\n" + selection.describe_methods())
    assert document.methods[-1] == selection.describe_methods()
    assert "The margin for non-inferiority" in document.methods[-2]
    assert document.recommendation == selection.describe_recommendation()
    assert [row[1] for row in document.tables["electrodes"].rows] == [
        ", ".join(selection.get_electrodes(count)) for count in (1, 2, 3, 4)
    ]


def test_a_list_of_names_is_rejected_as_an_electrode_selection():
    with pytest.raises(InputError, match=r"electrode_selection must be .* not \['V2'\]"):
        validate(Table("iris"), [MajorityLearner()], electrode_selection=["V2"])
