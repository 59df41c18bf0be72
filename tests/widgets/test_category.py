"""What must hold for every widget that the canvas finds in the Ischemia category."""

import ast
import multiprocessing
import pkgutil
import re
import subprocess
import sys
import threading
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from AnyQt.QtGui import QImage
from AnyQt.QtSvg import QSvgRenderer
from AnyQt.QtWidgets import QDialog, QScrollArea
from Orange.base import Learner
from Orange.canvas.config import Config
from Orange.classification import KNNLearner
from Orange.data import ContinuousVariable, Domain, Table
from Orange.evaluation import TestOnTrainingData as OnTrainingData
from Orange.preprocess.score import ANOVA, Scorer
from Orange.widgets.tests import base
from Orange.widgets.widget import AttributeList
from orangecanvas.help.manager import get_help_provider_for_distribution
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme.readwrite import literal_dumps
from orangecanvas.utils import name_lookup

from orangecontrib.ischemia import simulate, widgets
from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.widgets.channels import PhysicalElectrodeList
from orangecontrib.ischemia.widgets.headless.application import is_busy, show_offscreen
from orangecontrib.ischemia.widgets.headless.exports import write_figure
from orangecontrib.ischemia.widgets.threads import TaskRunner

WIDGET_DIRECTORY = Path(widgets.__file__).parent
DISTRIBUTION = distribution("Orange3-Ischemia")
REGISTRY = WidgetRegistry()
Config.widget_discovery(REGISTRY).run(DISTRIBUTION.entry_points.select(group="orange.widgets"))
DESCRIPTIONS = REGISTRY.widgets("Ischemia")
DATA_WIDGET_DESCRIPTIONS = [
    description
    for description in DESCRIPTIONS
    if any(channel.name == "Data" for channel in description.inputs)
]

for_every_widget = pytest.mark.parametrize(
    "description", DESCRIPTIONS, ids=lambda description: description.id.rpartition(".")[2]
)
for_every_data_widget = pytest.mark.parametrize(
    "description", DATA_WIDGET_DESCRIPTIONS, ids=lambda description: description.id.rpartition(".")[2]
)


@cache
def get_small_study():
    """Return sixty simulated rows, healthy or in one of two zones, at five electrodes."""
    full = bundled_study()
    rows = np.concatenate([np.flatnonzero(value == full.Y)[:20] for value in (0, 7, 10)])
    return full[rows].transform(Domain(full.domain.attributes[4:9], full.domain.class_var, full.domain.metas))


def make_table_from_arrays(X, Y):
    return Table.from_numpy(get_small_study().domain, X, Y, get_small_study().metas)


def make_table_from_columns(features, target=None):
    return get_small_study().transform(Domain(features, target))


DEGENERATE_TABLES = {
    "empty": lambda: get_small_study()[:0],
    "one row": lambda: get_small_study()[:1],
    "one class": lambda: get_small_study()[20:40],
    "all values missing": lambda: make_table_from_arrays(get_small_study().X * np.nan, get_small_study().Y),
    "all classes missing": lambda: make_table_from_arrays(get_small_study().X, get_small_study().Y * np.nan),
    "sparse": lambda: get_small_study().to_sparse(),
    "regression": lambda: make_table_from_columns(
        get_small_study().domain.attributes[1:], get_small_study().domain.attributes[0]
    ),
    "no target": lambda: make_table_from_columns(get_small_study().domain.attributes),
    "no features": lambda: make_table_from_columns([], get_small_study().domain.class_var),
}

# An error must name the cause, unless the widget needs more than even the valid table has.
ERROR_PATTERNS = {
    "empty": "no rows?|empty",
    "one row": "too few rows|same target value|two classes|one class|single target|no row has",
    "one class": "two classes|same target value|one class|single target|no row is",
    "all values missing": "no feature has|empty|missing",
    "all classes missing": "no row (has|is)|single target",
    "sparse": "$^",
    "regression": "categorical|must be a study",
    "no target": "target|categorical class|must be a study",
    "no features": "no features|no electrode|must be a study",
}
WIDGETS_WITHOUT_TASK = {
    "Guideline",
    "17-Segment Zone Viewer",
    "Electrode Map",
    "ECG Records",
    "Interpret ECG",
    "Lead Reconstruction",
}  # given only a table


def get_running_workers():
    threads = [thread for thread in threading.enumerate() if not thread.daemon]
    return {*threads, *multiprocessing.active_children()}


class WidgetDriver:
    """Sends signals to a widget as the canvas would. pytest-qt fails the test if a slot raises."""

    def __init__(self, description, qtbot):
        self.initial_workers = get_running_workers()
        self.harness = base.WidgetTest()
        self.qtbot = qtbot
        self.widget = self.harness.create_widget(name_lookup(description.qualified_name))
        show_offscreen(self.widget)

    def send_data(self, data):
        """Send ``data``, with a learner and a scorer where the widget takes several."""
        signals = [("Data", data, ())] if data is not None else []
        for channel in self.widget.get_signals("inputs"):
            for channel_type, value in ((Learner, KNNLearner()), (Scorer, ANOVA())):
                if channel.type is channel_type and not channel.single:
                    value.name = "A name that is as long as some users will type it, and longer"
                    signals.append((channel.name, value, (0,)))
        self.send(signals)

    def send(self, signals):
        for name, value, index in signals:
            self.harness._send_signal(self.widget, name, value, *index)
        self.widget.handleNewSignals()

    def wait_until_idle(self):
        self.qtbot.waitUntil(lambda: not is_busy(self.widget), timeout=120_000)

    def get_outputs(self):
        names = [channel.name for channel in self.widget.get_signals("outputs")]
        return {name: self.harness.get_output(name, self.widget) for name in names}

    def get_output_sizes(self):
        """Return the outputs that are not None, with the lengths of the tables and lists."""
        return {
            name: len(value) if isinstance(value, (Table, list)) else None
            for name, value in self.get_outputs().items()
            if value is not None
        }

    def get_errors(self):
        return [str(message) for message in self.widget.Error.active]

    def get_report(self):
        self.widget._get_designated_report_view = lambda: self.widget
        self.widget.report_html = ""
        self.widget.send_report()
        return self.widget.report_html


@pytest.fixture
def driver(description, qtbot):
    base.WidgetTest.setUpClass()
    driver = WidgetDriver(description, qtbot)
    yield driver
    driver.harness.tearDown()
    base.WidgetTest.tearDownClass()


def test_no_widget_is_lost_to_an_import_error():
    modules = [
        module.name for module in pkgutil.iter_modules(widgets.__path__) if module.name.startswith("ow")
    ]
    assert sorted(description.id.rpartition(".")[2] for description in DESCRIPTIONS) == sorted(modules)


def test_the_category_leaves_heavy_libraries_until_work_starts():
    script = "; ".join(
        ["import sys", *(f"import {description.id}" for description in DESCRIPTIONS), "print(*sys.modules)"]
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "skfem", "wfdb", "dask", "distributed"} & set(loaded.split())


@for_every_widget
def test_icon_and_help(description):
    assert QSvgRenderer(str(WIDGET_DIRECTORY / description.icon)).isValid()
    assert description.icon.endswith("-symbolic.svg")  # which the canvas inverts in a dark theme
    page = Path(get_help_provider_for_distribution(DISTRIBUTION).search(description).toLocalFile())
    root = ElementTree.parse(page).getroot()
    assert root.findtext(".//{*}h1") == description.name
    assert root.find(".//{*}link").get("href") == "help.css"
    images = [page.parent / image.get("src") for image in root.iterfind(".//{*}img")]
    assert images and not any(QImage(str(image_path)).isNull() for image_path in images)
    links = [link.get("href", "").partition("#")[0] for link in root.iterfind(".//{*}a")]
    assert all((page.parent / link).exists() for link in links if ":" not in link)


@for_every_widget
def test_report_picture_settings_and_size(driver, description, tmp_path, write_ecg, twelve_lead_table):
    widget = driver.widget
    if "Evaluation Results" in [channel.name for channel in description.inputs]:
        driver.send(
            [("Evaluation Results", OnTrainingData(store_data=True)(get_small_study(), [KNNLearner()]), ())]
        )
    elif description.name == "ECG Records":
        widget.open_recordings(write_ecg(tmp_path / "ecgs" / "record").parent)
    elif description.name == "Interpret ECG":
        widget.open_example()
    elif description.name == "Electrode Map":
        driver.send(
            [
                ("Data", get_small_study(), ()),
                ("Features", AttributeList(get_small_study().domain.attributes[:2]), ()),
            ]
        )
    elif description.name == "Lead Reconstruction":
        electrodes = PhysicalElectrodeList(map(ContinuousVariable, ["RA", "V2"]))
        driver.send([("Data", twelve_lead_table, ()), ("Electrodes", electrodes, ())])
    elif description.name == "Guideline":
        driver.send_data(None)
    elif description.name == "Compare Layouts":
        driver.send_data(simulate(1, patients=6, layout=dict(list(HUNDRED_SITES.items())[:12])))
    else:
        driver.send_data(get_small_study() if description in DATA_WIDGET_DESCRIPTIONS else None)
    driver.wait_until_idle()
    report = driver.get_report()
    assert not driver.get_errors()
    assert report
    assert driver.get_output_sizes()
    if "<img" in report:
        assert all(
            path.stat().st_size
            for path in write_figure(widget, lambda suffix: tmp_path / f"plot{suffix}").values()
        )

    settings = widget.settingsHandler.pack_data(widget)
    assert settings["__version__"] >= 1
    assert ast.literal_eval(literal_dumps(settings, relaxed_types=False)) == settings

    # A 1366 x 768 screen, less the title bar and the task bar.
    size = widget.sizeHint().expandedTo(widget.minimumSizeHint())
    assert size.width() <= 1366 and size.height() <= 670
    driver.qtbot.wait(20)
    for area in widget.findChildren(QScrollArea):
        assert area.widget().width() <= area.viewport().width(), "the controls are cut off"


@for_every_data_widget
def test_degenerate_and_removed_data_leave_no_stale_output(driver):
    driver.send_data(None)
    driver.wait_until_idle()
    without_data = driver.get_output_sizes()
    driver.send([("Data", get_small_study(), ())])
    driver.wait_until_idle()
    baseline_errors = driver.get_errors()
    for name, make_table in DEGENERATE_TABLES.items():
        before = {key: value for key, value in driver.get_outputs().items() if key not in without_data}
        driver.send([("Data", make_table(), ())])
        driver.wait_until_idle()
        driver.get_report()
        stale = [
            key for key, value in before.items() if value is not None and driver.get_outputs()[key] is value
        ]
        assert not stale, name
        assert all(
            text in baseline_errors or re.search(ERROR_PATTERNS[name], text, re.I)
            for text in driver.get_errors()
        ), name
    driver.send([("Data", get_small_study(), ())])
    driver.send([("Data", None, ())])  # In mid-run.
    driver.wait_until_idle()
    driver.qtbot.wait(50)
    assert driver.get_output_sizes() == without_data
    assert not driver.widget.Error.active


@for_every_widget
def test_deletion_in_mid_run_leaves_nothing_running(driver, description):
    driver.send_data(bundled_study() if description in DATA_WIDGET_DESCRIPTIONS else None)
    if description.name == "Torso Simulator":  # It starts when it is made, and may be done by now.
        driver.widget.commit.now()
    owners = [driver.widget, *driver.widget.findChildren(TaskRunner)]
    tasks = [owner.task for owner in owners if getattr(owner, "task", None)]
    assert description.name in WIDGETS_WITHOUT_TASK or (
        tasks and is_busy(driver.widget) and get_running_workers() - driver.initial_workers
    )
    driver.widget.onDeleteWidget()
    assert all(task.is_interruption_requested() for task in tasks)
    driver.qtbot.waitUntil(lambda: get_running_workers() <= driver.initial_workers, timeout=30_000)


@for_every_widget
def test_no_setting_hides_a_method_of_qt(description):
    settings = name_lookup(description.qualified_name).settingsHandler.provider.settings
    assert [name for name in settings if hasattr(QDialog, name)] == []
