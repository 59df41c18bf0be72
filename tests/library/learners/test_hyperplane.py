import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from orangecontrib.ischemia import HyperplaneLearner
from orangecontrib.ischemia.learners.interpretable.hyperplane import (
    find_best_position,
    find_least_overlap_normal,
)


def make_two_class_table(X_a, X_b):
    X = np.r_[X_a, X_b].astype(float)
    domain = Domain([ContinuousVariable(f"x{i}") for i in range(X.shape[1])], DiscreteVariable("y", "AB"))
    return Table.from_numpy(domain, X, np.repeat([0.0, 1.0], [len(X_a), len(X_b)]))


def normalize(vector):
    return vector / np.linalg.norm(vector)


def test_mean_difference_plane_matches_hand_calculation():
    data = make_two_class_table([[-1, 0], [1, 0]], [[3, 3], [3, 5]])
    model = HyperplaneLearner("mean-difference", standardize=False)(data)
    table = model.describe()
    assert table.get_column("Weight") == pytest.approx([0.6, 0.8])
    assert table.get_column("a")[0] == pytest.approx(0.5)  # Anything from 0.16 to 0.88 makes no error.
    assert table.get_column("Threshold")[0] == pytest.approx(2.5)
    assert model(np.array([-0.5, 3.5]), 1) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("distance", [1.5, 3, 20])  # At 20, the triangles have parted.
def test_least_overlap_normal_matches_a_grid_search(distance):
    rng = np.random.default_rng(1)
    X_a = rng.normal(size=(200, 2)) @ [[2, 1], [0, 0.6]]
    X_b = rng.normal(size=(90, 2)) * [1, 1.5] + [0, distance]
    angles = np.linspace(0, 2 * np.pi, 20_000)
    directions = np.array([np.cos(angles), np.sin(angles)])
    std_a = (X_a @ directions).std(axis=0)
    std_b = (X_b @ directions).std(axis=0)
    overlap = (2.5 * (std_a + std_b) - (X_b.mean(axis=0) - X_a.mean(axis=0)) @ directions) / np.hypot(
        std_a, std_b
    )
    assert normalize(find_least_overlap_normal(X_a, X_b, 2.5, 0)) == pytest.approx(
        directions[:, overlap.argmin()], abs=2e-3
    )


def test_equal_covariances_give_fishers_direction():
    X_a = np.random.default_rng(0).normal(size=(60, 4)) @ np.triu(np.ones((4, 4)))
    data = make_two_class_table(X_a, X_a + np.array([1, 0, 2, 0]))
    fisher = LinearDiscriminantAnalysis().fit(data.X, data.Y).coef_[0]
    weights = HyperplaneLearner(ridge=0)(data).describe().get_column("Weight per unit")
    assert normalize(weights) == pytest.approx(normalize(fisher), abs=1e-4)


@given(*[st.lists(st.integers(0, 9), min_size=1, max_size=12)] * 2)
def test_best_position_minimizes_training_errors(first, second):
    X_a, X_b = sorted((np.array(first, float), np.array(second, float)), key=np.mean)

    def count_errors(a):
        plane = round(a * X_a.mean() + (1 - a) * X_b.mean(), 9)
        return np.sum(plane <= X_a) + np.sum(plane >= X_b)

    assert count_errors(find_best_position(X_a, X_b)) == min(map(count_errors, np.linspace(0, 1, 101)))


def test_weight_table_reproduces_the_model_in_any_units():
    data = Table("iris")[50:]
    table = (model := HyperplaneLearner()(data)).describe()
    above = data.X @ table.get_column("Weight per unit") > table.get_column("Threshold")[0]
    np.testing.assert_array_equal(model(data), 1 + above)
    rescaled = Table.from_numpy(data.domain, data.X * [1e6, 1, 1e-6, 1] + 5, data.Y)
    np.testing.assert_allclose(HyperplaneLearner()(rescaled)(rescaled, 1), model(data, 1), atol=1e-5)


def test_wide_tables_and_equal_class_means_are_supported():
    rng = np.random.default_rng(0)
    data = make_two_class_table(rng.normal(size=(20, 300)), rng.normal(0.6, size=(20, 300)))
    assert np.mean(HyperplaneLearner()(data[::2])(data[1::2]) == data.Y[1::2]) > 0.9
    xor = make_two_class_table([[0, 0], [1, 1]], [[0, 1], [1, 0]])
    assert HyperplaneLearner()(xor)(xor, 1) == pytest.approx(0.5)
