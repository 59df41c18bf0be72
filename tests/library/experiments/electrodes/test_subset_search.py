from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES, Site
from orangecontrib.ischemia.anatomy.interpolation import compute_surface_distances
from orangecontrib.ischemia.experiments.electrodes.constraints import ElectrodeConstraints
from orangecontrib.ischemia.experiments.electrodes.search import SubsetSearch


class RandomScreen:
    """Gives each subset an arbitrary, repeatable loss. It is also its own task."""

    y = np.zeros(10)

    def __init__(self, seed):
        self.seed = seed
        self.task = self

    def get_loss(self, subset):
        return hash((self.seed, *sorted(map(int, subset)))) % 1_000_003 + 1.0

    def predict_extensions(self, base, candidates):
        return np.array([self.get_loss([*base, candidate]) for candidate in candidates])

    def compute_losses(self, losses):
        return losses


def find_subsets(screen, names, constraints, max_size):
    rules = constraints.resolve(names, HUNDRED_SITES)
    return SubsetSearch(screen, rules, 2, np.zeros(len(names)), lambda: None).find_subsets(max_size)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sets(st.integers(0, 3), max_size=3), st.sets(st.integers(4, 8), max_size=2))
def test_search_among_nine_electrodes_is_exhaustive(seed, required, forbidden):
    names = list(HUNDRED_SITES)[:9]
    screen = RandomScreen(seed)
    constraints = ElectrodeConstraints(tuple(names[i] for i in required), tuple(names[i] for i in forbidden))
    permitted = sorted(set(range(9)) - forbidden)
    expected = {
        size: min(
            (subset for subset in combinations(permitted, size) if required <= set(subset)),
            key=screen.get_loss,
        )
        for size in range(max(2, len(required)), len(permitted) + 1)
    }
    assert find_subsets(screen, names, constraints, 9) == expected


def test_every_subset_of_a_patch_is_within_the_distance():
    names = list(HUNDRED_SITES)
    subsets = find_subsets(RandomScreen(0), names, ElectrodeConstraints(max_distance=10), 32)
    assert 4 <= max(subsets) < 32
    for subset in subsets.values():
        assert compute_surface_distances(np.array([HUNDRED_SITES[names[i]] for i in subset])).max() <= 10


def test_distance_takes_the_shorter_way_round_the_back():
    distances = compute_surface_distances(np.array([Site(170, 0), Site(-170, 0), Site(150, 0), Site(170, 7)]))
    assert distances[0, 1] == pytest.approx(distances[0, 2]) and distances[0, 3] == 7


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (ElectrodeConstraints(required=("V9",)), "required names 'V9'"),
        (ElectrodeConstraints(("V1",), ("v1",)), "both required and forbidden"),
        (ElectrodeConstraints(("RA", "LL"), max_distance=10), "max_distance=10 cm apart"),
    ],
)
def test_impossible_constraints_are_refused(constraints, message):
    with pytest.raises(InputError, match=message):
        constraints.resolve(list(HUNDRED_SITES), HUNDRED_SITES)
