"""The left ventricle: a thick prolate shell, cut off at the base.

Coordinates are the heart's own, in millimetres: x to the lateral wall, y to the anterior wall, z to the
apex. A point of the wall is also given by ``level`` (0 at the apex, 1 at the base, by distance along the
wall), ``angle`` (radians, as in the bullseye) and ``depth`` (0 at the endocardium, 1 at the epicardium).
"""

import numpy as np

from .segments import Segment

ENDOCARDIUM = np.array([24.0, 24.0, 60.0])  # semi-axes
EPICARDIUM = np.array([34.0, 34.0, 68.0])
MID_WALL = (ENDOCARDIUM + EPICARDIUM) / 2
BASE_POLAR_ANGLE = np.radians(110)  # polar angle from the apex
HELIX_ANGLE = np.radians(60)  # the fibres turn from +60 degrees at the endocardium to -60 at the epicardium
RING_LEVELS = (1.0, 0.72, 0.44, 0.16, 0.0)  # the edges of the basal, mid, apical and apex rings

_POLAR_ANGLES = np.linspace(0, np.pi, 721)
_ARC_LENGTHS = np.r_[
    0,
    np.hypot(
        np.diff(MID_WALL[0] * np.sin(_POLAR_ANGLES)), np.diff(MID_WALL[2] * np.cos(_POLAR_ANGLES))
    ).cumsum(),
]
MERIDIAN_LENGTH = float(
    np.interp(BASE_POLAR_ANGLE, _POLAR_ANGLES, _ARC_LENGTHS)
)  # from apex to base, along the mid-wall
CLOSURE_LEVEL = float(_ARC_LENGTHS[-1] / MERIDIAN_LENGTH)  # the level at which the uncut shell would close


def compute_directions(level: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Return unit vectors that give points on a wall surface when multiplied by its semi-axes."""
    polar = np.interp(level * MERIDIAN_LENGTH, _ARC_LENGTHS, _POLAR_ANGLES)
    return np.stack([np.sin(polar) * np.cos(angle), np.sin(polar) * np.sin(angle), np.cos(polar)], axis=-1)


def compute_level_and_angle(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the level and the angle of mid-wall ``points``."""
    x, y, z = (points / MID_WALL).T
    polar = np.arctan2(np.hypot(x, y), z)
    return np.interp(polar, _POLAR_ANGLES, _ARC_LENGTHS) / MERIDIAN_LENGTH, np.arctan2(y, x)


def compute_semi_axes(depth: np.ndarray) -> np.ndarray:
    return ENDOCARDIUM + depth[..., None] * (EPICARDIUM - ENDOCARDIUM)


def locate_in_segment(
    segment: Segment, longitudinal_offset: np.ndarray, angular_offset: np.ndarray
) -> np.ndarray:
    """Return mid-wall points of ``segment``. Each offset is 0 at its centre and 1 or -1 at its edges."""
    upper_level, lower_level = RING_LEVELS[segment.ring : segment.ring + 2]
    if lower_level == 0:  # the apex is a disc around the pole
        level = upper_level * np.maximum(abs(longitudinal_offset), abs(angular_offset))
        angle = np.arctan2(longitudinal_offset, angular_offset)
    else:
        level = (upper_level + lower_level + longitudinal_offset * (upper_level - lower_level)) / 2
        angle = np.radians(segment.angle + angular_offset * segment.span / 2)
    return MID_WALL * compute_directions(level, angle)


def compute_fibre_directions(points: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Return unit vectors: a right-handed helix inside, a left-handed one outside."""
    normal = _normalize(points / compute_semi_axes(depth) ** 2)
    circumferential = _normalize(np.cross([0, 0, 1], normal))
    longitudinal = np.cross(normal, circumferential)
    helix_angles = (HELIX_ANGLE * (1 - 2 * depth))[:, None]
    return np.cos(helix_angles) * circumferential + np.sin(helix_angles) * longitudinal


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
