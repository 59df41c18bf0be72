import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia.ecg.electrode_subset import to_electrode_potentials
from orangecontrib.ischemia.interpretation import network
from orangecontrib.ischemia.interpretation.pretrained import WEIGHTS_PATH, load_pretrained_model

LEADS = ["I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"]


def predict_beat(potentials):
    return load_pretrained_model().predict(potentials[np.newaxis]).iloc[0]


def make_twelve_leads(potentials):
    ra, la, ll = potentials[:3]
    limb_leads = [la - ra, ll - ra, ll - la, ra - (la + ll) / 2, la - (ra + ll) / 2, ll - (ra + la) / 2]
    return np.vstack([limb_leads, potentials[3:] - (ra + la + ll) / 3])


def test_the_weights_are_plain_arrays_of_under_10_mb():
    assert WEIGHTS_PATH.stat().st_size < 10e6
    with np.load(WEIGHTS_PATH, allow_pickle=False) as arrays:
        assert all(array.dtype.kind in "fi" for array in arrays.values())


def test_a_normal_beat_is_normal_and_q_waves_make_it_an_infarction_of_their_wall():
    beat = load_pretrained_model().normal_beat
    assert predict_beat(beat).normal > 0.8
    qrs = slice(150, 195)
    anterior = beat.copy()
    anterior[3:7, qrs] = -1200 * np.hanning(45)  # QS complexes in V1 to V4
    probabilities = predict_beat(anterior)
    assert probabilities["anterior infarction"] > 0.7 and probabilities["inferior infarction"] < 0.2
    inferior = beat.copy()
    inferior[:3, 150:175] += np.outer([1, 1, -2], 200 * np.hanning(25))  # Q waves in II, III and aVF
    probabilities = predict_beat(inferior)
    assert probabilities["inferior infarction"] > 0.7 and probabilities["anterior infarction"] < 0.2


@given(st.lists(st.booleans(), min_size=9, max_size=9), st.integers(0, 2**32))
def test_probabilities_do_not_depend_on_the_reference(is_present, seed):
    beat = np.where(np.array(is_present)[:, np.newaxis], load_pretrained_model().normal_beat, np.nan)
    reference = np.random.default_rng(seed).normal(0, 300, beat.shape[1])
    probabilities = predict_beat(beat)
    assert probabilities.isna().all() if sum(is_present) < 2 else probabilities.between(0, 1).all()
    assert not probabilities["lateral infarction"] > probabilities["infarction"]
    np.testing.assert_allclose(predict_beat(beat + reference), probabilities, atol=1e-4)


def test_a_lead_is_recorded_only_with_all_of_its_electrodes():
    is_present = np.isin(network.ELECTRODES, ["LA", "LL", "V2"])[np.newaxis]
    beats = np.zeros((1, 9, len(network.GRID_TIMES_MS)))
    _, is_recorded = network.encode_leads(beats, is_present, network.INPUT_TIMES_MS[np.newaxis])
    assert is_recorded.sum() == 3  # the three differences, and no lead against Wilson's terminal


def test_potentials_follow_from_any_two_limb_leads():
    beat = load_pretrained_model().normal_beat
    leads = make_twelve_leads(beat)
    leads[[0, 3]] = np.nan
    np.testing.assert_allclose(to_electrode_potentials(leads, LEADS), beat - beat[:3].mean(axis=0), atol=0.01)


def test_a_single_limb_lead_gives_two_electrodes():
    potentials = to_electrode_potentials(np.array([[5.0, 7.0]]), ["I"])
    assert (potentials[1] - potentials[0]).tolist() == [5, 7] and np.isnan(potentials[2:]).all()
