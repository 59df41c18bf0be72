"""Inference with a base of fuzzy rules, vectorized over a population of rule bases.

A rule base is an integer array of shape (n_rules, n_conditions). Each entry is the index of a term, or
``EMPTY``. A rule whose conditions are all empty is inactive.
"""

from collections.abc import Sequence

import numpy as np

from .fuzzy_terms import Term

EMPTY = -1


def compute_memberships(terms: Sequence[Term], X: np.ndarray, dtype: type = float) -> np.ndarray:
    """Return an array of shape (n_terms + 1, n_rows). Its last row, which ``EMPTY`` indexes, is all ones."""
    return np.array([*(term.compute_membership(X) for term in terms), np.ones(len(X))], dtype=dtype)


def compute_firing_strengths(memberships: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """Return the product of each rule's memberships, with the shape (..., n_rules + 1, n_rows).

    The last rule is the default rule, which fires to the degree that no other rule does.
    """
    *population_shape, rule_count, condition_count = rules.shape
    strengths = np.empty((*population_shape, rule_count + 1, memberships.shape[1]), dtype=memberships.dtype)
    rule_strengths = strengths[..., :-1, :]
    rule_strengths[:] = memberships[rules[..., 0]]
    for condition in range(1, condition_count):
        rule_strengths *= memberships[rules[..., condition]]
    rule_strengths[(rules == EMPTY).all(axis=-1)] = 0
    strengths[..., -1, :] = 1 - rule_strengths.max(axis=-2, initial=0)
    return strengths


def estimate_consequents(strengths: np.ndarray, y_one_hot: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return the class proportions among the rows on which each rule fires, shrunk towards ``prior``."""
    pseudocount = len(y_one_hot) ** 0.5 / 2
    counts = strengths @ y_one_hot + prior * pseudocount
    return counts / counts.sum(axis=-1, keepdims=True)


def infer_probabilities(strengths: np.ndarray, consequents: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return an array of shape (..., n_classes, n_rows).

    Each rule moves the log odds from the prior towards its consequent, in proportion to its firing strength.
    """
    logits = np.swapaxes(np.log(consequents / prior), -1, -2) @ strengths + np.log(prior)[:, None]
    odds = np.exp(logits - logits.max(axis=-2, keepdims=True))
    return odds / odds.sum(axis=-2, keepdims=True)
