import threading

import pytest
from AnyQt.QtWidgets import QGraphicsSimpleTextItem
from Orange.data import ContinuousVariable
from Orange.widgets.tests import base

from orangecontrib.ischemia import reconstruct_leads
from orangecontrib.ischemia.experiments.electrodes import reconstruction
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.widgets.channels import ElectrodeList, PhysicalElectrodeList
from orangecontrib.ischemia.widgets.headless.application import is_busy
from orangecontrib.ischemia.widgets.owleadreconstruction import OWLeadReconstruction


class Driver:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.harness = base.WidgetTest()
        self.widget = self.harness.create_widget(OWLeadReconstruction)

    def send(self, channel, value):
        self.harness.send_signal(channel, value, widget=self.widget)
        self.qtbot.waitUntil(lambda: not is_busy(self.widget), timeout=60_000)

    def send_electrodes(self, *names):
        self.send("Electrodes", PhysicalElectrodeList(map(ContinuousVariable, names)))

    def get_output(self):
        return self.harness.get_output("Lead Errors", self.widget)

    def get_plot_text(self):
        items = self.widget.plot.scene().items()
        return " ".join(item.text() for item in items if isinstance(item, QGraphicsSimpleTextItem))


@pytest.fixture
def driver(qtbot):
    base.WidgetTest.setUpClass()
    driver = Driver(qtbot)
    yield driver
    driver.harness.tearDown()
    base.WidgetTest.tearDownClass()


def test_the_output_equals_the_librarys_errors_and_the_median_row_is_drawn(driver, twelve_lead_table):
    driver.send("Data", twelve_lead_table)
    driver.send_electrodes("RA", "LL")
    expected = reconstruct_leads(twelve_lead_table, ["RA", "LL"], n_jobs=1).errors
    assert pytest.approx(expected.to_numpy()) == driver.get_output().X
    assert "rank 2 of 3" in driver.get_plot_text()
    assert driver.get_plot_text().count("Recorded directly") == 1
    driver.send("Data", None)
    assert driver.get_output() is None
    assert not driver.get_plot_text()


def test_new_electrodes_keep_the_selection_and_reuse_beats_loaded_in_a_thread(
    driver, twelve_lead_table, monkeypatch
):
    loading_threads = []
    load_beats = reconstruction.load_required_beats

    def record_thread(data, progress):
        loading_threads.append(threading.current_thread())
        return load_beats(data, 1, progress)

    monkeypatch.setattr(reconstruction, "load_required_beats", record_thread)
    driver.send("Data", twelve_lead_table)
    driver.send_electrodes("RA", "LL")
    driver.widget.row_view.setCurrentIndex(driver.widget.row_model.index(2))
    assert driver.widget.selected_label.startswith("record2")
    driver.send_electrodes("RA", "LA")
    assert "record2" in driver.get_plot_text()
    assert "From RA, LA;" in driver.get_plot_text()
    assert len(loading_threads) == 1
    assert loading_threads[0] is not threading.main_thread()


def test_a_simulated_study_gives_an_error_and_clears_the_output(driver, twelve_lead_table):
    driver.send_electrodes("RA", "LL")
    driver.send("Data", twelve_lead_table)
    driver.send("Data", bundled_study())
    assert "no beats" in str(driver.widget.Error.failed)
    assert driver.get_output() is None


def test_features_are_rejected_as_electrodes(driver, twelve_lead_table):
    driver.send("Data", twelve_lead_table)
    driver.send("Electrodes", ElectrodeList(twelve_lead_table.domain.attributes[:2]))
    assert driver.widget.Error.not_physical.is_shown()
