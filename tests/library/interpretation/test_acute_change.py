import numpy as np
import pandas as pd
import pytest
from scipy import stats

from orangecontrib.ischemia.ecg.electrode_subset import ELECTRODES
from orangecontrib.ischemia.interpretation.acute_change import assess_changes
from orangecontrib.ischemia.interpretation.resting_variation import load_resting_variation

# Textbook patterns of ST change, in microvolts at RA, LA, LL and V1 to V6.
PATTERNS = {
    "LAD": [0, 40, -40, 150, 400, 450, 300, 100, 0],
    "RCA": [-40, -130, 170, -30, -150, -120, -60, -20, 0],
    "LCX": [-50, 20, 30, -130, -220, -180, -50, 80, 130],
}


def make_changes(rows):
    return pd.DataFrame(rows, columns=ELECTRODES, dtype=float)


@pytest.mark.parametrize(("artery", "segment"), [("LAD", 13), ("RCA", 10), ("LCX", 11)])
def test_a_textbook_occlusion_is_detected_and_located(artery, segment):
    assessment = assess_changes(make_changes([PATTERNS[artery]]))
    assert assessment.has_changed[0]
    assert assessment.artery_probabilities.loc[0].idxmax() == artery
    assert assessment.artery_probabilities.loc[0].sum() == pytest.approx(1)
    assert assessment.segment_probabilities.loc[0, segment] > 0.5


def test_a_shift_of_the_reference_alone_is_no_change():
    assessment = assess_changes(make_changes([[500] * 9]))
    assert assessment.p_values[0] == pytest.approx(1)
    assert assessment.artery_probabilities.loc[0].max() < 0.8


@pytest.mark.parametrize("electrodes", [ELECTRODES, ("LA", "V2"), ("RA", "LL", "V5")])
def test_one_in_twenty_draws_of_resting_variation_is_called_changed(electrodes):
    variation = load_resting_variation()
    distribution = stats.multivariate_t(
        shape=variation.scatter[1:, 1:], df=variation.degrees_of_freedom, seed=0
    )
    changes = make_changes(np.pad(distribution.rvs(20_000), [(0, 0), (1, 0)]))
    assert assess_changes(changes[list(electrodes)]).has_changed.mean() == pytest.approx(0.05, abs=0.006)


def test_each_row_uses_the_electrodes_that_it_has():
    changes = make_changes([PATTERNS["LAD"]] * 3)
    changes.loc[1, "V3"] = np.nan
    changes.iloc[2, 2:] = np.nan
    assessment = assess_changes(changes)
    assert assessment.artery_probabilities.LAD[:2].min() > 0.9
    assert assessment.artery_probabilities.loc[2].isna().all() and assessment.p_values.notna().all()
