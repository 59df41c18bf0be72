import ast
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from xml.etree import ElementTree

from AnyQt.QtWidgets import QApplication
from Orange.classification import LogisticRegressionLearner, MajorityLearner, NaiveBayesLearner
from Orange.data import Table
from Orange.preprocess import Remove
from Orange.widgets.evaluate.owconfusionmatrix import OWConfusionMatrix
from Orange.widgets.evaluate.owrocanalysis import OWROCAnalysis
from Orange.widgets.tests import base
from orangecanvas.scheme.readwrite import literal_dumps

from orangecontrib.ischemia import select_electrodes, validate
from orangecontrib.ischemia.validation import cross_validation
from orangecontrib.ischemia.widgets.headless.application import is_busy, show_offscreen, wait_while
from orangecontrib.ischemia.widgets.owvalidate import OWValidate
from orangecontrib.ischemia.widgets.validate.class_mapping import ClassMappingDialog
from orangecontrib.ischemia.widgets.validate.pages import TABS

HEART = Table("heart_disease")


def wait_until_idle(widget):
    wait_while(lambda: is_busy(widget))


class TestValidate(base.WidgetTest):
    def setUp(self):
        # With one core the fits run in this process, where the tests can patch them.
        single_core = patch("joblib.effective_n_jobs", return_value=1)
        single_core.start()
        self.addCleanup(single_core.stop)

    def create_with_inputs(self, learners, data=HEART, wait=True, **settings):
        widget = self.create_widget(OWValidate, stored_settings={"folds": 3} | settings)
        show_offscreen(widget)
        widget.set_data(data)
        for index, learner in enumerate(learners):
            widget.insert_learner(index, learner)
        widget.handleNewSignals()
        if wait:
            wait_until_idle(widget)
        return widget

    def test_patient_controls_are_visible_only_if_a_column_could_identify_patients(self):
        for data, expected in ((Table("iris"), False), (HEART, True)):
            combos = self.create_with_inputs([MajorityLearner()], data).control_panel.combos
            assert combos["patient"].isVisible() == combos["by_patient"].isVisible() == expected
        assert combos["patient"].currentText() == "Automatic (none)"

    def test_the_scheduler_is_an_advanced_setting(self):
        widget = self.create_with_inputs([])
        assert not widget.controls.scheduler.isVisible()
        widget.control_panel.advanced_check_box.click()
        assert widget.controls.scheduler.isVisible()

    def test_scores_equal_the_library_and_results_suit_orange_widgets(self):
        learners = [NaiveBayesLearner(), MajorityLearner()]
        widget = self.create_with_inputs(learners, margin=5.0)
        expected = validate(HEART, learners, folds=3, n_jobs=1).scores.value[:7].tolist()
        assert self.get_output("Scores", widget).get_column("value")[:7].tolist() == expected
        assert (
            "majority against naive bayes, in balanced accuracy: worse by more" in widget.summary_label.text()
        )
        for widget_class in (OWConfusionMatrix, OWROCAnalysis):
            receiver = self.create_widget(widget_class)
            self.send_signal(
                "Evaluation Results", self.get_output("Evaluation Results", widget), widget=receiver
            )
            assert not list(receiver.Error.active)
        for index, tab in enumerate(TABS):
            widget.document_view.tabs.setCurrentIndex(index)
            assert widget.document_view.empty_label.isHidden() == (tab != "electrodes"), tab
        widget.copy_to_clipboard()
        assert "stratified 3-fold" in QApplication.clipboard().text()
        QApplication.clipboard().clear()

    def test_an_electrode_selection_is_shown_until_it_is_disconnected(self):
        iris = Table("iris")
        selection = select_electrodes(iris, NaiveBayesLearner(), n_folds=2, n_jobs=1)
        widget = self.create_with_inputs([MajorityLearner()], iris, tab="electrodes")
        for value in (selection, None):
            self.send_signal(widget.Inputs.electrode_selection, value, widget=widget)
            wait_until_idle(widget)
            widget.create_report_html()
            is_connected = value is not None
            assert ("petal width" in widget.document_view.text_view.toPlainText()) == is_connected
            assert (selection.describe_recommendation() in widget.summary_label.text()) == is_connected
            assert ("Subsets of 4" in widget.report_html) == is_connected

    def test_stored_settings_need_no_fit_and_only_a_new_learner_is_fitted(self):
        original = self.create_with_inputs([NaiveBayesLearner(), MajorityLearner()])
        settings = ast.literal_eval(literal_dumps(original.settingsHandler.pack_data(original)))
        with patch.object(cross_validation, "fit_learner", wraps=cross_validation.fit_learner) as fit_learner:
            widget = self.create_with_inputs([NaiveBayesLearner()], **settings)
            widget.insert_learner(1, MajorityLearner())
            widget.handleNewSignals()
            wait_until_idle(widget)
            assert widget.document.report.scores.equals(original.document.report.scores)
            widget.control_panel.spins["prevalence"].setValue(5)
            wait_until_idle(widget)
            assert "PPV at 5% prevalence" in widget.document_view.text_view.toPlainText()
            assert fit_learner.call_count == 0

            widget.set_learner(1, LogisticRegressionLearner())
            widget.handleNewSignals()
            wait_until_idle(widget)
            assert fit_learner.call_count == 3

    def test_finished_folds_are_shown_at_once_and_kept_after_stop(self):
        allowed_fits = threading.Semaphore(1)
        fit_learner = cross_validation.fit_learner

        def fit_when_allowed(*arguments):
            assert allowed_fits.acquire(timeout=60)
            return fit_learner(*arguments)

        with patch.object(cross_validation, "fit_learner", fit_when_allowed):
            widget = self.create_with_inputs([NaiveBayesLearner()], wait=False)
            self.process_events(lambda: widget.document, timeout=30_000)
            assert "only 1 of 3 folds" in widget.summary_label.text()
            assert self.get_output("Scores", widget) is None
            widget.stop_button.click()
            allowed_fits.release(9)
            wait_until_idle(widget)
            assert len(self.get_output("Evaluation Results", widget).actual) == 101
            assert "Only 1 of the 3 folds" in widget.document.report.methods
            widget.stop_button.click()
            wait_until_idle(widget)
        assert len(self.get_output("Evaluation Results", widget).actual) == 303

    def test_settings_for_other_data_are_ignored(self):
        stale_settings = {"positive": "1", "subgroups": "gender", "reference": "SVM", "prevalence": 5.0}
        widget = self.create_with_inputs([NaiveBayesLearner()], Table("iris"), **stale_settings)
        assert "each class against the rest" in widget.document_view.text_view.toPlainText()

    def test_saved_figures_are_vector_graphics_with_the_literal_learner_name(self):
        learner = NaiveBayesLearner()
        learner.name = "<b>A&B</b>"
        widget = self.create_with_inputs([learner])
        with TemporaryDirectory() as directory:
            widget.save_all(Path(directory))
            drawing = ElementTree.parse(Path(directory, "roc.svg"))
            assert "<b>A&B</b>" in [element.text for element in drawing.iterfind(".//{*}text")]
            assert drawing.find(".//{*}image") is None
            widget.save_all(Path(directory, "roc.svg"))
        assert widget.Error.not_saved.is_shown()

    def test_a_fitted_model_is_scored_once_its_classes_are_mapped(self):
        iris = Table("iris")
        widget = self.create_with_inputs([], iris[25:])
        assert not widget.control_panel.mapping_button.isVisible()
        widget.insert_model(
            0, LogisticRegressionLearner()(Remove(class_flags=Remove.RemoveUnusedValues)(iris[:100:2]))
        )
        widget.handleNewSignals()
        wait_until_idle(widget)
        assert "no class for 'Iris-virginica'" in str(widget.Error.failed)

        def exclude_virginica(dialog):
            combo = dialog.combos["Iris-virginica"]
            combo.activated.emit(combo.findText("Leave out"))
            return dialog.Accepted

        with patch.object(ClassMappingDialog, "exec", exclude_virginica):
            widget.control_panel.mapping_button.click()
        wait_until_idle(widget)
        assert widget.class_mapping == {"Iris-virginica": ""}
        # Row 37 of iris is a copy of the training row 34.
        expected_rows = [row for row in range(25, 100, 2) if row != 37]
        assert list(self.get_output("Evaluation Results", widget).data.ids) == list(iris.ids[expected_rows])
        assert "without refitting" in widget.summary_label.text()

    def test_saving_keeps_a_report_that_the_user_wrote(self):
        widget = self.create_with_inputs([MajorityLearner()])
        with TemporaryDirectory() as directory:
            Path(directory, "report.html").write_text("user content")
            widget.save_all(Path(directory))
            assert Path(directory, "report.html").read_text() == "user content"
        assert "would be lost" in str(widget.Error.not_saved)
