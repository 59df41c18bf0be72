"""The solver against a closed form: a current dipole off the centre of an insulated, uniform sphere."""

import numpy as np

from orangecontrib.ischemia.simulation.conduction import assemble_stiffness, solve_potentials
from orangecontrib.ischemia.simulation.mesh import make_sphere, make_tetrahedra

_POSITION = np.array([0.2, -0.1, 0.3])
_SOURCE_RADIUS = 0.35


def compute_surface_potential(points: np.ndarray, position: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """Return the potential on a unit sphere of unit conductivity: the gradient of its Neumann function."""
    offsets = points - position
    distance = np.linalg.norm(offsets, axis=1, keepdims=True)
    image = (points + offsets / distance) / (distance + (points * offsets).sum(axis=1, keepdims=True))
    return (2 * offsets / distance**3 + image) @ moment / (4 * np.pi)


def compute_dipole_error(spacing: float, moment: np.ndarray) -> float:
    """Return the relative error over the surface, with the torso's own mesh, assembly and solver.

    The source is spread evenly about the dipole's position, which leaves the field outside it the same.
    """
    sphere = make_sphere(spacing)
    shell_count = round(60 / spacing)
    radii = np.arange(1, shell_count + 1) / shell_count
    nodes = np.vstack([*(radius * sphere.directions for radius in radii), np.zeros(3)])
    elements = make_tetrahedra(sphere.triangles, shell_count)
    vertices = nodes[elements]
    volumes = abs(np.linalg.det(vertices[:, 1:] - vertices[:, :1])) / 6
    relative_distances = np.linalg.norm(vertices.mean(axis=1) - _POSITION, axis=1) / _SOURCE_RADIUS
    density = np.maximum(1 - relative_distances**2, 0) ** 2
    density /= density @ volumes

    # As in the heart, the source is an intracellular conductivity times a transmembrane gradient.
    source = assemble_stiffness(nodes, elements, density[:, None, None] * np.eye(3)) @ (nodes @ moment)
    bulk = assemble_stiffness(nodes, elements, np.tile(np.eye(3), (len(elements), 1, 1)))
    computed = solve_potentials(bulk, source[:, None], len(sphere.directions))[
        -1 - len(sphere.directions) : -1, 0
    ]
    exact = compute_surface_potential(sphere.directions, _POSITION, moment)
    return float(np.std(computed - exact) / np.std(exact))
