"""Interpolates potentials between the electrodes."""

import numpy as np

_CYLINDER_RADIUS = 14.6  # cm; a cylinder with the standard torso's circumference
_MAX_ELECTRODE_DISTANCE = 11.0  # cm; beyond it, the surface is NaN


def interpolate_potentials(
    sites: np.ndarray, values: np.ndarray, angles: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    """Return a smooth surface through ``values`` at (angle, height) ``sites``, of shape (heights, angles)."""
    from scipy.interpolate import RBFInterpolator
    from scipy.spatial import KDTree

    is_known = np.isfinite(values)
    if is_known.sum() < 3:
        return np.full((len(heights), len(angles)), np.nan)
    points = map_to_cylinder(*sites[is_known].T)
    grid = map_to_cylinder(*np.meshgrid(angles, heights))
    # The slight smoothing lets two electrodes share a site.
    surface = RBFInterpolator(points, values[is_known], smoothing=1e-6, kernel="multiquadric", epsilon=0.3)(
        grid
    )
    surface[KDTree(points).query(grid)[0] > _MAX_ELECTRODE_DISTANCE] = np.nan
    return surface.reshape(len(heights), len(angles))


def map_to_cylinder(angle: np.ndarray, height: np.ndarray) -> np.ndarray:
    radians = np.radians(angle).ravel()
    return np.column_stack(
        [_CYLINDER_RADIUS * np.sin(radians), _CYLINDER_RADIUS * np.cos(radians), height.ravel()]
    )


def compute_surface_distances(sites: np.ndarray) -> np.ndarray:
    """Return the distance in centimetres along the skin between each two (angle, height) ``sites``."""
    angle_differences, height_differences = (sites[:, np.newaxis] - sites).T
    shortest_angles = np.abs((angle_differences + 180) % 360 - 180)
    return np.hypot(_CYLINDER_RADIUS * np.radians(shortest_angles), height_differences)
