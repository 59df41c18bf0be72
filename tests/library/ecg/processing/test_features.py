import numpy as np
import pytest

from orangecontrib.ischemia.ecg.processing.features import NO_WAVE, find_wave_peaks


@pytest.mark.parametrize(
    ("qrs", "expected"),
    [
        pytest.param([0, -100, 900, -300, 0], (1, 2, 3), id="qRs"),
        pytest.param([0, 200, -900, 0, 0], (NO_WAVE, 1, 2), id="rS"),
        pytest.param([0, -500, -900, 50, 150], (2, NO_WAVE, NO_WAVE), id="QS with ST elevation"),
        pytest.param([0, 200, -900, 260, 200], (NO_WAVE, 1, 2), id="rS with ST elevation"),
    ],
)
def test_waves_follow_the_conventional_nomenclature(qrs, expected):
    assert tuple(np.concatenate(find_wave_peaks(np.array([qrs], dtype=float)))) == expected
