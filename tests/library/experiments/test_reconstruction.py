import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from orangecontrib.ischemia import InputError, read_ecg, reconstruct_leads
from orangecontrib.ischemia.anatomy.leads import STANDARD_LEADS
from orangecontrib.ischemia.ecg.median_beats import MedianBeats
from orangecontrib.ischemia.ecg.processing.delineation import FiducialPoints
from orangecontrib.ischemia.experiments.electrodes.reconstruction import fit_reconstruction
from orangecontrib.ischemia.simulation.bundled import bundled_study

CHEST_LEADS = [f"V{number}" for number in range(1, 7)]
RECORDED_LEADS = ["I", "II", *CHEST_LEADS]
FIDUCIALS = FiducialPoints(qrs_onset=150, qrs_end=200, t_peak=300, t_end=349)


def make_study(signals, patients=None, leads=RECORDED_LEADS, records=None):
    """Return a table and its beats. Without ``patients``, the table has no patient column."""
    row_count = len(signals)
    metas = {"RECORD": records or [f"record{row}" for row in range(row_count)]}
    if patients:
        metas["PATIENT"] = patients
    table = Table.from_numpy(
        Domain([ContinuousVariable("I__st60")], metas=list(map(StringVariable, metas))),
        np.random.default_rng(0).normal(size=(row_count, 1)),
        metas=np.array(list(metas.values()), object).T,
    )
    beats = MedianBeats(
        leads=list(leads),
        beats=signals,
        fiducials=[FIDUCIALS] * row_count,
        rr_intervals=np.ones(row_count),
        row_windows=np.arange(row_count),
        baseline_windows=[[]] * row_count,
    )
    return table, beats


def make_noise(row_count, lead_count=8):
    return np.random.default_rng(1).normal(0, 100, (row_count, lead_count, 500))


def test_errors_equal_the_closed_form_for_a_held_out_patient():
    # V1 is a patient's gain times lead I, so the fitted weight is the mean gain of the other patients.
    gains = np.array([1.0, 1.0, 2.0, 2.0, 6.0, 6.0])
    held_out_weights = np.array([4.0, 4.0, 3.5, 3.5, 1.5, 1.5])
    signals = make_noise(6)
    signals[:, 0, 150:200] = 700
    signals[:, 0, 200:350] = 100
    signals[:, 2, 150:350] = gains[:, None] * signals[:, 0, 150:350]
    result = fit_reconstruction(*make_study(signals, list("aabbcc")), ["RA", "LA"])
    column = STANDARD_LEADS.index("V1")
    lead_i_rms = np.sqrt((50 * 700**2 + 150 * 100**2) / 200)
    assert result.rms_errors[:, column] == pytest.approx(abs(held_out_weights - gains) * lead_i_rms)
    assert result.st_errors[:, column] == pytest.approx((held_out_weights - gains) * 100)
    assert result.coefficients.loc["V1", "LA-RA"] == pytest.approx(3)
    assert result.errors.loc["V1", "ST median"] == pytest.approx(300)
    assert result.compute_beats(4)[1][column] == pytest.approx(1.5 * signals[4, 0])
    assert result.recorded_leads == ["I"]


def test_four_electrodes_reconstruct_a_dipole_exactly_and_three_do_not():
    signals = np.random.default_rng(2).normal(size=(8, 3)) @ make_noise(12, 3)
    study = make_study(signals)
    assert fit_reconstruction(*study, ["RA", "V2", "V4", "V6"]).rms_errors.max() < 1e-6
    assert fit_reconstruction(*study, ["RA", "V2", "V4", "V5", "V6"]).rms_errors.max() < 1e-6  # collinear
    assert fit_reconstruction(*study, ["RA", "V2", "V4"]).overall_errors.min() > 1


def test_a_chest_lead_is_exact_only_with_all_limb_electrodes():
    study = make_study(make_noise(10))
    complete = fit_reconstruction(*study, ["RA", "LA", "LL", "V2"])
    assert complete.recorded_leads == [*STANDARD_LEADS[:6], "V2"]
    assert complete.errors.loc[complete.recorded_leads].max(axis=None) < 1e-6
    assert complete.coefficients.loc["V2"].tolist() == pytest.approx([-1 / 3, -1 / 3, 1])
    assert complete.coefficients.loc["aVF"].tolist() == pytest.approx([-1 / 2, 1, 0], abs=1e-9)
    assert fit_reconstruction(*study, ["RA", "LA", "V2"]).errors.loc["V2", "RMS median"] > 10


def test_the_reference_and_the_electrode_order_do_not_affect_a_map():
    potentials = make_noise(10, 10)
    leads = ["RA", "LA", "LL", *CHEST_LEADS, "F35"]
    expected = fit_reconstruction(*make_study(potentials, leads=leads), ["F35", "V2", "RA"])
    rereferenced = make_study(potentials - potentials[:, 5:6], leads=leads)
    assert fit_reconstruction(*rereferenced, "ra, f35, V2").rms_errors == pytest.approx(expected.rms_errors)


def test_windows_of_one_recording_share_a_fold_without_a_patient_column():
    result = fit_reconstruction(*make_study(make_noise(6), records=list("xyzxyz")), ["RA", "LA"])
    assert result.folds[:3].tolist() == result.folds[3:].tolist()


def test_a_row_with_an_unusable_lead_is_excluded_with_a_note():
    signals = make_noise(5)
    signals[1, 4] = np.nan
    result = fit_reconstruction(*make_study(signals), ["RA", "LA"])
    assert result.rows.tolist() == [0, 2, 3, 4]
    assert np.isfinite(result.rms_errors).all()
    assert "1 of 5 ECGs" in result.notes[-1]


@pytest.mark.parametrize(
    ("study", "electrodes", "message"),
    [
        (make_study(make_noise(3)), ["I", "V2"], "not leads"),
        (make_study(make_noise(3)), ["V2", "v2"], "at least two"),
        (make_study(make_noise(3, 7), leads=RECORDED_LEADS[:7]), ["RA", "V2"], "lack V6"),
        (make_study(make_noise(3) * np.nan), ["RA", "V2"], "Every ECG"),
        (make_study(make_noise(1)), ["RA", "V2"], "too few"),
    ],
)
def test_invalid_input_names_the_cause(study, electrodes, message):
    with pytest.raises(InputError, match=message):
        fit_reconstruction(*study, electrodes)


def test_a_simulated_study_is_rejected_for_having_no_beats():
    with pytest.raises(InputError, match="no beats"):
        reconstruct_leads(bundled_study(), ["RA", "V2"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_st_errors_agree_with_the_tables_st_levels(write_ecg, tmp_path):
    for gain in (1, 2):
        write_ecg(tmp_path / f"gain{gain}", {"I": 0.8, "II": 1} | dict.fromkeys(CHEST_LEADS, gain))
    table = read_ecg(tmp_path, n_jobs=1)
    result = reconstruct_leads(table, ["RA", "LL"], n_jobs=1)
    st_levels = table.get_column("V3__st60")
    assert st_levels == pytest.approx([100, 200], abs=5)
    expected = st_levels[::-1] - st_levels
    assert result.st_errors[:, STANDARD_LEADS.index("V3")] == pytest.approx(expected, abs=1)
