"""Filters against the wrapper: the rankings, curves and tables of the study, for both tasks."""

from orangecanvas.scheme import SchemeNode

from .builder import WIDGET_PACKAGE, GridPosition, Workflow
from .learners import add_boosting, add_forest, add_svm

WRAPPER = f"{WIDGET_PACKAGE}.owwrapper.OWWrapper"
FILTERS = ("ReliefF", "Information Gain", "Gini", "MDL")
TREE_COUNT = 30
BOOSTING_ROUNDS = 30
_MIDDLE_ROW = 3.2

NOTES = {
    "1. Filters": "They score each electrode without a learner.",
    "2. Curves": "Accuracy by the number of electrodes, chosen in each training fold by the filters, by "
    "the SVM's wrapper and by chance.",
    "3. Default search": "Curves, elimination orders and chosen sizes for three learners.",
    "4. Classic search": "It fits 5,050 times. Link a forest to it, and allow an hour.",
}


def build_workflow() -> Workflow:
    workflow = Workflow(
        "2-filters-against-the-wrapper.ows",
        "Filters against the wrapper",
        "Is a wrapper worth its cost, when a filter ranks the electrodes at once? Three learners and four "
        "filters, on simulated beats: detection above, and location below. It computes for a few minutes.",
    )
    data = workflow.add(f"{WIDGET_PACKAGE}.owstudydata.OWStudyData", "Study Data", (0, _MIDDLE_ROW))
    _add_task(workflow, data, "Ischemia", "detect", side=-1)
    _add_task(workflow, data, "Zone", "locate", side=1)
    for row, (heading, text) in zip((0.7, 1.9, 3.6, 4.8), NOTES.items(), strict=True):
        workflow.add_note(heading, text, (5.55, row), width=1.35, line_count=7)
    return workflow


def _add_task(workflow: Workflow, data: SchemeNode, task: str, verb: str, side: int) -> None:
    """Add a task's widgets above (``side`` -1) or below the data. Shared tree learners' links would cross."""

    def get_position(column: float, offset: float) -> GridPosition:
        return column, _MIDDLE_ROW + side * offset

    def add_tree_learners(forest: GridPosition, boosting: GridPosition) -> tuple[SchemeNode, SchemeNode]:
        return add_forest(workflow, forest, TREE_COUNT), add_boosting(workflow, boosting, BOOSTING_ROUNDS)

    scorer = workflow.add(
        f"{WIDGET_PACKAGE}.owelectrodescorer.OWElectrodeScorer",
        f"Filters: {verb}",
        get_position(2.75, 0.95),
        neighbours=10,
    )
    curves = workflow.add(
        f"{WIDGET_PACKAGE}.owsubsetcurves.OWSubsetCurves",
        f"Curves: {verb}",
        get_position(4.8, 0.55),
        size_set="custom",
        custom_sizes="5, 10, 20, 40",
        folds=5,
        random_draws=2,
        lead_sets=False,
        metric_key="accuracy",
        seed=0,
        learner_name="SVM",
    )
    default = workflow.add(
        WRAPPER,
        f"Default: {verb}",
        get_position(1.05, 1.8),
        search="screened",
        smooth=True,
        metric_key="accuracy",
    )
    classic = workflow.add(
        WRAPPER, f"Classic: {verb}", get_position(2.3, 1.85), search="exhaustive", smooth=False
    )
    for node in (scorer, curves, default, classic):
        workflow.link(data, task, node, "Data")
    for name in FILTERS:
        workflow.link(scorer, name, curves, "Scorer")

    svm = add_svm(workflow, get_position(0, 3))
    for learner in (*add_tree_learners(get_position(0, 1.2), get_position(0, 2.1)), svm):
        workflow.link(learner, "Learner", default, "Learner")
    workflow.link(svm, "Learner", classic, "Learner")
    # Apart from the other wrappers, so that browsing their learners does not restart Subset Curves.
    svm_wrapper = workflow.add(WRAPPER, "SVM wrapper", get_position(4.1, 3.2))
    workflow.link(svm, "Learner", svm_wrapper, "Learner")
    for learner in (*add_tree_learners(get_position(3.3, 1.65), get_position(3.5, 2.48)), svm_wrapper):
        workflow.link(learner, "Learner", curves, "Learner")
