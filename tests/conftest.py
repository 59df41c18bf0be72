import importlib
import os
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

os.environ.setdefault("ISCHEMIA_CACHE", str(ROOT / ".lead_cache"))

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

APPLICATION = "orangecontrib.ischemia.widgets.headless.application"


def pytest_collectstart(collector):
    """Start Qt before a test module imports a widget, and with it the user's remembered settings."""
    if isinstance(collector, pytest.Module) and ROOT / "tests" / "library" not in collector.path.parents:
        importlib.import_module(APPLICATION).start_headless_application()


@pytest.fixture(scope="session", autouse=True)
def library_tests_start_no_qt():
    is_library_only = APPLICATION not in sys.modules
    yield
    if is_library_only and (qt := sys.modules.get("AnyQt.QtCore")):
        assert qt.QCoreApplication.instance() is None


@pytest.fixture(autouse=True)
def no_recent_files():
    """Orange's File starts with the file that any File opened last, and so would with another test's."""
    if module := sys.modules.get("Orange.widgets.data.owfile"):
        module.OWFile.recent_paths = list(module.OWFile.DefaultRecentPaths)


@pytest.fixture
def disk_full_at():
    """A context in which no file can grow past ``max_bytes``."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limit_file_size(max_bytes):
        previous_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, previous_limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, previous_limits)

    return limit_file_size


@pytest.fixture(scope="session")
def real_data():
    """The directory of public ECG and UCI data, which is not part of the project."""
    directory = Path(os.environ.get("ISCHEMIA_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("the real data is not here")
    return directory


@pytest.fixture(scope="session")
def write_ecg():
    """Writes a WFDB record of straight-sided beats, whose every measure is known.

    The QRS lasts 100 ms, with Q -150, R 1200 and S -400 µV. The ST segment is level at ``st``, and the T wave
    peaks 400 µV above it. Each lead is this beat times its gain.
    """
    import numpy as np

    wfdb = pytest.importorskip("wfdb")

    def write_record(path, leads=None, rate=500, st=100, seconds=6, unit="mV", noise=0, seed=0):
        leads = leads or {"I": 1, "II": 0.5, "V1": -1}
        breakpoints = {100: 0, 140: 120, 180: 0, 260: 0, 275: -150, 305: 1200, 335: -400, 360: st, 460: st}
        breakpoints |= {560: st + 400, 640: 0}
        times = np.arange(round(seconds * rate)) / rate
        beat = np.interp(times * 1000 % 800, list(breakpoints), list(breakpoints.values()))
        disturbance = np.random.default_rng(seed).normal(size=(len(times), len(leads)))
        disturbance += (20 * np.sin(2 * np.pi * 0.2 * times) + 2 * np.sin(2 * np.pi * 50 * times))[:, None]
        microvolts = np.outer(beat, list(leads.values())) + noise * disturbance
        path.parent.mkdir(parents=True, exist_ok=True)
        lead_count = len(leads)
        gain = {"mV": 1000, "uV": 1}[unit]
        wfdb.wrsamp(
            path.name,
            rate,
            [unit] * lead_count,
            list(leads),
            d_signal=microvolts.round().astype(int),
            fmt=["16"] * lead_count,
            adc_gain=[gain] * lead_count,
            baseline=[0] * lead_count,
            write_dir=str(path.parent),
        )
        return path

    return write_record


@pytest.fixture(scope="session")
def twelve_lead_table(write_ecg, tmp_path_factory):
    """The table of three 12-lead records, which differ in the gain of their chest leads."""
    from orangecontrib.ischemia import read_ecg

    directory = tmp_path_factory.mktemp("twelve_leads")
    for index, gain in enumerate((1, 1.2, 2)):
        chest_gains = {f"V{number}": gain for number in range(1, 7)}
        write_ecg(directory / f"record{index}", {"I": 0.8, "II": 1} | chest_gains)
    with warnings.catch_warnings(action="ignore"):
        return read_ecg(directory, n_jobs=1)


@pytest.fixture
def interpretation_directory(write_ecg, tmp_path):
    """Four 12-lead records: one with a level ST segment, one with ST elevation, one reversed, one damaged."""
    directory = tmp_path / "ecgs"
    gains = {"I": 0.8, "II": 1, **{f"V{number}": 1 for number in range(1, 7)}}
    write_ecg(directory / "level", gains, st=0)
    write_ecg(directory / "elevated", gains, st=400)
    write_ecg(directory / "reversed", gains | {"I": -0.8, "II": 0.2}, st=0)
    (directory / "damaged.hea").write_text("damaged")
    return directory
