"""The neural network of the pretrained model: its input and its forward pass.

The network reads a median beat in every lead that the available electrodes can record: the 36 differences
between two of the nine standard electrodes, and each electrode against Wilson's central terminal. One
encoder is shared by the leads, and their encodings are pooled. So a missing electrode removes terms from
the pooling, and changes nothing else.

The functions take the array module as ``xp``, so that prediction with NumPy and training with JAX run the
same code.
"""

from collections.abc import Mapping
from itertools import combinations
from types import ModuleType
from typing import Any

import numpy as np

from ..anatomy.electrodes import LIMB_SITES
from ..ecg.electrode_subset import ELECTRODES
from ..ecg.processing.delineation import BEAT_LENGTH, ONSET_INDEX
from ..ecg.processing.sampling import SAMPLE_PERIOD_MS

type Array = Any  # a NumPy or JAX array

# Times are in ms from the QRS onset. The grid holds a beat at 100 Hz; the input is densest in the QRS.
GRID_PERIOD_MS = 10
GRID_TIMES_MS = np.arange(-220, 601, GRID_PERIOD_MS)
INPUT_TIMES_MS = np.r_[-180:-40:20, -40:160:10, 160:521:20]
# This Gaussian filter removes what a recording at 100 Hz lacks, so the sampling rate hardly matters.
SMOOTHING_SD_MS = 4.0
# Amplitudes are compressed by arcsinh, which is linear up to about this value and logarithmic above it.
AMPLITUDE_SCALE_UV = 100.0

KERNEL_SIZE = 5
STRIDE = 2


def _make_lead_weights() -> np.ndarray:
    unit_vectors = np.eye(len(ELECTRODES), dtype=np.float32)
    bipolar_leads = [second - first for first, second in combinations(unit_vectors, 2)]
    unipolar_leads = unit_vectors - unit_vectors[: len(LIMB_SITES)].mean(axis=0)
    return np.vstack([bipolar_leads, unipolar_leads])


def _make_grid_weights() -> np.ndarray:
    sample_times = (np.arange(BEAT_LENGTH) - ONSET_INDEX) * SAMPLE_PERIOD_MS
    weights = np.exp(-0.5 * ((sample_times[:, np.newaxis] - GRID_TIMES_MS) / SMOOTHING_SD_MS) ** 2)
    weights[weights < np.finfo(np.float32).eps] = 0  # Subnormal numbers would slow the product down.
    return (weights / weights.sum(axis=0)).astype(np.float32)


LEAD_WEIGHTS = _make_lead_weights()  # (leads, electrodes)
_GRID_WEIGHTS = _make_grid_weights()  # (samples of a median beat, grid times)
# The input samples under each position of the convolution's kernel, with the edges repeated.
KERNEL_INDICES = np.clip(
    np.arange(0, len(INPUT_TIMES_MS), STRIDE)[:, np.newaxis] + np.arange(KERNEL_SIZE) - KERNEL_SIZE // 2,
    0,
    len(INPUT_TIMES_MS) - 1,
)


def resample_to_grid(potentials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return median beats at ``GRID_TIMES_MS``, with zeros for an absent electrode, and which are present.

    ``potentials`` has the shape (records, electrodes, samples), and NaN for an absent electrode.
    """
    is_present = np.isfinite(potentials).all(axis=2)
    beats = np.where(is_present[..., np.newaxis], potentials, 0).astype(np.float32)
    return beats @ _GRID_WEIGHTS, is_present


def encode_leads(
    beats: Array, is_present: Array, times_ms: Array, xp: ModuleType = np
) -> tuple[Array, Array]:
    """Return the compressed leads at ``times_ms``, and which leads the present electrodes record.

    Parameters
    ----------
    beats : array of shape (records, electrodes, grid times)
    is_present : array of shape (records, electrodes)
    times_ms : array of shape (records or 1, input times)
        ``INPUT_TIMES_MS``, which training shifts and stretches at random.
    """
    distances = xp.abs(GRID_TIMES_MS[:, np.newaxis] - times_ms[:, np.newaxis, :]) / GRID_PERIOD_MS
    interpolation_weights = xp.maximum(0, 1 - distances).astype(xp.float32)
    leads = LEAD_WEIGHTS @ (beats @ interpolation_weights)
    is_recorded = ~(~is_present[:, np.newaxis, :] & (LEAD_WEIGHTS != 0)).any(axis=2)
    return xp.arcsinh(leads / AMPLITUDE_SCALE_UV), is_recorded


def compute_logits(
    parameters: Mapping[str, Array],
    leads: Array,
    is_recorded: Array,
    is_present: Array,
    xp: ModuleType = np,
    dropout_masks: tuple[Array, Array, Array] = (1, 1, 1),
) -> Array:
    """Return the logits of shape (records, outputs) for the result of `encode_leads`."""

    def apply_layer(name: str, inputs: Array) -> Array:
        # One product of two matrices is faster than a stack of small ones.
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ parameters[f"{name}_weights"]
        return outputs.reshape(*inputs.shape[:-1], -1) + parameters[f"{name}_biases"]

    def apply_gelu(x: Array) -> Array:
        return 0.5 * x * (1 + xp.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x)))

    waveforms = apply_gelu(apply_layer("convolution", leads[..., KERNEL_INDICES])).reshape(
        *leads.shape[:2], -1
    )
    encodings = apply_gelu(apply_layer("encoder1", waveforms) + parameters["lead_embeddings"])
    encodings = apply_gelu(apply_layer("encoder2", encodings)) * parameters["lead_gains"]
    lead_mask = is_recorded[..., np.newaxis].astype(xp.float32)
    encodings = encodings * lead_mask
    mean_encoding = encodings.sum(axis=1) / xp.maximum(lead_mask.sum(axis=1), 1)
    pooled = xp.concatenate([mean_encoding, encodings.max(axis=1)], axis=1) * dropout_masks[0]
    hidden = apply_gelu(
        apply_layer("hidden1", xp.concatenate([pooled, is_present.astype(xp.float32)], axis=1))
    )
    hidden = hidden + apply_gelu(apply_layer("hidden2", hidden * dropout_masks[1]))
    return apply_layer("output", hidden * dropout_masks[2])
