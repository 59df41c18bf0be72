import tempfile
import threading
from pathlib import Path
from unittest.mock import patch

import numpy as np
from Orange.classification import MajorityLearner
from Orange.data import Domain
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.ischemia import simulate
from orangecontrib.ischemia.simulation import simulator
from orangecontrib.ischemia.widgets.owtorsosimulator import FROM_FILE, TWELVE_LEAD, OWTorsoSimulator


class TestTorsoSimulator(WidgetTest):
    def start_widget(self, **settings):
        self.widget = self.create_widget(OWTorsoSimulator, stored_settings={"per_zone": 1, **settings})
        return self.wait_for_output()

    def wait_for_output(self, name="Diagnosis"):
        self.process_events(lambda: self.widget.task is self.widget.preview.task is None, timeout=60_000)
        return self.get_output(name)

    def test_every_setting_reaches_the_simulator(self):
        settings = {"patients": 2, "per_zone": 2, "noise": 3, "misplacement": 0}
        study = self.start_widget(**settings, transmural=False, smallest=25, largest=20, auto_commit=False)
        expected = simulate(
            **settings, lesion_types=["subendocardial", "subepicardial"], lesion_sizes=(20, 25)
        )
        np.testing.assert_array_equal(study.X, expected.X)
        assert (len(self.wait_for_output("Ischemia")), len(self.wait_for_output("Zone"))) == (136, 68)
        assert self.widget.size_label.text().startswith("136 beats")
        self.widget.send_report()
        assert "20 to 25 mm" in self.widget.report_html

    def test_changes_apply_and_bad_ones_clear_the_output(self):
        first = self.start_widget(subendocardial=False, subepicardial=False, layout_index=TWELVE_LEAD)
        assert len(first.domain.attributes) == 12
        self.widget.controls.seed.setValue(5)
        assert (self.wait_for_output().X != first.X).any()
        self.widget.controls.transmural.click()
        assert self.wait_for_output() is None
        assert "lesion_types" in str(self.widget.Error.unusable)

    def test_the_preview_follows_its_controls_and_leaves_the_output(self):
        study = self.start_widget()
        assert self.widget.plot.content.values["V3"] > 100
        self.widget.controls.preview_zone.setCurrentIndex(9)
        self.widget.controls.preview_zone.activated.emit(9)
        assert self.wait_for_output() is study
        assert self.widget.plot.content.values["V3"] < -30
        assert "10 mid inferior" in self.widget.plot.content.title

    def test_positions_are_kept_in_the_settings(self):
        assert self.start_widget(layout_index=FROM_FILE) is None
        assert "angle" in str(self.widget.Error.unusable)
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "vest.csv")
            path.write_text("name,angle,height\napex,36,-3\nback,140,8\n")
            self.widget.load_positions(path)
            study = self.wait_for_output()
            path.write_text("name,angle\nA,1\n")
            self.widget.load_positions(path)
        assert "height" in str(self.widget.Error.bad_file)
        assert [var.name for var in study.domain.attributes] == ["apex", "back"]
        np.testing.assert_array_equal(
            self.start_widget(**self.widget.settingsHandler.pack_data(self.widget)).X, study.X
        )

    def test_stop_ends_the_work_and_leaves_nothing_stale(self):
        self.start_widget()
        running, ended = threading.Event(), threading.Event()

        def simulate_indefinitely(progress, **_):
            try:
                while not ended.wait(0.01):
                    running.set()
                    progress(0.5)
            finally:
                ended.set()

        with patch.object(simulator, "simulate", simulate_indefinitely):
            self.widget.commit.now()
            assert running.wait(10)
            self.widget.stop_button.click()
            assert ended.wait(10)
        assert self.wait_for_output() is None
        assert self.widget.Information.stopped.is_shown()
        self.widget.stop_button.click()
        assert len(self.wait_for_output()) == 34

    def test_test_and_score_keeps_patients_together_after_the_layout_changes(self):
        def splits_patients(data):
            self.send_signal("Data", data, widget=scorer)
            results = self.get_output("Evaluation Results", widget=scorer, wait=20_000)
            patients = results.data.get_column("PATIENT")[results.row_indices]
            return sum(len(set(patients[fold])) for fold in results.folds) > 2

        hundred, twelve = simulate(1, patients=2), simulate(1, patients=2, layout="12-lead")
        scorer = self.create_widget(OWTestAndScore)
        self.send_signal("Learner", MajorityLearner(), 0, widget=scorer)
        assert splits_patients(hundred)
        scorer.controls.resampling.buttons[OWTestAndScore.FeatureFold].click()
        assert not splits_patients(hundred)
        assert not splits_patients(twelve)
        assert scorer.fold_feature.name == "FOLD"
        labels = twelve.domain.class_vars, twelve.domain.metas
        # What the help warns of: an empty input resets the choice.
        self.send_signal("Data", None, widget=scorer)
        assert splits_patients(twelve.transform(Domain(twelve.domain.attributes[:3], *labels)))
