"""The static bidomain equation by linear finite elements, and the lead field that follows from it.

With K the stiffness matrix of the bulk conductivity and Ki that of the intracellular one, the potential u
of a transmembrane potential V solves K u = -Ki V. K is symmetric, so an electrode that reads w'u reads
-(Ki K^-1 w)'V: one solve per electrode serves every beat.
"""

import numpy as np
from scipy import sparse
from skfem import Basis, BilinearForm, ElementTetP1, MeshTet
from skfem.helpers import dot, grad, mul

from ..anatomy import ventricle
from ..anatomy.torso import Anatomy
from .mesh import Resolution, compute_interpolation_weights, make_graded_shells, make_sphere, make_tetrahedra

_CENTROID_QUADRATURE = (
    np.full((3, 1), 0.25),
    np.array([1 / 6]),
)  # exact, as gradients are constant in an element
_GAUSS_POINTS = 0.1382 + 0.4472 * np.eye(4)  # an element's conductivity is the mean at these points


def assemble_stiffness(
    nodes: np.ndarray, elements: np.ndarray, conductivity: np.ndarray
) -> sparse.csr_matrix:
    """Assemble the matrix of -div(G grad u) with no current through the boundary; G is (elements, 3, 3)."""
    mesh = MeshTet(np.ascontiguousarray(nodes.T), np.ascontiguousarray(elements.T))
    tensor = np.ascontiguousarray(conductivity.transpose(1, 2, 0))[..., None]
    form = BilinearForm(lambda u, v, _: dot(mul(tensor, grad(u)), grad(v)))
    matrix = form.assemble(Basis(mesh, ElementTetP1(), quadrature=_CENTROID_QUADRATURE, disable_doflocs=True))
    matrix.resize(len(nodes), len(nodes))
    return matrix


def solve_potentials(matrix: sparse.csr_matrix, currents: np.ndarray, shell_size: int) -> np.ndarray:
    """Solve for each column of nodal ``currents``, which must sum to zero, with the centre as ground.

    A shell touches only the two next to it, so the matrix is block tridiagonal. Eliminating shell after
    shell with dense products is several times as fast as a general sparse factorisation.
    """
    shells = [slice(start, start + shell_size) for start in range(0, len(currents) - 1, shell_size)]
    potentials = np.zeros_like(currents)
    inverses: list[np.ndarray] = []
    for inner, shell in zip([None, *shells], shells, strict=False):
        block = matrix[shell, shell].toarray()
        right_hand_side = currents[shell]
        if inner is not None:
            coupling = matrix[shell, inner]
            block -= coupling @ (coupling @ inverses[-1]).T
            right_hand_side = right_hand_side - coupling @ potentials[inner]
        inverses.append(_invert_in_place(block))
        potentials[shell] = inverses[-1] @ right_hand_side
    for shell, outer, inverse in reversed(list(zip(shells, shells[1:], inverses, strict=False))):
        potentials[shell] -= inverse @ (matrix[shell, outer] @ potentials[outer])
    return potentials


def _invert_in_place(block: np.ndarray) -> np.ndarray:
    """Invert a positive definite matrix in place, by recursive Schur complements.

    SciPy's Cholesky routines hold the GIL. Matrix products release it, so patients can be
    solved in threads, and the canvas stays responsive.
    """
    if len(block) <= 96:
        block[:] = np.linalg.inv(block)
        return block
    first = slice(len(block) // 2)
    second = slice(len(block) // 2, None)
    weights = _invert_in_place(block[first, first]) @ block[first, second]
    block[second, second] -= block[first, second].T @ weights
    block[first, second] = -weights @ _invert_in_place(block[second, second])
    block[first, first] -= block[first, second] @ weights.T
    block[second, first] = block[first, second].T
    return block


def compute_lead_field(anatomy: Anatomy, electrodes: np.ndarray, resolution: Resolution) -> np.ndarray:
    """Return each electrode's potential, against their mean, per unit of V at each node of the wall.

    The shape is (depths, wall directions, electrodes).
    """
    sphere = make_sphere(resolution.spacing)
    shells = make_torso_shells(anatomy, resolution)
    nodes = np.vstack([*shells, anatomy.heart_centre])
    bulk, intracellular = _assemble_matrices(anatomy, nodes, resolution)

    centre = anatomy.heart_centre
    electrode_weights = compute_interpolation_weights(
        shells[-1] - centre, sphere.triangles, electrodes - centre
    )
    currents = np.zeros((len(nodes), len(electrodes)))
    currents[-1 - len(sphere.directions) : -1] = (electrode_weights - electrode_weights.mean(axis=0)).T
    potentials = solve_potentials(bulk, currents, len(sphere.directions))
    lead_field = -(intracellular @ potentials)[:-1].reshape(*shells.shape[:2], -1)
    return lead_field[
        resolution.cavity_layers - 1 : resolution.cavity_layers + resolution.wall_layers,
        : sphere.wall_direction_count,
    ]


def make_torso_shells(anatomy: Anatomy, resolution: Resolution) -> np.ndarray:
    """Return the node positions, of shape (shells, directions, 3)."""
    directions = make_sphere(resolution.spacing).directions
    cavity = (
        np.sqrt(np.arange(1, resolution.cavity_layers) / resolution.cavity_layers)[:, None]
        * ventricle.ENDOCARDIUM
    )
    semi_axes = np.vstack([cavity, ventricle.compute_semi_axes(resolution.depths)])
    heart = anatomy.from_heart_coordinates(semi_axes[:, None] * directions)
    centre = anatomy.heart_centre
    body = centre + make_graded_shells(
        heart[-1] - centre, anatomy.project_to_skin(heart[-1]) - centre, resolution.body_layers
    )
    return np.concatenate([heart, body])


def _assemble_matrices(
    anatomy: Anatomy, nodes: np.ndarray, resolution: Resolution
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Return the stiffness matrices of the bulk and the intracellular conductivity."""
    sphere = make_sphere(resolution.spacing)
    shell_count = len(nodes) // len(sphere.directions)
    elements = make_tetrahedra(sphere.triangles, shell_count)
    shell, direction = np.divmod(elements, len(sphere.directions))
    depth = (
        np.where(shell == shell_count, -1, shell).mean(axis=1) - resolution.cavity_layers + 1
    ) / resolution.wall_layers
    is_wall = (depth > 0) & (depth < 1) & (direction < sphere.wall_direction_count).all(axis=1)
    is_outside_heart = depth > 1

    passive = np.full(len(elements), anatomy.blood_conductivity)
    passive[is_outside_heart] = anatomy.compute_passive_conductivity(
        _GAUSS_POINTS @ nodes[elements[is_outside_heart]]
    ).mean(axis=1)
    centroids = anatomy.to_heart_coordinates(nodes[elements[is_wall]].mean(axis=1))
    fibres = ventricle.compute_fibre_directions(centroids, depth[is_wall]) @ anatomy.heart_axes
    intracellular = _make_conductivity_tensors(fibres, *anatomy.intracellular_conductivity)
    bulk = passive[:, None, None] * np.eye(3)
    bulk[is_wall] = intracellular + _make_conductivity_tensors(fibres, *anatomy.extracellular_conductivity)
    return assemble_stiffness(nodes, elements, bulk), assemble_stiffness(
        nodes, elements[is_wall], intracellular
    )


def _make_conductivity_tensors(fibres: np.ndarray, longitudinal: float, transverse: float) -> np.ndarray:
    return transverse * np.eye(3) + (longitudinal - transverse) * fibres[:, :, None] * fibres[:, None, :]
