import threading

import numpy as np
from Orange.classification import LogisticRegressionLearner, MajorityLearner
from Orange.data import DiscreteVariable, Domain, Table
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.tests.utils import simulate

from orangecontrib.ischemia.widgets.owtwostage import OWTwoStage


class BlockingLearner(MajorityLearner):
    release = threading.Event()

    def fit_storage(self, data):
        self.release.wait(5)
        return super().fit_storage(data)


class TestOWTwoStage(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWTwoStage)
        iris = Table("iris")
        target = DiscreteVariable("iris", ("healthy", *iris.domain.class_var.values[1:]))
        self.iris = Table.from_numpy(Domain(iris.domain.attributes, target), iris.X, iris.Y)
        for stage in (self.widget.Inputs.detector, self.widget.Inputs.locator):
            self.send_signal(stage, LogisticRegressionLearner())

    def tearDown(self):
        self.widget.onDeleteWidget()
        super().tearDown()

    def get_model(self):
        self.wait_until_finished(timeout=20000)
        return self.get_output(self.widget.Outputs.model)

    def test_learner_is_sent_without_data(self):
        self.send_signal(self.widget.Inputs.detector, None)
        learner = self.get_output(self.widget.Outputs.learner)
        assert learner.detector is learner.threshold is None
        assert learner.locator is self.widget.locator
        assert self.get_model() is None

    def test_automatic_stage_is_described_and_a_new_criterion_needs_no_refit(self):
        self.send_signal(self.widget.Inputs.detector, None)
        self.send_signal(self.widget.Inputs.data, self.iris)
        before = self.get_model()
        simulate.combobox_activate_item(self.widget.criterion_combo, "For a sensitivity of")
        assert self.get_model().detector is before.detector and self.get_model().threshold > before.threshold
        assert self.get_output(self.widget.Outputs.learner).sensitivity == 0.9
        self.widget.send_report()
        assert before.detector.summary in self.widget.report_html
        assert "sensitivity 0.90 and specificity 1.00" in self.widget.report_html

    def test_version_1_settings_keep_their_learners_and_threshold(self):
        old = self.create_widget(OWTwoStage, stored_settings={"__version__": 1, "threshold": 0.3})
        learner = self.get_output(old.Outputs.learner, old)
        assert (learner.detector.params["n_estimators"], learner.locator.params["C"]) == (100, 10)
        assert learner.threshold == 0.3

    def test_version_2_settings_are_renamed(self):
        settings = {"__version__": 2, "aim": "sensitivity", "empty_stages": "forest and SVM"}
        old = self.create_widget(OWTwoStage, stored_settings=settings)
        learner = self.get_output(old.Outputs.learner, old)
        assert learner.sensitivity == 0.9 and learner.locator.params["C"] == 10

    def test_new_threshold_reuses_the_fitted_stages(self):
        simulate.combobox_activate_item(self.widget.criterion_combo, "At a probability of")
        self.send_signal(self.widget.Inputs.data, self.iris)
        before = self.get_model()
        self.widget.controls.threshold.setValue(0)
        after = self.get_model()
        assert after.detector is before.detector
        assert (np.sum(before(self.iris) == 0), np.sum(after(self.iris) == 0)) == (50, 0)
        assert self.get_output(self.widget.Outputs.learner).threshold == 0

    def test_automatic_healthy_value_is_shown(self):
        self.send_signal(self.widget.Inputs.data, self.iris)
        assert self.widget.healthy_combo.currentText() == f"Automatic ({self.get_model().healthy})"

    def test_healthy_value_is_selected_reported_and_saved(self):
        self.send_signal(self.widget.Inputs.data, Table("iris"))
        assert self.get_model() is None
        assert "Which value" in str(self.widget.Error.fitting_failed)
        assert self.widget.healthy_combo.currentText() == "Automatic (none)"
        simulate.combobox_activate_item(self.widget.healthy_combo, "Iris-virginica")
        assert self.get_model().healthy == "Iris-virginica"
        assert not self.widget.Warning.notes.is_shown()
        self.widget.report_html = ""
        self.widget.send_report()
        assert "Iris-virginica" in self.widget.report_html
        saved = self.create_widget(
            OWTwoStage, stored_settings=self.widget.settingsHandler.pack_data(self.widget)
        )
        assert self.get_output(saved.Outputs.learner, saved).healthy == "Iris-virginica"

    def test_invalid_data_gives_an_error_and_no_stale_model(self):
        blank = self.iris.copy()
        with blank.unlocked():
            blank.X[:] = np.nan
        for data in (self.iris[:0], self.iris[:1], self.iris[:50], blank, Table("housing")):
            self.send_signal(self.widget.Inputs.data, self.iris.to_sparse())
            assert self.get_model() is not None
            self.send_signal(self.widget.Inputs.data, data)
            assert self.get_model() is None
            assert self.widget.Error.fitting_failed.is_shown()
        self.send_signal(self.widget.Inputs.data, None)
        assert not self.widget.Error.active

    def test_stopped_fit_can_be_restarted(self):
        self.send_signal(self.widget.Inputs.detector, BlockingLearner())
        self.send_signal(self.widget.Inputs.data, self.iris)
        self.widget.stop_button.click()
        BlockingLearner.release.set()
        assert self.get_model() is None
        assert self.widget.Warning.stopped.is_shown()
        self.widget.stop_button.click()
        assert self.get_model() is not None
