import numpy as np
import pytest
from Orange.classification import LogisticRegressionLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.ischemia import validate


@pytest.fixture
def make_cohort():
    """A function that makes a table in which each patient's rows are nearly equal.

    Its keyword arguments in upper case add metas; each is a function of the rows' patient indices.
    """

    def make(
        patient_count=60, beat_count=3, signal=2.0, seed=0, first_id=0, classes=("ill", "normal"), **metas
    ):
        rng = np.random.default_rng(seed)
        patients = np.arange(patient_count).repeat(beat_count)
        is_ill = patients % 2
        X = rng.normal(size=(patient_count, 3))[patients] + 0.01 * rng.normal(size=(len(patients), 3))
        X[:, 0] += signal * is_ill
        columns = {"PATIENT": patients + first_id, "AGE": 30 + patients}
        columns |= {name: compute_values(patients) for name, compute_values in metas.items()}
        domain = Domain(
            [ContinuousVariable(name) for name in ("e1", "e2", "e3")],
            DiscreteVariable("state", classes),
            [ContinuousVariable(name) for name in columns],
        )
        return Table.from_numpy(domain, X, 1 - is_ill, np.column_stack(list(columns.values())).astype(float))

    return make


@pytest.fixture
def run_validation():
    """``validate`` on one core, by default with logistic regression."""

    def run(data, learners=None, **options):
        return validate(data, learners or [LogisticRegressionLearner()], n_jobs=1, **options)

    return run
