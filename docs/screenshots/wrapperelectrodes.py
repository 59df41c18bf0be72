from orangecontrib.ischemia.anatomy.electrodes import TWELVE_LEAD_SITES
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.study.tasks import select_features
from orangecontrib.ischemia.widgets.owwrapper import OWWrapper


def scene() -> OWWrapper:
    study = bundled_study()
    widget = OWWrapper()
    widget.physical_electrodes = True
    widget.set_data(select_features(study, [study.domain[name] for name in TWELVE_LEAD_SITES]))
    widget.handleNewSignals()
    return widget
