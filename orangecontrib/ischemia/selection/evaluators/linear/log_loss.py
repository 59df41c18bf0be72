"""The penalized log loss of logistic regression, and its gradient.

Calls of the C library's ``exp`` and ``log`` prevent vectorization, and would take most of a fit's time.
They are replaced here by inlined series with float64 accuracy.
"""

import math
from typing import NamedTuple

import numpy as np

from ....parallel.jit import jit_compile

# ln 2 in two parts. Integer multiples of the first are exact.
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
_SQRT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_MIN_EXP_ARGUMENT = -460.0  # gives about 1e-200, which avoids slow denormal numbers
_MAX_ROWS_FOR_VECTOR_PRODUCTS = 8


class LogisticProblem(NamedTuple):
    """Minimize sum(weights * log loss) + sum(penalties * coefficients ** 2) / 2.

    Two classes have one output, the log odds of the second class. More classes have one output each.
    """

    X: np.ndarray  # (columns, rows)
    Y: np.ndarray  # (outputs, rows), one-hot
    weights: np.ndarray  # one per row
    penalties: np.ndarray  # one per column


@jit_compile(allocates=False, error_model="numpy", fastmath={"contract"}, forceinline=True)
def exp(x: float) -> float:
    """Return e ** x for x <= 0, clipped below at about 1e-200."""
    x = _MIN_EXP_ARGUMENT if x < _MIN_EXP_ARGUMENT else x  # unlike max, this propagates NaN
    exponent = np.rint(x * (1 / _LN2_HIGH))
    remainder = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * remainder + coefficient
    power_bits = (np.int64(np.int32(exponent)) + _EXPONENT_BIAS) << _MANTISSA_BITS
    return series * np.int64(power_bits).view(np.float64)


@jit_compile(allocates=False, error_model="numpy", fastmath={"contract"}, forceinline=True)
def log(x: float) -> float:
    """Return ln x for finite x >= 1."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return series * ratio + np.int32(exponent) * (_LN2_HIGH + _LN2_LOW)


@jit_compile()
def _multiply_matrices(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return ``left @ right``. A BLAS matrix product copies ``right``, which is slow for a short ``left``."""
    if len(left) > _MAX_ROWS_FOR_VECTOR_PRODUCTS:
        return np.dot(left, right)
    product = np.empty((len(left), right.shape[1]))
    for row in range(len(left)):
        np.dot(left[row], right, product[row])
    return product


@jit_compile(error_model="numpy", fastmath={"reassoc", "contract"})
def compute_log_loss(
    problem: LogisticProblem, flat_coefficients: np.ndarray, probabilities: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the penalized loss and its gradient, and fill ``probabilities`` (outputs, rows).

    The coefficients and the gradient are flattened from the shape (outputs, columns).
    """
    X, Y, weights, penalties = problem
    output_count, row_count = Y.shape
    coefficients = flat_coefficients.reshape(output_count, -1)
    logits = _multiply_matrices(coefficients, X)
    loss = 0.0
    if output_count == 1:
        for row in range(row_count):
            logit = logits[0, row]
            min_odds = exp(-abs(logit))
            probabilities[0, row] = (1.0 if logit > 0 else min_odds) / (1 + min_odds)
            loss += weights[row] * (max(logit, 0.0) + log(1 + min_odds) - logit * Y[0, row])
    else:
        max_logits = logits[0].copy()
        normalizers = np.zeros(row_count)
        for output in range(1, output_count):
            for row in range(row_count):
                max_logits[row] = max(max_logits[row], logits[output, row])
        for output in range(output_count):
            for row in range(row_count):
                probabilities[output, row] = exp(logits[output, row] - max_logits[row])
                normalizers[row] += probabilities[output, row]
                loss += weights[row] * (max_logits[row] - logits[output, row]) * Y[output, row]
        for row in range(row_count):
            loss += weights[row] * log(normalizers[row])
        for output in range(output_count):
            for row in range(row_count):
                probabilities[output, row] /= normalizers[row]

    residuals = logits  # reuses the memory
    for output in range(output_count):
        for row in range(row_count):
            residuals[output, row] = weights[row] * (probabilities[output, row] - Y[output, row])
    gradient = _multiply_matrices(residuals, X.T)
    for output in range(output_count):
        for column in range(len(X)):
            gradient[output, column] += penalties[column] * coefficients[output, column]
            loss += penalties[column] * coefficients[output, column] ** 2 / 2
    return loss, gradient.ravel()
