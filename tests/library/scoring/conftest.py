import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table


@pytest.fixture(scope="session")
def make_table():
    """A factory that builds a Table from a matrix or one column, and class indices."""

    def create_table(X, y, categorical=()):
        X = np.asarray(X, dtype=float).reshape(len(y), -1)
        features = [
            DiscreteVariable(f"x{j}", tuple("abcdefgh")) if j in categorical else ContinuousVariable(f"x{j}")
            for j in range(X.shape[1])
        ]
        target = DiscreteVariable("y", [f"c{c}" for c in range(20)])
        return Table.from_numpy(Domain(features, target), X, np.asarray(y, dtype=float))

    return create_table
