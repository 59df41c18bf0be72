import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from orangecontrib.ischemia.ecg.processing.sampling import compute_nan_median, extract_epochs


@pytest.mark.filterwarnings("ignore:All-NaN slice")
@given(arrays(float, array_shapes(), elements=st.floats(-9, 9) | st.just(np.nan)))
def test_nan_median_matches_numpy(values):
    np.testing.assert_allclose(compute_nan_median(values), np.nanmedian(values, axis=-1))


def test_epochs_are_padded_beyond_both_ends():
    epochs = extract_epochs(np.array([[1, 2, 3, 4]]), np.array([-1, 2]), 3, fill_value=0)
    assert epochs.tolist() == [[[0, 1, 2], [3, 4, 0]]]
