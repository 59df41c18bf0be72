import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.ischemia.study.baseline import ABSOLUTE_MEASURES
from orangecontrib.ischemia.widgets.owguideline import OWGuideline

FEATURES = [
    ContinuousVariable(f"{lead}__{measure}") for lead in ("II", "aVF") for measure in ABSOLUTE_MEASURES
]


class TestOWGuideline(WidgetTest):
    def test_findings_are_counted_with_and_without_a_target(self):
        widget = self.widget = self.create_widget(OWGuideline)
        X = np.array([[level * feature.name.endswith("st_j") for feature in FEATURES] for level in (0, 200)])
        labelled = Table.from_numpy(Domain(FEATURES, DiscreteVariable("y", ("normal", "MI"))), X, [0, 1])
        for data, expected_counts in ((labelled, ["0", "1"]), (labelled.transform(Domain(FEATURES)), ["1"])):
            self.send_signal(widget.Inputs.data, data)
            assert self.get_output(widget.Outputs.model, wait=20_000) is not None
            assert ["ST elevation", "inferior", *expected_counts] in widget.view.get_displayed_rows()
            widget.send_report()
        self.send_signal(widget.Inputs.data, Table("iris"))
        assert "ECG Records" in str(widget.Error.data_error)
        assert self.get_output(widget.Outputs.findings) is None
        widget.onDeleteWidget()
