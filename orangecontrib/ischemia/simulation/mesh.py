"""A tetrahedral mesh of nested shells around the centre of the heart.

Every shell repeats one triangulated sphere. The inner ones fill the cavity, the next follow the
ventricle's wall, and the rest grow out to the skin. So the wall and the skin are element faces, elements
are small where the sources are, and all patients share one numbering of nodes.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from ..anatomy import ventricle


@dataclass(frozen=True)
class Resolution:
    spacing: float = 4.0  # millimetres between nodes of the mid-wall
    cavity_layers: int = 2
    wall_layers: int = 6
    body_layers: int = 12

    @property
    def depths(self) -> np.ndarray:
        """The depths of the wall's shells, from 0 at the endocardium to 1 at the epicardium."""
        return np.linspace(0, 1, self.wall_layers + 1)


@dataclass(frozen=True)
class Sphere:
    directions: np.ndarray  # from the apex upwards, ring by ring
    triangles: np.ndarray  # each with its vertices in ascending order
    wall_direction_count: int  # the first directions lie in the wall; the rest cross the open base


@cache
def make_sphere(spacing: float) -> Sphere:
    """Triangulate rings of points, evenly spread over the mid-wall, with one on the rim of the base."""
    ring_count = round(ventricle.MERIDIAN_LENGTH / spacing)
    levels_above_base = np.linspace(
        1, ventricle.CLOSURE_LEVEL, round((ventricle.CLOSURE_LEVEL - 1) * ring_count * 0.7) + 1
    )[1:]
    points = []
    for index, level in enumerate(np.r_[np.linspace(0, 1, ring_count + 1), levels_above_base]):
        radius = ventricle.MID_WALL[0] * ventricle.compute_directions(level, np.zeros(()))[0]
        point_count = max(1, round(2 * np.pi * radius / spacing))
        # An irrational twist leaves no four points on a circle, so that the triangles are unambiguous.
        angles = 2 * np.pi * (np.arange(point_count) + index * 0.618034) / point_count
        points.append(ventricle.compute_directions(np.full(point_count, level), angles))
    directions = np.vstack(points)
    triangles = np.unique(np.sort(ConvexHull(directions).simplices), axis=0)
    return Sphere(directions, triangles, sum(map(len, points[: ring_count + 1])))


def make_tetrahedra(triangles: np.ndarray, shell_count: int) -> np.ndarray:
    """Return the elements between the shells. Nodes are numbered shell by shell, with the centre last.

    Their order is: three blocks of one element per triangle for each layer, then the fan around the centre.
    """
    shell_size = triangles.max() + 1
    # Cutting each prism by the order of its corners makes neighbours agree on the face that they share.
    prisms = np.hstack([triangles, triangles + shell_size])
    layer = np.vstack([prisms[:, first : first + 4] for first in range(3)])
    central_fan = np.column_stack([triangles, np.full(len(triangles), shell_size * shell_count)])
    return np.vstack([*(layer + shell_size * shell for shell in range(shell_count - 1)), central_fan])


def make_graded_shells(inner: np.ndarray, outer: np.ndarray, layer_count: int) -> np.ndarray:
    """Return shells from just outside ``inner`` to ``outer``, with thickness proportional to radius."""
    ratio = np.linalg.norm(outer, axis=1, keepdims=True) / np.linalg.norm(inner, axis=1, keepdims=True)
    return inner * ratio ** (np.arange(1, layer_count + 1) / layer_count)[:, None, None]


def compute_interpolation_weights(shell: np.ndarray, triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return weights (points, nodes) that interpolate ``shell`` where the rays to ``points`` cross it."""
    inverses = np.linalg.inv(shell[triangles])
    weights = np.zeros((len(points), len(shell)))
    for row, point in zip(weights, points, strict=True):
        barycentric = point @ inverses
        triangle_index = barycentric.min(axis=1).argmax()
        row[triangles[triangle_index]] = barycentric[triangle_index] / barycentric[triangle_index].sum()
    return weights
