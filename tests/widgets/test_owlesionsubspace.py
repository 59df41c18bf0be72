from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.tests.utils import simulate

from orangecontrib.ischemia.widgets.owlesionsubspace import OWLesionSubspace


class TestOWLesionSubspace(WidgetTest):
    def test_widget_asks_for_the_healthy_value_and_then_shows_each_class(self):
        widget = self.widget = self.create_widget(OWLesionSubspace, stored_settings={"directions": 3})
        self.send_signal(widget.Inputs.data, Table("iris"))
        assert self.get_output(widget.Outputs.model, wait=20_000) is None
        assert "Which value of iris is healthy" in str(widget.Error.fitting_failed)
        simulate.combobox_activate_item(widget.healthy_combo, "Iris-versicolor")
        assert self.get_output(widget.Outputs.model, wait=20_000).direction_count == 3
        assert self.get_output(widget.Outputs.learner).healthy == "Iris-versicolor"
        assert widget.view.get_displayed_rows()[1] == ["Iris-setosa", "50", "1.000"]
        widget.send_report()
        assert "Iris-versicolor" in widget.report_html
        widget.onDeleteWidget()
