import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.ischemia import FuzzyRulesLearner
from orangecontrib.ischemia.learners.interpretable.fuzzy_inference import (
    EMPTY,
    compute_firing_strengths,
    estimate_consequents,
    infer_probabilities,
)
from orangecontrib.ischemia.learners.interpretable.fuzzy_terms import make_linguistic_terms

FEATURE = ContinuousVariable("x")


def test_memberships_match_hand_calculation():
    terms = make_linguistic_terms([FEATURE], np.arange(0, 61, 10.0)[:, None])
    values = np.array([[0, 10, 15, 30, 45, 99, np.nan]]).T
    memberships = {term.format_condition([FEATURE]): term.compute_membership(values) for term in terms}
    assert memberships["x is low"] == pytest.approx([1, 1, 0.75, 0, 0, 0, 2.5 / 7])
    assert memberships["x is medium"] == pytest.approx([0, 0, 0.25, 1, 0.25, 0, 2 / 7])
    assert memberships["x is not high"] == pytest.approx([1, 1, 1, 1, 0.25, 0, 4.5 / 7])
    assert terms[0].format_levels([FEATURE]) == "low ≤ 10, medium at 30, high ≥ 50"


def test_column_with_a_dominant_value_has_two_terms():
    terms = make_linguistic_terms([FEATURE], np.array([[0.0] * 30 + [2, 4, 9]]).T)
    assert [(term.format_condition([FEATURE]), term.peaks) for term in terms] == [
        ("x is low", (0, 4)),
        ("x is high", (0, 4)),
    ]


def test_inference_matches_hand_calculation():
    membership = np.array([[1, 1, 0.5, 0], [1, 0.5, 0.5, 1], [1, 1, 1, 1]])
    strengths = compute_firing_strengths(membership, np.array([[0, 1], [EMPTY, EMPTY]]))
    assert strengths.tolist() == [[1, 0.5, 0.25, 0], [0, 0, 0, 0], [0, 0.5, 0.75, 1]]
    prior = np.array([0.5, 0.5])
    consequents = estimate_consequents(strengths, np.eye(2)[[0, 0, 1, 1]], prior)
    assert consequents[:, 0] == pytest.approx([2 / 2.75, 0.5, 1 / 3.25])
    odds = np.sqrt(2 / 0.75 * 1 / 2.25)
    assert infer_probabilities(strengths, consequents, prior)[0, [0, 1, 3]] == pytest.approx(
        [2 / 2.75, odds / (1 + odds), 1 / 3.25]
    )


@pytest.mark.parametrize("select_inputs", [False, True])
def test_xor_is_found_among_noise_features(select_inputs):
    bits = np.random.default_rng(0).integers(2, size=(300, 12))
    features = [DiscreteVariable(f"b{i}", ("off", "on")) for i in range(12)]
    data = Table.from_numpy(Domain(features, DiscreteVariable("y", "01")), bits, bits[:, 3] ^ bits[:, 7])
    model = FuzzyRulesLearner(select_inputs)(data[:200])
    np.testing.assert_array_equal(model(data[200:]), data.Y[200:])
    assert list(model.inputs().get_column("Feature")) == ["b3", "b7"]
    *rules, default_rule = model.describe().metas
    assert default_rule[0] == "no other rule applies"
    assert all(
        antecedent.count(" is ") == 2 and antecedent.count("is on") % 2 == int(label)
        for antecedent, label in rules
    )


def test_size_limits_seed_and_input_selection_take_effect():
    heart = Table("heart_disease")

    def fit_model(**options):
        return FuzzyRulesLearner(generations=60, **options)(heart)

    small = fit_model(max_rules=4, max_conditions=1).describe()
    assert len(small) == 4 and not any(" and " in antecedent for antecedent in small.get_column("If"))
    selected, unrestricted = (
        [fit_model(select_inputs=enabled, random_state=seed) for seed in (0, 1)] for enabled in (True, False)
    )
    assert not np.array_equal(*(model(heart, 1) for model in selected))
    assert sum(len(m.features_read) for m in selected) < sum(len(m.features_read) for m in unrestricted)
