import numpy as np
import pytest
import scipy.stats

from orangecontrib.ischemia.ecg.processing.averaging import compute_median_beat


@pytest.mark.parametrize("beat_count", [1, 2, 3, 4, 7, 12])
def test_median_beat_is_the_trimmed_mean_of_the_recorded_values(beat_count):
    generator = np.random.default_rng(beat_count)
    beats = generator.normal(size=(1, beat_count, 40))
    beats[generator.random(beats.shape) < 0.2] = np.nan
    columns = [column[~np.isnan(column)] for column in beats[0].T]
    expected = [scipy.stats.trim_mean(column, 0.25) if len(column) else np.nan for column in columns]
    np.testing.assert_allclose(compute_median_beat(beats)[0], expected)
