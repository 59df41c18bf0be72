import subprocess
import sys

import numpy as np
import pytest

from orangecontrib.ischemia import InputError, simulate
from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES, get_site
from orangecontrib.ischemia.simulation.bundled import bundled_study


@pytest.fixture(scope="module")
def population():
    return simulate(3, seed=0, patients=6)


def compute_mean_change(study, zone):
    """Return what a zone's lesions add to each column."""
    difference = study.X[zone == study.Y].mean(axis=0) - study.X[study.Y == 0].mean(axis=0)
    return dict(zip((variable.name for variable in study.domain.attributes), difference, strict=True))


def test_bundled_table_is_the_simulators():
    bundled, simulated = bundled_study(), simulate(per_zone=50, seed=0)
    assert bundled.domain == simulated.domain
    assert bundled.X.shape == (1700, 100)
    assert np.bincount(bundled.Y.astype(int)).tolist() == [850] + [50] * 17
    assert abs(bundled.X - simulated.X).max() <= 1
    assert (bundled.X != simulated.X).mean() < 1e-3
    np.testing.assert_array_equal(bundled.metas.astype(float), simulated.metas.astype(float))
    assert {variable.name: get_site(variable) for variable in bundled.domain.attributes} == HUNDRED_SITES


def test_bundled_table_does_not_load_the_solver():
    code = f"import sys, {bundled_study.__module__} as b; b.bundled_study(); sys.exit('skfem' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("zone", "raised", "lowered"),
    [
        (7, ("V2", "V3", "V4"), "III"),
        (13, ("V2", "V3", "V4"), "III"),
        (4, ("II", "III", "aVF"), "aVL"),
        (10, ("II", "III", "aVF"), "aVL"),
        (12, ("I", "aVL", "V5", "V6"), "III"),
        (8, ("V1", "V2"), "V6"),
    ],
)
def test_transmural_lesions_raise_the_leads_that_face_them(zone, raised, lowered):
    difference = compute_mean_change(simulate(60, lesion_types=["transmural"], layout="12-lead"), zone)
    assert min(difference[lead] for lead in raised) > 20
    assert difference[lowered] < -15


def test_subendocardial_lesions_lower_what_subepicardial_ones_raise():
    inner, outer = (
        compute_mean_change(simulate(60, lesion_types=lesion_type), 13)
        for lesion_type in ("subendocardial", "subepicardial")
    )
    assert inner["V4"] < -20
    assert outer["V4"] > 200


def test_twelve_leads_follow_from_the_nine_electrodes():
    leads, all_sites = simulate(1, layout="12-lead", noise=0), simulate(1, noise=0)
    ra, la, ll = all_sites.X[:, :3].T
    limb = [la - ra, ll - ra, ll - la, 1.5 * ra, 1.5 * la, 1.5 * ll]
    assert [variable.name for variable in leads.domain.attributes][:7] == [
        "I",
        "II",
        "III",
        "aVR",
        "aVL",
        "aVF",
        "V1",
    ]
    np.testing.assert_allclose(leads.X, np.column_stack([*limb, all_sites.X[:, 3:9]]), atol=1.5)
    assert abs(ra + la + ll).max() <= 1  # the reference is Wilson's terminal, not the mean of all


def test_an_electrode_reads_the_same_in_any_layout():
    own = simulate(1, layout={"apex": HUNDRED_SITES["V4"], "back": HUNDRED_SITES["B22"]}, noise=0)
    usual = simulate(1, noise=0)
    assert [variable.name for variable in own.domain.attributes] == ["apex", "back"]
    np.testing.assert_allclose(own.X.T, [usual.get_column("V4"), usual.get_column("B22")], atol=1)


def test_noise_has_the_size_asked_for_and_leaves_the_beats_alone():
    difference = simulate(20, noise=50).X - simulate(20, noise=0).X
    assert difference[:, 3:].std() == pytest.approx(
        50 * np.sqrt(1 + 1 / 3), rel=0.03
    )  # with the reference's noise


def test_the_seed_alone_decides_the_table(population):
    np.testing.assert_array_equal(simulate(3, seed=0, patients=6, n_jobs=1).X, population.X)
    np.testing.assert_array_equal(simulate(3, seed=0, patients=2).X, population.X[:204])
    first, other = simulate(50, seed=0), simulate(50, seed=1)
    assert (first.X != other.X).mean() > 0.9
    assert (
        np.corrcoef(*(list(compute_mean_change(study, 13).values()) for study in (first, other)))[0, 1] > 0.98
    )


def test_a_population_keeps_each_patient_in_one_fold(population):
    names = [variable.name for variable in population.domain.metas]
    assert names == ["FOLD", "PATIENT", "LESION_TYPE", "LESION_SIZE", "ISCHEMIA", "ZONE"]
    fold, patient, lesion_type, size = (population.get_column(name) for name in names[:4])
    assert len(set(zip(fold, patient, strict=True))) == len(set(patient)) == 6
    assert len(set(fold)) == 5
    is_ischemic = population.Y > 0
    assert np.isnan(lesion_type[~is_ischemic]).all() and np.isnan(size[~is_ischemic]).all()
    assert (
        len(set(zip(patient[is_ischemic], population.Y[is_ischemic], lesion_type[is_ischemic], strict=True)))
        == 6 * 17 * 3
    )
    assert 15 <= size[is_ischemic].min() < 16 and 29 < size[is_ischemic].max() <= 30


def test_misplacement_moves_the_electrodes_of_the_same_patients(population):
    exact = simulate(3, seed=0, patients=2, misplacement=0)
    np.testing.assert_array_equal(exact.get_column("LESION_SIZE"), population.get_column("LESION_SIZE")[:204])
    assert 0.05 < np.std(exact.X - population.X[:204]) / np.std(exact.X) < 0.5


def test_progress_can_stop_the_work_and_the_next_run_starts():
    def stop(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(1, patients=2, progress=stop)
    fractions = []
    simulate(1, patients=2, progress=fractions.append)
    assert fractions == sorted(fractions) and set(fractions) <= {0, 0.5, 1} and fractions[-1] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"per_zone": 0}, "per_zone must be .* at least 1, not 0"),
        ({"per_zone": 2.5}, "whole number"),
        ({"seed": -1}, "seed"),
        ({"patients": 10**6}, "patients must be .* to 2000, not 1000000"),
        ({"per_zone": 10**9}, "limit is 1,500,000"),
        ({"lesion_types": []}, r"lesion_types must be .* not \[\]"),
        ({"lesion_types": ["deep"]}, "transmural"),
        ({"lesion_sizes": (30, 15)}, "radius"),
        ({"lesion_sizes": 20}, "radius"),
        ({"noise": float("nan")}, "noise"),
        ({"misplacement": -1}, "misplacement"),
        ({"n_jobs": 0}, "jobs"),
        ({"layout": "12lead"}, "12-lead"),
        ({"layout": {}}, "no electrodes"),
        ({"layout": {"A": (0, 90)}}, "height"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(**arguments)


def test_baseline_beats_are_the_patients_own_and_change_no_other_row():
    without_baseline, study = simulate(2, patients=2), simulate(2, patients=2, baseline=30)
    is_baseline = study.get_column("BASELINE") == 1
    patient = study.get_column("PATIENT")
    np.testing.assert_array_equal(study.X[~is_baseline], without_baseline.X)
    assert (
        np.bincount(patient[is_baseline].astype(int)).tolist() == [30, 30] and not study.Y[is_baseline].any()
    )
    rest, beats = (
        study.X[(study.Y == 0) & (is_baseline == flag)].reshape(2, -1, 100).mean(axis=1) for flag in (1, 0)
    )
    assert np.linalg.norm(rest - beats) < np.linalg.norm(rest - beats[::-1]) / 2
