import threading

from Orange.classification import KNNLearner, MajorityLearner
from Orange.data import ContinuousVariable, Domain, Table
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.tests.utils import simulate

from orangecontrib.ischemia import SplitInfoGain
from orangecontrib.ischemia.study.provenance import find_selection_overlap
from orangecontrib.ischemia.widgets.owsubsetcurves import OWSubsetCurves


class BlockingScorer(SplitInfoGain):
    """Blocks in the third fold until ``release`` is set."""

    call_count = 0
    release = threading.Event()

    def __call__(self, data):
        self.call_count += 1
        if self.call_count > 3:  # The first call ranks on all rows.
            self.release.wait(10)
        return super().__call__(data)


class TestOWSubsetCurves(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWSubsetCurves, {"size_set": "all", "folds": 3, "random_draws": 1})

    def tearDown(self):
        self.widget.onDeleteWidget()
        super().tearDown()

    def send_inputs(self, *learners, scorer=None):
        inputs = self.widget.Inputs
        for index, learner in enumerate(learners):
            self.send_signal(inputs.learners, learner, index)
        self.send_signal(inputs.scorers, scorer or SplitInfoGain(), 0)
        self.send_signal(inputs.data, Table("iris"))

    def read_output(self, name):
        self.wait_until_finished(timeout=30000)
        return self.get_output(name)

    def test_clicking_a_point_outputs_its_subset(self):
        self.send_inputs(KNNLearner())
        assert len(self.read_output("Curves")) == 2 * 4
        assert self.read_output("Reduced Data") is None
        self.widget.plot.clicked.emit(0, 2)
        assert [var.name for var in self.read_output("Reduced Data").domain.attributes] == [
            "petal length",
            "petal width",
        ]
        assert find_selection_overlap(self.read_output("Reduced Data")) is not None
        assert "against Random subsets" in self.widget.point_label.text()
        assert self.widget.settingsHandler.pack_data(self.widget)["selection"] == ("Split info. gain", 2)
        self.widget.plot.clicked.emit(0, 2)
        assert self.read_output("Reduced Data") is None

    def test_the_view_changes_with_no_new_run(self):
        self.send_inputs(KNNLearner(), MajorityLearner())
        self.read_output("Curves")
        result, combos = self.widget.result, self.widget.combos
        simulate.combobox_activate_item(combos["learner_name"], "majority")
        assert max(self.widget.plot.curves[0].values) < 0.4
        simulate.combobox_activate_item(combos["show_difference"], "Paired difference")
        assert not self.widget.plot.curves[0].values.any()
        self.widget.controls.points.setValue(50)
        assert set(self.read_output("Electrodes Needed").get_column("Electrodes needed")) == {1}
        assert self.widget.result is result

    def test_custom_sizes_are_used_and_invalid_ones_give_an_error(self):
        self.send_inputs(KNNLearner())
        self.widget.custom_sizes = "2, 400"
        simulate.combobox_activate_item(self.widget.combos["size_set"], "Custom:")
        assert set(self.read_output("Curves").get_column("Electrodes")) == {2, 4}
        self.widget.custom_sizes = "two"
        self.widget.handleNewSignals()
        assert self.read_output("Curves") is None
        assert "'two'" in str(self.widget.Error.failed)

    def test_stop_keeps_the_finished_folds(self):
        self.send_inputs(KNNLearner(), scorer=BlockingScorer())
        self.process_events(
            lambda: self.widget.result and self.widget.result.completed_fold_count == 2, timeout=30000
        )
        self.widget.stop_button.click()
        BlockingScorer.release.set()
        assert self.widget.Warning.stopped.is_shown() and "2 of 3" in self.widget.point_label.text()
        assert len(self.read_output("Curves")) == 8

    def test_the_report_has_each_learner_and_keeps_names_as_text(self):
        learner = KNNLearner()
        learner.name = "<i>mine</i>"
        self.send_inputs(learner, MajorityLearner())
        self.read_output("Curves")
        self.widget.report_html = ""
        self.widget.send_report()
        assert self.widget.report_html.count("<img") == 4
        assert "&lt;i&gt;mine" in self.widget.report_html and "<i>" not in self.widget.report_html

    def test_a_named_lead_set_is_one_point_that_outputs_its_leads(self):
        names = [f"{lead}__st" for lead in ("I", "II", "V1", "V2")]
        iris = Table("iris")
        domain = Domain([ContinuousVariable(name) for name in names], iris.domain.class_var)
        self.send_signal(self.widget.Inputs.learners, KNNLearner(), 0)
        self.send_signal(self.widget.Inputs.data, Table.from_numpy(domain, iris.X, iris.Y))
        assert len(self.read_output("Electrodes Needed")) == 1
        point = self.widget.plot.curves[1]
        assert (point.name, list(point.sizes)) == ("I, II, V2", [3])
        self.widget.plot.clicked.emit(1, 3)
        assert [var.name for var in self.read_output("Reduced Data").domain.attributes] == [
            *names[:2],
            names[3],
        ]
