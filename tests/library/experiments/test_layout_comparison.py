import numpy as np
import pytest
from Orange.classification import KNNLearner, SVMLearner
from Orange.data import ContinuousVariable, Domain, Table

from orangecontrib.ischemia import InputError, LesionSubspaceLearner, zone_task
from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES, make_electrode_variable
from orangecontrib.ischemia.experiments.layouts.candidates import TWELVE_LEAD, Layout, rank_by_largest_change
from orangecontrib.ischemia.experiments.layouts.comparison import compare_layouts
from orangecontrib.ischemia.experiments.layouts.location_errors import compute_location_errors
from orangecontrib.ischemia.simulation.table import make_simulated_study

SITE_NAMES = list(HUNDRED_SITES)[:12]  # the 12-lead's nine, then F11, F12 and F13


def make_planted_study(seed, patients=6):
    """Only F13 separates zones 1, 2 and 4. F11 has a larger change, which is equal in all three."""
    zone = np.tile([0, 0, 0, 1, 2, 4] * 4, patients)
    X = np.random.default_rng(seed).normal(size=(len(zone), len(SITE_NAMES)))
    X[:, 9] += 100 * (zone > 0)
    X[:, 11] += 20 * zone
    lesion_type = np.where(zone > 0, np.arange(len(zone)) // 6 % 2, np.nan)
    return make_simulated_study(
        X,
        [make_electrode_variable(name, None) for name in SITE_NAMES],
        zone,
        lesion_type,
        lesion_type,
        patients,
        seed,
    )


@pytest.fixture(scope="module")
def comparison():
    return compare_layouts(make_planted_study(0), [make_planted_study(1)], SVMLearner(), sizes=[4])


def test_the_wrapper_finds_what_the_largest_change_and_the_twelve_leads_miss(comparison):
    sites = {layout.name: [feature.name for feature in layout.features] for layout in comparison.layouts}
    assert sites == {
        "All electrodes, 12": SITE_NAMES,
        "12-lead ECG, 9": SITE_NAMES[:9],
        "Largest change, 4": ["RA", "LA", "LL", "F11"],
        "Wrapper, 4": ["RA", "LA", "LL", "F13"],
    }
    _, twelve, largest, wrapper = comparison.evaluations[0].errors[:4]
    assert twelve.error_rate.low < 2 / 3 < twelve.error_rate.high
    assert (
        largest.error_rate.value > 0.5
        and wrapper.error_rate.value < 0.1
        and wrapper.relative_reduction.value > 0.9
        and wrapper.relative_reduction.low > 0
    )


def test_errors_equal_those_of_a_direct_fit(comparison):
    train, test = zone_task(make_planted_study(0)), zone_task(make_planted_study(1))
    model = SVMLearner()(train.transform(Domain(train.domain.attributes[:9], train.domain.class_var)))
    wrong = model(test) != test.Y
    table = comparison.table()
    rows = table[table.get_column("Layout") == "12-lead ECG, 9"]
    lesion_type = test.get_column("LESION_TYPE")
    assert rows.get_column("Lesions").tolist() == ["all", "subendocardial", "transmural"]
    expected = wrong.mean(), wrong[lesion_type == 0].mean(), wrong[lesion_type == 1].mean()
    np.testing.assert_allclose(rows.get_column("Location error"), expected)


def test_a_recordings_measures_are_compared_by_their_st_levels(comparison):
    def convert_to_measures(study):
        names = [
            ContinuousVariable(f"{name}__{measure}") for measure in ("st60", "t_amp") for name in SITE_NAMES
        ]
        domain = Domain(names, study.domain.class_var, study.domain.metas)
        return Table.from_numpy(domain, np.c_[study.X, study.X[::-1]], study.Y, study.metas)

    result = compare_layouts(
        convert_to_measures(make_planted_study(0)),
        [convert_to_measures(make_planted_study(1))],
        SVMLearner(),
        sizes=[4],
    ).table()
    np.testing.assert_array_equal(result.X, comparison.table().X)
    assert result.metas[:, 1:].tolist() == comparison.table().metas[:, 1:].tolist()


def test_training_patients_are_never_tested():
    study = make_planted_study(0)
    nearest_neighbour = KNNLearner(1)
    held_out = compare_layouts(study, learner=nearest_neighbour, sizes=[4])
    assert (held_out.training_patient_count, held_out.evaluations[0].patient_count) == (4, 2)
    assert held_out.evaluations[0].errors[1].error_rate.value > 0.4
    assert np.isnan(held_out.evaluations[0].errors[1].error_rate.low)
    overlapping = compare_layouts(study, [make_planted_study(0, patients=8)], nearest_neighbour, sizes=[4])
    assert (len(overlapping.shared_patients), overlapping.evaluations[0].patient_count) == (6, 2)
    with pytest.raises(InputError, match="another seed"):
        compare_layouts(study, [study])


def test_intervals_count_patients_not_rows():
    rows = zone_task(make_planted_study(0, patients=40))
    half = rows.get_column("PATIENT") < 20
    layouts = [Layout(TWELVE_LEAD, []), Layout("other", [])]
    # Zone 6 borders on zone 1 only, and the apex on none of the three.
    predicted = np.array([np.where(half, 5, rows.Y), np.where(half & (rows.Y == 0), 16, rows.Y)])
    twelve, other = compute_location_errors(rows, predicted, layouts)[:2]
    half_width = 1.96 * np.sqrt(0.25 / 40)
    assert twelve.error_rate == pytest.approx((0.5, 0.5 - half_width, 0.5 + half_width), abs=0.03)
    assert (twelve.distant_error_rate.value, other.distant_error_rate.value) == pytest.approx((1 / 3, 1 / 6))
    # Paired: it saves two thirds in every patient.
    assert (
        other.relative_reduction.value == pytest.approx(2 / 3)
        and 0.5 < other.relative_reduction.low < other.relative_reduction.high < 0.75
    )


def test_largest_change_ranking_is_a_round_robin_over_zones():
    X = np.array([[1, 1, 1, 1], [10, 9, 1, 1], [1, 1, 1, -2]])
    study = make_simulated_study(
        X, [make_electrode_variable(name, None) for name in "abcd"], np.arange(3), np.zeros(3), np.zeros(3)
    )
    assert [feature.name for feature in rank_by_largest_change(study)] == list("adbc")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"study": Table("iris")}, "must be a study"),
        ({"study": make_planted_study(0, patients=1)}, "PATIENT"),
        ({"study": zone_task(make_planted_study(0))}, "healthy rows"),
        ({"study": make_planted_study(0), "sizes": [3]}, "from 4 to 12"),
        ({"study": make_planted_study(0), "tests": [Table("iris")]}, "must be a study"),
        ({"study": make_planted_study(0), "tests": [make_planted_study(1, patients=1)]}, "PATIENT"),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        compare_layouts(**arguments)


def test_with_baseline_rows_the_same_cases_are_compared_both_ways():
    def make_offset_study(seed):
        """The limb electrodes encode the zone, under a much larger offset for each patient."""
        zone = np.tile([1, 2, 4, 0, 0] * 4, 6)
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(120, 12)) + rng.normal(0, 100, (6, 12)).repeat(20, axis=0)
        X[:, :3] += 10 * zone[:, None]
        return make_simulated_study(
            X,
            [make_electrode_variable(name, None) for name in SITE_NAMES],
            zone,
            0 * zone,
            0 * zone,
            6,
            seed,
            2,
        )

    result = compare_layouts(
        make_offset_study(0), [make_offset_study(1)[:-2]], LesionSubspaceLearner(), sizes=[4]
    )
    errors = {error.layout.name: error for error in result.evaluations[0].errors}
    raw, changed = errors["12-lead ECG, 9"], errors["12-lead ECG, 9, with baseline"]
    assert (
        raw.error_rate.value > 0.3
        and changed.error_rate.value < 0.05
        and raw.case_count == changed.case_count == 60
    )
    assert result.notes == ["These patients have no baseline, so they are left out: P1-006."]
