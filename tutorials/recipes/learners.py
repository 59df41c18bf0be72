"""The study's three learners, set up alike in every example."""

from orangecanvas.scheme import SchemeNode

from .builder import GridPosition, Workflow

_MODEL_WIDGETS = "Orange.widgets.model"
_XGBOOST_INDEX = 1


def add_forest(workflow: Workflow, position: GridPosition, tree_count: int = 100) -> SchemeNode:
    """Add a seeded forest; the widget's own default is 10 unseeded trees."""
    widget = f"{_MODEL_WIDGETS}.owrandomforest.OWRandomForest"
    return workflow.add(widget, "Random Forest", position, n_estimators=tree_count, use_random_state=True)


def add_svm(workflow: Workflow, position: GridPosition) -> SchemeNode:
    """Add an RBF SVM that runs until it converges; the widget's own default stops at 100 iterations."""
    return workflow.add(f"{_MODEL_WIDGETS}.owsvm.OWSVM", "SVM", position, limit_iter=False)


def add_boosting(workflow: Workflow, position: GridPosition, rounds: int = 100) -> SchemeNode:
    """Add xgboost with trees of depth 3; scikit-learn's boosting is slow to test with 17 classes."""
    widget = f"{_MODEL_WIDGETS}.owgradientboosting.OWGradientBoosting"
    parameters = {"n_estimators": rounds, "max_depth": 3, "random_state": True}
    return workflow.add(
        widget, "Gradient Boosting", position, method_index=_XGBOOST_INDEX, xgb_editor=parameters
    )


def add_learners(
    workflow: Workflow, forest: GridPosition, boosting: GridPosition, svm: GridPosition
) -> list[SchemeNode]:
    return [add_forest(workflow, forest), add_boosting(workflow, boosting), add_svm(workflow, svm)]
