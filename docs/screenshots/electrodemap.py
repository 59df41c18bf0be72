from Orange.widgets.widget import AttributeList

from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.widgets.owelectrodemap import OWElectrodeMap


def scene() -> OWElectrodeMap:
    study = bundled_study()
    widget = OWElectrodeMap()
    widget.zone = "15 apical inferior"
    widget.required = ["V2"]
    widget.forbidden = ["F22", "F23", "F32", "F33"]
    widget.set_data(study)
    widget.set_features(
        AttributeList(study.domain[name] for name in ("V2", "V4", "F53", "F45", "F86", "B24"))
    )
    widget.handleNewSignals()
    return widget
