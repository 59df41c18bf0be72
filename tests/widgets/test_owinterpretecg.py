import re
import shutil
import threading
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from AnyQt.QtCore import QMimeData, QPointF, Qt, QUrl
from AnyQt.QtGui import QDropEvent
from AnyQt.QtWidgets import QFileDialog, QGraphicsSimpleTextItem, QGraphicsTextItem
from Orange.classification import KNNLearner, LogisticRegressionLearner
from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.tests.utils import simulate

from orangecontrib.ischemia import read_ecg, read_recording
from orangecontrib.ischemia.interpretation.pretrained import CONDITIONS, PretrainedModel
from orangecontrib.ischemia.interpretation.result import RESEARCH_NOTICE
from orangecontrib.ischemia.widgets.headless.application import is_busy, show_offscreen, wait_while
from orangecontrib.ischemia.widgets.interpret import tasks
from orangecontrib.ischemia.widgets.interpret.heart_map import make_wall_cells
from orangecontrib.ischemia.widgets.owinterpretecg import InterpretECGDropHandler, OWInterpretECG
from orangecontrib.ischemia.widgets.owvalidate import OWValidate
from orangecontrib.ischemia.widgets.owzoneviewer import OWZoneViewer

LABELS = "record,diagnosis\nlevel,normal\nelevated,anterior infarction\n"


def make_mime_data(*paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    return data


def fix_probabilities(probabilities):
    """Make the pretrained model return these probabilities, and 0.001 for the other conditions."""
    row = dict.fromkeys(CONDITIONS, 0.001) | probabilities
    return patch.object(PretrainedModel, "predict", lambda _, beats: pd.DataFrame([row] * len(beats)))


class TestOWInterpretECG(WidgetTest):
    @pytest.fixture(autouse=True)
    def write_records(self, interpretation_directory, tmp_path):
        self.directory = interpretation_directory
        self.tmp_path = tmp_path

    def setUp(self):
        self.widget = self.create_widget(OWInterpretECG)

    def wait_for_data(self, widget=None):
        widget = widget or self.widget
        self.process_events(lambda: not is_busy(widget) and not widget.explanation_runner.running, 60_000)
        return self.get_output("Data", widget)

    def open_recordings(self, name=""):
        self.widget.open_recordings(self.directory / name)
        return self.wait_for_data()

    def select_record(self, record):
        model = self.widget.record_model
        self.widget.record_view.setCurrentIndex(model.index(model.records.index(record)))
        self.wait_for_data()

    def drop_paths(self, target, *paths):
        show_offscreen(self.widget)
        data = make_mime_data(*paths)
        position = QPointF(target.mapTo(self.widget, target.rect().center()))
        self.widget.dropEvent(QDropEvent(position, Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier))
        self.wait_for_data()

    def get_page_text(self):
        figure = self.widget.figure
        items = [*figure.scene().items(Qt.AscendingOrder), *figure.beat_plot.scene().items()]
        texts = [item.toPlainText() for item in items if isinstance(item, QGraphicsTextItem)]
        return "\n".join(texts + [item.text() for item in items if isinstance(item, QGraphicsSimpleTextItem)])

    def test_the_example_is_explained_and_does_not_reassure(self):
        self.widget.open_example()
        assert self.wait_for_data().get_column("NOTICE").tolist() == [RESEARCH_NOTICE]
        text = self.get_page_text()
        assert "does not rule out an acute occlusion" in text and RESEARCH_NOTICE in text
        assert str(self.widget.figure.view.explanation) in text
        assert {*CONDITIONS, "aVF", "V6", "Signal quality", "Infarction by wall (%)"} <= set(
            text.splitlines()
        )

    def test_st_elevation_comes_first_even_if_the_model_says_normal(self):
        with fix_probabilities({"normal": 0.999}):
            assert len(self.open_recordings()) == 3
        records = self.widget.record_model.records
        assert (records[0], records[-1], len(records)) == ("elevated", "level", 4)
        assert self.get_page_text().splitlines()[1].startswith("By the guideline: ST elevation in ")

    def test_unusable_records_show_the_reason_and_no_probability(self):
        self.open_recordings()
        for record, reason in ("reversed", "seem to be reversed"), ("damaged", "file is damaged"):
            self.select_record(record)
            text = self.get_page_text()
            assert reason in text and RESEARCH_NOTICE in text and "%" not in text

    def test_the_chosen_condition_is_marked_on_the_beats(self):
        self.open_recordings("elevated.hea")
        simulate.combobox_activate_item(self.widget.condition_combo, "inferior infarction")
        self.wait_for_data()
        explanation = self.widget.figure.view.explanation
        assert explanation.condition == "inferior infarction" and explanation.parts
        ranks = [str(rank) for rank in range(1, len(explanation.parts) + 1)]
        assert set(ranks) <= set(self.get_page_text().splitlines())

    def test_a_segment_of_two_walls_goes_to_the_likelier_one(self):
        with fix_probabilities({"posterior infarction": 0.9, "lateral infarction": 0.4}):
            self.open_recordings("level.hea")
        cells = make_wall_cells(self.widget.figure.view.result, "level")["infarction"]
        numbers = {cell.name: [segment.number for segment in cell.segments] for cell in cells}
        assert (numbers["posterior infarction"], numbers["lateral infarction"]) == ([5, 11], [6, 12, 16])

    def test_a_dropped_baseline_is_compared_until_the_ecg_changes(self):
        self.drop_paths(self.widget.figure, self.directory / "elevated.hea", self.directory / "elevated.dat")
        self.drop_paths(self.widget.baseline_button, self.directory / "level.hea")
        text = self.get_page_text()
        assert "elevated, compared with level" in text and "each segment" in text and "by wall" not in text
        self.drop_paths(self.widget.figure, self.directory / "level.hea")
        assert self.widget.baseline_path == {} and "by wall" in self.get_page_text()

    def test_dropping_several_records_says_what_to_do(self):
        self.drop_paths(self.widget.figure, self.directory / "elevated.hea", self.directory / "level.hea")
        assert self.widget.Warning.several_files.is_shown() and self.widget.figure.view is None

    def test_the_canvas_accepts_recordings_but_not_tables(self):
        handler = InterpretECGDropHandler()
        for name, expected in {
            "": True,
            "level.dat": True,
            "a.DCM": True,
            "a.csv": False,
            "a.ows": False,
        }.items():
            assert handler.canDropMimeData(None, make_mime_data(self.directory / name)) == expected, name
        settings = handler.parametersFromMimeData(None, make_mime_data(self.directory / "level.dat"))
        widget = self.create_widget(OWInterpretECG, settings)
        assert self.wait_for_data(widget).get_column("RECORD").tolist() == ["level"]

    def test_the_electrodes_and_the_selection_are_saved(self):
        self.open_recordings()
        self.select_record("level")
        for name in ("V1", "V3", "V4", "V5", "V6"):
            self.widget.electrode_boxes[name].setChecked(False)
        restored = self.create_widget(OWInterpretECG, self.widget.settingsHandler.pack_data(self.widget))
        domain = self.wait_for_data(restored).domain
        assert "V2__st60" in domain and "V3__st60" not in domain
        assert restored.figure.view.record == "level"

    def test_a_file_with_no_rate_asks_for_it(self):
        strip = read_recording(self.directory / "level.hea").read_strip(0, 6)
        path = self.directory / "bare.csv"
        np.savetxt(path, strip.signals.T, delimiter=",", header=",".join(strip.leads), comments="")
        assert self.open_recordings(path.name) is None
        assert not self.widget.metadata_box.isHidden()
        self.widget.rate = "500 Hz"
        self.widget.unit = "uV"
        self.widget.read()
        assert len(self.wait_for_data()) == 1

    def test_a_connected_model_replaces_the_pretrained_one(self):
        (self.directory / "labels.csv").write_text(LABELS)
        model = LogisticRegressionLearner()(self.read_labelled_records())
        self.send_signal("Model", model, widget=self.widget)
        self.open_recordings()
        text = self.get_page_text()
        assert f"Probabilities ({model.name})" in text and "hypertrophy\n" not in text
        assert self.widget.figure.view.explanation.condition == "anterior infarction"
        self.send_signal("Model", KNNLearner()(Table("iris")), widget=self.widget)
        assert self.wait_for_data() is None
        assert self.widget.Error.failed.is_shown() and self.widget.figure.view is None

    def read_labelled_records(self):
        with pytest.warns(UserWarning, match="no row in the label file"):
            return read_ecg(self.directory, n_jobs=1)

    def test_the_zone_viewer_and_validate_accept_the_outputs(self):
        viewer = self.create_widget(OWZoneViewer)
        self.send_signal("Data", self.open_recordings(), widget=viewer)
        assert not viewer.Error.active and viewer.predictions.name == "Pretrained model"

        (self.directory / "labels.csv").write_text(LABELS)
        data = self.open_recordings()
        self.send_signal("Data", data, widget=viewer)
        assert not viewer.Error.active and viewer.predictions.name == "Pretrained model"
        validation = self.create_widget(OWValidate)
        validation.insert_model(0, self.get_output("Pretrained Model", self.widget))
        self.send_signal("Data", data, widget=validation)
        wait_while(lambda: is_busy(validation))
        assert not validation.Error.active
        assert self.get_output("Evaluation Results", validation).predicted.shape == (1, 2)

    def test_stop_clears_the_result(self):
        self.open_recordings("level.hea")
        released = threading.Event()
        with patch.object(tasks, "interpret_ecg", lambda *_, **__: released.wait(60)):
            self.widget.read()
            self.widget.stop_button.click()
            released.set()
        assert self.wait_for_data() is None and self.widget.figure.view is None
        assert self.widget.Information.stopped.is_shown() and not self.widget.pdf_button.isEnabled()

    def test_the_pdf_has_one_page_and_a_write_error_is_shown(self):
        self.open_recordings("elevated.hea")
        for path in self.tmp_path / "page.pdf", self.tmp_path / "absent" / "page.pdf":
            with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
                self.widget.pdf_button.click()
        assert len(re.findall(rb"/Type /Page\b", (self.tmp_path / "page.pdf").read_bytes())) == 1
        assert "absent" in str(self.widget.Error.not_saved)

    def test_the_report_has_the_notice_and_escapes_names(self):
        shutil.copytree(self.directory, self.tmp_path / "more" / "a&amp;b")
        self.widget.open_recordings(self.tmp_path / "more")
        self.wait_for_data()
        self.widget.report_html = ""
        self.widget.send_report()
        assert RESEARCH_NOTICE in self.widget.report_html
        assert "a&amp;amp;b/elevated" in self.widget.report_html
