from zipfile import ZipFile

import numpy as np
import pytest

from orangecontrib.ischemia import read_recording

NORMAL_BEAT = {
    -160: 0,
    -120: 120,
    -80: 0,
    0: 0,
    15: -150,
    45: 1200,
    75: -400,
    100: 100,
    200: 100,
    300: 500,
    380: 0,
}


@pytest.fixture(scope="session")
def synthesize_lead():
    """Returns a function that sums piecewise linear beats, given as {ms after the QRS onset: microvolts}."""

    def synthesize(onsets_ms=range(300, 10_000, 800), beat=NORMAL_BEAT, seconds=10, rate=500):
        times_ms = np.arange(round(seconds * rate)) * 1000 / rate
        return sum(np.interp(times_ms - onset, list(beat), list(beat.values())) for onset in onsets_ms)

    return synthesize


@pytest.fixture
def read_ptbxl(real_data, tmp_path):
    """Returns a function that reads one PTB-XL record as a Strip."""
    pytest.importorskip("wfdb")

    def read(ecg_id, rate=500):
        stem = f"records{rate}/{ecg_id // 1000 * 1000:05d}/{ecg_id:05d}_{'hr' if rate == 500 else 'lr'}"
        with ZipFile(real_data / "ptbxl" / f"records{rate}.zip") as archive:
            archive.extractall(tmp_path, [f"{stem}.hea", f"{stem}.dat"])
        return read_recording(tmp_path / stem).read_strip()

    return read
