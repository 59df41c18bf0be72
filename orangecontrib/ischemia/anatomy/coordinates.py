"""Converts electrode coordinates, given as x, y, z or as row and column, to sites on the standard torso."""

from collections.abc import Sequence
from itertools import permutations, product

import numpy as np

from ..errors import InputError
from .electrodes import MAX_HEIGHT, MIN_HEIGHT, TWELVE_LEAD_SITES
from .torso import STANDARD_HALF_DEPTH, STANDARD_HALF_WIDTH

_ASPECT_RATIO = STANDARD_HALF_DEPTH / STANDARD_HALF_WIDTH
_MAX_RELATIVE_RESIDUAL = 0.15  # of the chest's radius
_MAX_ROW_SPACING = 5.0  # cm
_MAX_FRONT_COLUMNS = 12


def convert_points_to_sites(names: Sequence[str], points: np.ndarray, notes: list[str]) -> np.ndarray:
    """Return angles and heights on an elliptic cylinder fitted to ``points``, which may be in any unit.

    Three or more of V1 to V6, RA, LA and LL show which way the axes point. Without them, they are DICOM's:
    x to the patient's left, y to the back and z up.
    """
    if len(points) < 6:
        raise InputError(
            f"Positions given as x, y and z need at least six electrodes, not {len(points)}. "
            "Give angle and height instead."
        )
    landmark_indices = [index for index, name in enumerate(names) if name.upper() in TWELVE_LEAD_SITES]
    landmark_sites = np.array(
        [TWELVE_LEAD_SITES[names[index].upper()] for index in landmark_indices]
    ).reshape(-1, 2)
    orientations = [points]
    if len(landmark_indices) >= 3:
        orientations = [
            points[:, order] * signs
            for order in permutations(range(3))
            for signs in product((1, -1), repeat=3)
        ]
    else:
        notes.append("Positions: x is taken to point to the patient's left, y to the back, and z up.")
    candidates = [
        sites for sites, residual in map(_fit_cylinder, orientations) if residual < _MAX_RELATIVE_RESIDUAL
    ]
    if not candidates:
        raise InputError(
            "The points do not lie round a chest. Let x point to the patient's left, y to the back and z up, "
            "or name three of V1 to V6, RA, LA and LL."
        )
    if not landmark_indices:
        return _fit_heights_to_torso(candidates[0])
    for sites in candidates:
        sites[:, 1] += np.mean(landmark_sites[:, 1] - sites[landmark_indices, 1])
    # A degree round the chest is about a quarter of a centimetre.
    return _fit_heights_to_torso(
        min(candidates, key=lambda sites: np.abs((sites[landmark_indices] - landmark_sites) / (4, 1)).sum())
    )


def convert_grid_to_sites(
    rows: np.ndarray, columns: np.ndarray, is_back: np.ndarray | None, notes: list[str]
) -> np.ndarray:
    """Rows run down, and columns from the patient's right to the left, and on round the back."""
    angles = np.empty(len(rows))
    if is_back is None and np.ptp(columns) >= _MAX_FRONT_COLUMNS:
        angles = -90 + 360 * (columns - columns.min()) / (np.ptp(columns) + 1)
        extent = "round the chest"
    else:
        extent = "over the front" if is_back is None else "over the front and the back"
        is_back = np.zeros(len(rows), dtype=bool) if is_back is None else is_back
        for side_mask, start_angle in ((~is_back, -90), (is_back, 90)):
            if (side_columns := columns[side_mask]).size:
                angles[side_mask] = start_angle + 180 * (side_columns - side_columns.min() + 0.5) / (
                    np.ptp(side_columns) + 1
                )
    notes.append(f"Positions: rows and columns are spread evenly {extent}, so distances are only schematic.")
    spacing = min(_MAX_ROW_SPACING, 32 / max(np.ptp(rows), 1))
    return _fit_heights_to_torso(np.column_stack([angles, spacing * ((rows.max() + rows.min()) / 2 - rows)]))


def _fit_cylinder(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the sites, with heights from their midpoint, and the residual relative to the radius."""
    complex_points = points[:, 0] + 1j * points[:, 1] / _ASPECT_RATIO  # rescaled, so the ellipse is a circle
    complex_points = complex_points - complex_points.mean()
    design_matrix = np.column_stack(
        [2 * complex_points.real, 2 * complex_points.imag, np.ones(len(complex_points))]
    )
    (x, y, _), _, rank, _ = np.linalg.lstsq(design_matrix, np.abs(complex_points) ** 2)
    radial_vectors = complex_points - (x + 1j * y)
    radius = np.abs(radial_vectors).mean()
    if rank < 3:
        return points[:, :2], np.inf
    polar_angles = np.linspace(-np.pi, np.pi, 721)
    arc_lengths = np.cumsum(np.hypot(np.cos(polar_angles), _ASPECT_RATIO * np.sin(polar_angles)))
    angles = np.interp(
        np.angle(1j * radial_vectors),
        polar_angles,
        360 * (arc_lengths - arc_lengths[0]) / np.ptp(arc_lengths) - 180,
    )
    heights = (
        (points[:, 2] - (points[:, 2].max() + points[:, 2].min()) / 2) * STANDARD_HALF_WIDTH / 10 / radius
    )
    return np.column_stack([angles, heights]), float(np.abs(radial_vectors).std() / radius)


def _fit_heights_to_torso(sites: np.ndarray) -> np.ndarray:
    heights = sites[:, 1] * min(1, (MAX_HEIGHT - MIN_HEIGHT) / max(np.ptp(sites[:, 1]), 1))
    heights += min(MAX_HEIGHT - heights.max(), 0) + max(MIN_HEIGHT - heights.min(), 0)
    return np.column_stack([sites[:, 0], heights.clip(MIN_HEIGHT, MAX_HEIGHT)]).round(1)
