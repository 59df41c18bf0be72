import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtTest import QTest
from Orange.classification import KNNLearner, MajorityLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.evaluation import TestOnTestData as OnTestData
from Orange.regression import MeanLearner
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.ischemia.anatomy.segments import get_segment
from orangecontrib.ischemia.study.schema import make_study
from orangecontrib.ischemia.widgets.owzoneviewer import PATIENT, PRECISION, OWZoneViewer
from orangecontrib.ischemia.widgets.plots.bullseye_geometry import get_segment_center


def make_cases(actual, predicted, offset=0.5):
    """The only feature is the class that a nearest neighbour among `TRAINING` gives."""
    actual = np.array(actual)
    zone = np.where(actual, actual, np.nan)
    return make_study(np.array(predicted)[:, None] + offset, [ContinuousVariable("x")], actual > 0, zone)


def evaluate(training, test, *learners):
    return OnTestData(store_data=True)(training, test, list(learners))


TRAINING = make_cases(range(18), range(18))
CASES = make_cases([0, 0, 7, 7, 7, 7, 8], [0, 7, 7, 7, 8, 0, 8], offset=np.linspace(0.55, 0.8, 7)[:, None])


class TestOWZoneViewer(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWZoneViewer)
        self.results = evaluate(TRAINING, CASES, KNNLearner(1), MajorityLearner())

    def get_cell_texts(self):
        return {
            index: cell.text for index, cell in enumerate(self.widget.plot.figure.cells) if cell.value > 0
        }

    def get_selected_data(self):
        return self.get_output(self.widget.Outputs.selected_data)

    def click_segment(self, number, modifier=Qt.NoModifier):
        plot = self.widget.plot
        QTest.mouseClick(
            plot.viewport(),
            Qt.LeftButton,
            modifier,
            plot.mapFromScene(get_segment_center(get_segment(number))),
        )

    def test_the_bullseye_is_seen_from_the_apex(self):
        top, left, bottom, right = (get_segment_center(get_segment(number)) for number in (1, 14, 10, 16))
        assert top.y() < -200 and left.x() < -50 and bottom.y() > 100 and right.x() > 50
        assert get_segment_center(get_segment(2)).x() < 0 and get_segment_center(get_segment(2)).y() < 0

    def test_recall_and_precision_of_the_chosen_learner(self):
        self.send_signal(self.widget.Inputs.results, self.results)
        assert self.get_cell_texts() == {0: "50%", 7: "50%", 8: "100%"}
        assert self.get_output(self.widget.Outputs.zone_scores)[7]["Recall"] == 0.5
        self.widget.measure_buttons[PRECISION].click()
        assert self.get_cell_texts() == {0: "50%", 7: "67%", 8: "50%"}
        self.widget.learner_list.setCurrentRow(1)
        assert len(self.get_cell_texts()) <= 1

    def test_clicking_a_zone_shows_its_predictions_and_outputs_its_cases(self):
        self.send_signal(self.widget.Inputs.results, self.results)
        self.widget.resize(1000, 600)
        self.widget.show()
        self.click_segment(7)
        assert self.get_cell_texts() == {0: "1", 7: "2", 8: "1"}
        assert list(self.get_selected_data().ids) == list(CASES.ids[2:6])
        assert list(self.get_selected_data().get_column("knn")) == [7, 7, 8, 0]
        self.click_segment(8, Qt.ControlModifier)
        assert len(self.get_selected_data()) == 5
        self.widget.measure_buttons[PRECISION].click()
        assert list(self.get_selected_data().ids) == list(CASES.ids[[1, 2, 3, 4, 6]])

        restored = self.create_widget(
            OWZoneViewer, stored_settings=self.widget.settingsHandler.pack_data(self.widget)
        )
        self.send_signal(restored.Inputs.results, self.results, widget=restored)
        assert len(self.get_output(restored.Outputs.selected_data, restored)) == 5

    def test_one_patient_is_shown_from_the_predictions_widget(self):
        source = self.create_widget(OWPredictions)
        self.send_signal(source.Inputs.predictors, KNNLearner(1)(TRAINING), 0, widget=source)
        for data in (CASES, CASES.transform(Domain(CASES.domain.attributes))):
            self.send_signal(source.Inputs.data, data, widget=source)
            predictions = self.get_output(source.Outputs.selected_predictions, source)
            self.send_signal(self.widget.Inputs.data, predictions, widget=self.widget)
            self.widget.case_spin.setValue(5)
            assert self.widget.measure == PATIENT
            assert self.widget.plot.figure.outlined_cells == [8]
            assert list(self.get_selected_data().ids) == [CASES.ids[4]]
            assert self.get_cell_texts() == {8: "100%"} or self.widget.Information.no_probabilities.is_shown()
            assert bool(self.get_cell_texts()) == (data is CASES)

    def test_a_wall_shades_its_segments(self):
        target = DiscreteVariable("wall", ("normal", "anterior", "inferior"))
        walls = Table.from_numpy(
            Domain(TRAINING.domain.attributes, target), np.c_[[0.5, 1.5, 2.5]], np.arange(3)
        )
        self.send_signal(self.widget.Inputs.results, evaluate(walls, walls, KNNLearner(1)))
        shapes = self.widget.plot.cell_shapes
        covered = [
            [n for n in range(1, 18) if shapes[wall].contains(get_segment_center(get_segment(n)))]
            for wall in (1, 2)
        ]
        assert covered == [[1, 7, 13], [4, 10, 15]]

    def test_the_report_escapes_learner_names(self):
        self.results.learner_names = ["<i>mine</i>", "other"]
        self.send_signal(self.widget.Inputs.results, self.results)
        self.widget.report_html = ""
        self.widget.send_report()
        assert "&lt;i&gt;mine" in self.widget.report_html and "4 of 5" in self.widget.report_html

    def test_the_exported_figure_has_its_own_size_even_if_the_window_was_never_opened(self):
        self.send_signal(self.widget.Inputs.results, self.results)
        scene = self.widget.plot_scene
        assert not scene.views() and scene.itemsBoundingRect().width() > 900

    def test_unusable_inputs_give_a_message_and_no_stale_output(self):
        housing = Table("housing")
        iris = Table("iris")
        self.send_signal(self.widget.Inputs.results, evaluate(iris, iris, MajorityLearner()))
        assert self.widget.Information.no_regions.is_shown()
        self.send_signal(self.widget.Inputs.results, evaluate(housing, housing, MeanLearner()))
        assert "categorical" in str(self.widget.Error.unusable)
        self.send_signal(self.widget.Inputs.results, None)
        for data in (CASES, CASES[:0], iris.to_sparse(), housing):
            self.send_signal(self.widget.Inputs.data, data)
            assert "no predictions" in str(self.widget.Error.unusable)
        assert self.widget.plot.figure is None
        assert self.get_output(self.widget.Outputs.zone_scores) is None
