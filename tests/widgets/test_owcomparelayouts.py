from AnyQt.QtCore import QPointF, Qt
from AnyQt.QtTest import QTest
from Orange.classification import KNNLearner
from Orange.data import Domain, Table
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.ischemia import simulate
from orangecontrib.ischemia.widgets.owcomparelayouts import OWCompareLayouts
from orangecontrib.ischemia.zones.predictions import from_results


class FailingLearner(KNNLearner):
    def fit(self, *_):
        raise RuntimeError("fit error")


class TestCompareLayouts(WidgetTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        study = simulate(1, patients=6)
        cls.study = study.transform(
            Domain(study.domain.attributes[:11], study.domain.class_var, study.domain.metas)
        )

    def setUp(self):
        self.widget = self.create_widget(OWCompareLayouts, stored_settings={"sizes": "9; 5"})

    def read_output(self, name):
        return self.get_output(name, wait=120_000)

    def test_outputs_follow_the_clicked_layout_and_the_test_table(self):
        self.send_signal("Learner", KNNLearner())
        self.send_signal("Test Data", self.study[102:], 0)
        self.send_signal("Test Data", self.study[68:136], 1)
        self.send_signal("Data", self.study[:102])
        assert len(self.read_output("Errors")) == 2 * 4 * 6
        assert len(self.read_output("Features")) == 9
        assert self.widget.Warning.shared_patients.is_shown() and self.widget.Warning.few_patients.is_shown()
        plot = self.widget.plot
        self.widget.show()
        QTest.mouseClick(plot.viewport(), Qt.LeftButton, pos=plot.mapFromScene(QPointF(50, 20)))
        assert len(self.read_output("Features")) == 11

        first = from_results(self.read_output("Evaluation Results"))[0]
        assert (first.name, len(first.row_indices)) == ("All electrodes, 11", 51)
        assert plot.chart.rows[0].estimate[0] == (first.predicted != first.actual).mean()
        self.widget.test_list.setCurrentRow(1)
        assert len(self.read_output("Evaluation Results").actual) == 17
        self.widget.send_report()
        assert "Wrapper, 5" in self.widget.report_html

        self.send_signal("Data", None)
        assert self.read_output("Errors") is self.read_output("Features") is plot.chart is None

    def test_stop_and_start_again(self):
        self.widget.set_data(self.study)
        self.widget.set_learner(KNNLearner())
        self.widget.handleNewSignals()
        self.widget.stop_button.click()
        assert self.read_output("Errors") is None
        self.widget.stop_button.click()
        assert self.read_output("Errors") is not None

    def test_unusable_input_gets_a_message(self):
        for data in (Table("housing"), self.study[:0], self.study[:1], self.study.to_sparse()):
            self.send_signal("Data", data)
            assert self.read_output("Errors") is None
            assert "Error" not in str(self.widget.Error.failed) and self.widget.Error.failed.is_shown()
        self.send_signal("Learner", FailingLearner())
        self.send_signal("Data", self.study)
        assert self.read_output("Errors") is None
        assert "fit error" in str(self.widget.Error.failed)
        self.widget.sizes = "6-9"
        self.widget.handleNewSignals()
        assert "as a list" in str(self.widget.Error.failed)
