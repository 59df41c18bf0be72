from Orange.classification import SVMLearner
from Orange.widgets.widget import OWWidget

from orangecontrib.ischemia import Relief, SplitInfoGain, WrapperLearner, zone_task
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.widgets.owsubsetcurves import OWSubsetCurves


def scene() -> OWWidget:
    svm = SVMLearner(C=10)
    svm.name = "SVM"
    widget = OWSubsetCurves()
    widget.size_set = "custom"
    widget.selection = ("Wrapper", 6)
    widget.combos["size_set"].setCurrentText("Custom:")
    widget.set_data(zone_task(bundled_study()))
    widget.insert_learner(0, WrapperLearner(svm))
    widget.insert_scorer(0, SplitInfoGain())
    widget.insert_scorer(1, Relief())
    widget.handleNewSignals()
    return widget
