import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from AnyQt.QtCore import Qt
from Orange.data import Table
from Orange.widgets.tests.base import WidgetTest
from Orange.widgets.tests.utils import simulate

from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.simulation.table import make_simulated_study
from orangecontrib.ischemia.tutorials.recipes.builder import Workflow
from orangecontrib.ischemia.widgets.headless.application import is_busy, wait_while
from orangecontrib.ischemia.widgets.headless.loading import load_workflow
from orangecontrib.ischemia.widgets.headless.running import get_outputs, run_workflow
from orangecontrib.ischemia.widgets.owstudydata import OWStudyData

ROWS = "".join(f"{i % 7},5;{i % 5};{i % 2};{[0, 7, 0, 10][i % 4]}\n" for i in range(20))


class TestOWStudyData(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWStudyData)
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def get_output_shapes(self, widget=None):
        widget = widget or self.widget
        self.wait_until_finished(widget, timeout=20000)
        tables = (self.get_output(name, widget) for name in ("Diagnosis", "Ischemia", "Zone"))
        return [table and table.X.shape for table in tables]

    def open_csv(self, content, name="study.csv"):
        (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        (self.directory / name).write_text(content)
        self.widget.open_file(self.directory / name)
        return self.get_output_shapes()

    def test_default_source_is_the_simulated_study(self):
        assert self.get_output_shapes() == [(1700, 100), (1700, 100), (850, 100)]
        assert "Simulated" in self.widget.view.toPlainText()
        assert not self.widget.Warning.active

    def test_automatic_choices_show_the_resolved_names(self):
        rows = [[f"p{i // 2}", i * 1.5, i % 7, i % 2, 3 * (i % 2)] for i in range(20)]
        with pd.ExcelWriter(self.directory / "study.xlsx") as workbook:
            pd.DataFrame({"read me": ["nothing"]}).to_excel(workbook, sheet_name="Notes", index=False)
            frame = pd.DataFrame(rows, columns=["Subject", "V1", "V2", "Ischaemia", "zone"])
            frame.to_excel(workbook, sheet_name="Beats", index=False)
        self.widget.open_file(self.directory / "study.xlsx")
        self.get_output_shapes()
        assert [combo.currentText() for combo in self.widget.combos.values()] == [
            f"Automatic ({name})" for name in ("Beats", "Ischaemia", "zone", "Subject", "none")
        ]

    def test_chosen_labels_and_unchecked_electrodes_are_applied_and_stored(self):
        assert self.open_csv("V1;V2;sick;aha\n" + ROWS) == [(20, 4), None, None]
        assert "pick the columns" in str(self.widget.Warning.notes)
        assert self.widget.combos["zone"].currentText() == "Automatic (none)"
        for setting, name in (("ischemia", "sick"), ("zone", "aha")):
            simulate.combobox_activate_item(self.widget.combos[setting], name)
            self.get_output_shapes()
        self.widget.electrode_list.item(1).setCheckState(Qt.Unchecked)
        assert self.get_output_shapes() == [(20, 1), (20, 1), (10, 1)]
        settings = self.widget.settingsHandler.pack_data(self.widget)
        assert (
            self.get_output_shapes(self.create_widget(OWStudyData, stored_settings=settings))
            == self.get_output_shapes()
        )

    def test_error_clears_the_outputs_until_its_column_is_ignored(self):
        assert self.open_csv("V1;V2;ISCHEMIA;ZONE\n" + ROWS + "1;oops;0;0\n") == [None] * 3
        assert "Row 22, column V2" in str(self.widget.Error.unreadable)
        self.widget.electrode_list.item(1).setCheckState(Qt.Unchecked)
        assert self.get_output_shapes()[0] == (21, 1)
        assert not self.widget.Error.active

    def test_input_overrides_the_source_while_connected(self):
        self.open_csv("V1;V2;ISCHEMIA;ZONE\n" + ROWS)
        self.send_signal(self.widget.Inputs.data, Table.from_file(str(self.directory / "study.csv"))[:12])
        assert self.get_output_shapes()[0] == (12, 2)
        self.send_signal(self.widget.Inputs.data, None)
        assert self.get_output_shapes()[0] == (20, 2)

    def test_relative_path_resolves_after_workflow_and_file_move(self):
        self.open_csv("V1;V2;ISCHEMIA;ZONE\n" + ROWS, "old/data/study.csv")
        self.widget.workflowEnvChanged("basedir", str(self.directory / "old"), None)
        settings = self.widget.settingsHandler.pack_data(self.widget)
        shutil.move(self.directory / "old", self.directory / "new")
        with patch.object(OWStudyData, "workflowEnv", lambda _: {"basedir": str(self.directory / "new")}):
            assert self.get_output_shapes(self.create_widget(OWStudyData, stored_settings=settings))[0] == (
                20,
                2,
            )
        widget = self.create_widget(OWStudyData, stored_settings=settings)
        assert self.get_output_shapes(widget) == [None] * 3
        assert "There is no file" in str(widget.Error.unreadable)

    def test_zones_with_no_rows_are_not_classes(self):
        self.open_csv("V1;V2;ISCHEMIA;ZONE\n" + ROWS)
        diagnosis, zone = self.get_output("Diagnosis"), self.get_output("Zone")
        assert diagnosis.domain.class_var.values == ("healthy", "7 mid anterior", "10 mid inferior")
        assert (diagnosis.Y[:4].tolist(), zone.Y[:2].tolist()) == ([0, 1, 0, 2], [0, 1])

    def test_column_names_are_escaped(self):
        self.open_csv("<b>V1</b>;V2;ISCHEMIA;ZONE\n" + ROWS)
        assert "<b>V1</b>" in self.widget.view.toPlainText()

    def test_inferred_patient_column_is_shown_and_can_be_declined(self):
        rows = "".join(f"{np.sin(row):.3f};{row // 3};{[0, 7, 0, 10][row // 3 % 4]}\n" for row in range(60))
        assert self.open_csv("V1;Proband;ZONE\n" + rows)[0] == (60, 1)
        assert self.widget.combos["patient"].currentText() == "Automatic (Proband)"
        assert "Proband is used as the patient column" in str(self.widget.Warning.notes)
        simulate.combobox_activate_item(self.widget.combos["patient"], "(None)")
        assert self.get_output_shapes()[0] == (60, 2)

    def test_version_1_settings_are_migrated(self):
        settings = {"__version__": 1, "mend": False, "subtract": False}
        widget = self.create_widget(OWStudyData, stored_settings=settings)
        self.get_output_shapes(widget)
        assert not widget.mask_bad_electrodes
        assert not widget.subtract_baseline

    def test_stop_and_reload(self):
        self.widget.stop_button.click()
        assert self.get_output_shapes() == [None] * 3 and self.widget.Information.stopped.is_shown()
        self.widget.stop_button.click()
        assert self.get_output_shapes()[0] == (1700, 100)


def test_an_empty_connection_is_not_replaced_by_the_simulated_study(tmp_path):
    workflow = Workflow("empty.ows", "", "")
    upstream = workflow.add("Orange.widgets.data.owtable.OWTable", "Nothing", (0, 0))
    study = workflow.add(f"{OWStudyData.__module__}.OWStudyData", "Study", (1, 0))
    workflow.link(upstream, "Selected Data", study, "Data")
    (tmp_path / "empty.ows").write_bytes(workflow.to_bytes())
    scheme = load_workflow(tmp_path / "empty.ows")
    with run_workflow(scheme) as runs:
        assert get_outputs(scheme, scheme.nodes[1]).get("Diagnosis") is None
        scheme.remove_link(scheme.links[0])
        wait_while(lambda: runs[1].widget.link_timer.isActive() or is_busy(runs[1].widget))
        assert len(get_outputs(scheme, scheme.nodes[1])["Diagnosis"]) == 1700


class TestBaselineAndBadElectrodes(WidgetTest):
    def test_baseline_is_subtracted_and_bad_electrodes_masked_unless_unchecked(self):
        rows = bundled_study()[::20][::-1]
        X = np.where(np.arange(100) == rows.domain.index("V2"), 77, rows.X)
        study = make_simulated_study(
            X, rows.domain.attributes, rows.Y, 0 * rows.Y, 0 * rows.Y, baseline_count=2
        )
        widget = self.create_widget(OWStudyData)
        self.send_signal("Data", study, widget=widget)
        changes = self.get_output("Diagnosis", widget, wait=60_000)
        np.testing.assert_allclose(changes.X[:, 0], X[:-2, 0] - X[-2:, 0].mean())
        assert np.isnan(changes.get_column("V2")).all() and "V2 (stuck)" in str(widget.Warning.notes)
        widget.controls.subtract_baseline.click()
        widget.controls.mask_bad_electrodes.click()
        raw = self.get_output("Diagnosis", widget, wait=60_000)
        np.testing.assert_array_equal(raw.X, X)
        assert np.isnan(raw.Y).sum() == 2 and len(self.get_output("Ischemia", widget)) == len(changes)
        widget.onDeleteWidget()
