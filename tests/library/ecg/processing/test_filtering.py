import numpy as np
import pytest
import scipy.signal

from orangecontrib.ischemia.ecg.processing.filtering import apply_bandpass, remove_mains_interference


@pytest.mark.parametrize("frequency", [49.8, 50, 50.03, 60, 60.1, 150])
def test_mains_interference_is_removed_without_distorting_the_beat(synthesize_lead, frequency):
    clean = synthesize_lead()[np.newaxis]
    interference = 100 * np.sin(2 * np.pi * frequency * np.arange(5000) / 500 + 0.3)
    error = remove_mains_interference(clean + interference, 500) - clean
    assert np.abs(error[:, 250:-250]).max() < 20


def test_signal_without_mains_interference_is_unchanged(synthesize_lead):
    clean = synthesize_lead()[np.newaxis]
    assert np.abs(remove_mains_interference(clean, 500) - clean).max() < 2


def test_bandpass_matches_scipy_away_from_the_ends():
    signals = np.random.default_rng(0).normal(size=(2, 2003))
    sections = scipy.signal.butter(2, (6, 25), "bandpass", fs=500, output="sos")
    expected = scipy.signal.sosfiltfilt(sections, signals)
    np.testing.assert_allclose(
        apply_bandpass(signals, (6, 25))[:, 500:-500], expected[:, 500:-500], atol=1e-4
    )
