import shutil

import numpy as np
import pytest

from orangecontrib.ischemia import read_recording


@pytest.fixture(scope="session")
def make_lead(write_ecg, tmp_path_factory):
    """Return a function that gives one lead of `write_ecg`, in whole microvolts at 500 Hz."""
    directory = tmp_path_factory.mktemp("leads")

    def make(seconds=4, st_level=100):
        path = write_ecg(directory / "lead", {"I": 1}, st=st_level, seconds=seconds)
        return read_recording(path).microvolts[:, 0].round()

    return make


@pytest.fixture(scope="session")
def write_edf():
    """Return a function that writes {lead: microvolts} at 500 Hz, as EDF+ or BDF+ by the path's suffix."""
    edfio = pytest.importorskip("edfio")

    def write(path, leads, annotations=(), **header):
        is_bdf = path.suffix == ".bdf"
        file_class, signal_class = (edfio.Bdf, edfio.BdfSignal) if is_bdf else (edfio.Edf, edfio.EdfSignal)
        limit = 2**23 if is_bdf else 2**15
        ranges = {"physical_range": (-limit, limit - 1), "digital_range": (-limit, limit - 1)}
        signals = [
            signal_class(np.asarray(samples, float), 500, label=name, physical_dimension="uV", **ranges)
            for name, samples in leads.items()
        ]
        path.parent.mkdir(parents=True, exist_ok=True)
        events = [edfio.EdfAnnotation(*annotation) for annotation in annotations]
        file_class(signals, annotations=events, **header).write(path)
        return path

    return write


@pytest.fixture(scope="session")
def ward_template(write_ecg, tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    for name, gain, st_level in (("001", 1.0, 0), ("002", 1.1, 200), ("003", 1.2, 0), ("010", 1.3, 200)):
        write_ecg(directory / "ward" / name, {"I": gain, "II": gain / 2, "V1": -1}, st=st_level, seconds=4)
    return directory


@pytest.fixture
def directory(ward_template, tmp_path):
    """Four different WFDB records: ward/001 and 003 with a level ST segment, 002 and 010 with 200 µV."""
    return shutil.copytree(ward_template, tmp_path / "records")


@pytest.fixture(scope="session")
def clean_labels():
    """The text of a label file for `directory`."""
    return "record,patient,diagnosis\n001,a,normal\n002,a,anterior\n003,b,normal\n010,c,anterior\n"
