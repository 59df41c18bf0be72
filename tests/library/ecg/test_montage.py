import numpy as np

from orangecontrib.ischemia.ecg.montage import Montage


def compute_leads(channels):
    montage = Montage(list(channels))
    return dict(zip(montage.leads, montage.compute_leads(np.array(list(channels.values()))), strict=True))


def test_unreferenced_electrodes_give_the_standard_leads_without_their_common_mode():
    right_arm, left_arm, left_leg, chest, common_mode = np.random.default_rng(0).normal(size=(5, 100))
    potentials = {"V1": chest, "RA": right_arm, "LA": left_arm, "LL": left_leg}
    leads = compute_leads({name: potential + 1000 * common_mode for name, potential in potentials.items()})
    assert list(leads) == ["I", "II", "III", "aVR", "aVL", "aVF", "V1", "RA", "LA", "LL"]
    expected = {
        "I": left_arm - right_arm,
        "III": left_leg - left_arm,
        "aVF": left_leg - (right_arm + left_arm) / 2,
        "V1": chest - (right_arm + left_arm + left_leg) / 3,
    }
    for lead, signal in expected.items():
        np.testing.assert_allclose(leads[lead], signal, atol=1e-9)


def test_constant_electrode_is_the_reference_at_0_and_disconnected_at_the_rail():
    signal = np.arange(10.0)
    np.testing.assert_allclose(compute_leads({"RA": 0 * signal, "LA": signal, "LL": 2 * signal})["I"], signal)
    assert np.isnan(compute_leads({"RA": np.full(10, 262_143.0), "LA": signal, "LL": 2 * signal})["I"]).all()


def test_limb_leads_are_not_derived_from_a_flat_lead():
    signal = np.r_[np.nan, np.arange(9.0)]
    leads = compute_leads({"I": 0 * signal, "II": signal})
    assert np.isnan([leads[name] for name in ("III", "aVR", "aVL", "aVF")]).all()
