from Orange.modelling import RandomForestLearner, SVMLearner

from orangecontrib.ischemia import zone_task
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.widgets.owwrapper import OWWrapper


def scene() -> OWWrapper:
    widget = OWWrapper()
    svm = SVMLearner(C=10)
    svm.name = "SVM"
    forest = RandomForestLearner(n_estimators=30)
    forest.name = "Random Forest"
    widget.set_data(zone_task(bundled_study()))
    widget.insert_learner(0, svm)
    widget.insert_learner(1, forest)
    widget.handleNewSignals()
    return widget
