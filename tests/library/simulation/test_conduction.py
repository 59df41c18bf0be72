import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.linalg import spsolve

from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES
from orangecontrib.ischemia.anatomy.torso import Anatomy
from orangecontrib.ischemia.simulation import conduction
from orangecontrib.ischemia.simulation.mesh import Resolution, make_sphere, make_tetrahedra
from orangecontrib.ischemia.simulation.sources import compute_lesion_potentials, make_typical_lesion

COARSE = Resolution(spacing=9, wall_layers=3, body_layers=5)
DIPOLE_BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "dipole.py"
SITES = np.array(list(HUNDRED_SITES.values()), dtype=float)


def solve_lead_field(anatomy, resolution=COARSE):
    return conduction.compute_lead_field(anatomy, anatomy.locate_sites(SITES), resolution)


@pytest.mark.parametrize("moment", [(0, 0, 1), (1, 0, 0)])
def test_dipole_in_a_sphere_converges_to_the_closed_form(moment):
    compute_dipole_error = runpy.run_path(DIPOLE_BENCHMARK)["compute_dipole_error"]
    coarse, fine = (compute_dipole_error(spacing, np.array(moment)) for spacing in (10, 5))
    assert fine < 0.02
    assert fine < coarse / 2.5  # linear elements are of second order


def test_torso_maps_converge():
    def compute_maps(resolution):
        field = solve_lead_field(Anatomy(), resolution)
        lesions = (make_typical_lesion(zone, "transmural", 22) for zone in range(1, 18))
        return np.vstack([compute_lesion_potentials(lesion, field, resolution) for lesion in lesions])

    coarse, medium, default = (
        compute_maps(resolution)
        for resolution in (COARSE, Resolution(6, wall_layers=4, body_layers=8), Resolution())
    )
    coarse_error, medium_error = (
        np.linalg.norm(other - default) / np.linalg.norm(default) for other in (coarse, medium)
    )
    assert medium_error < 0.06
    assert medium_error < coarse_error / 1.8


def test_lead_field_equals_a_direct_solve_of_one_beat():
    anatomy = Anatomy()
    sphere = make_sphere(COARSE.spacing)
    shells = conduction.make_torso_shells(anatomy, COARSE)
    nodes = np.vstack([*shells, anatomy.heart_centre])
    bulk, intracellular = conduction._assemble_matrices(anatomy, nodes, COARSE)
    beat = np.zeros(shells.shape[:2])
    wall = beat[1:5, : sphere.wall_direction_count]
    wall[:] = np.random.default_rng(0).normal(size=wall.shape)

    direct = spsolve(bulk[:-1, :-1].tocsc(), -(intracellular @ np.r_[beat.ravel(), 0])[:-1])
    on_skin = direct.reshape(beat.shape)[-1, ::7]
    field = conduction.compute_lead_field(anatomy, shells[-1, ::7], COARSE)
    np.testing.assert_allclose(np.tensordot(wall, field, 2), on_skin - on_skin.mean(), atol=1e-10)


def test_a_uniform_ventricle_gives_no_potential():
    field = solve_lead_field(Anatomy())
    assert abs(field.sum(axis=(0, 1))).max() < 1e-9 * abs(field).max()


@pytest.mark.parametrize(
    "change",
    [
        {"lung_conductivity": 0.22},
        {"blood_conductivity": 0.22},
        {"intracellular_conductivity": (0.17, 0.066)},
    ],
)
def test_lungs_blood_and_unequal_anisotropy_shape_the_map(change):
    lesion = make_typical_lesion(11, "transmural", 22)
    default, other = (
        compute_lesion_potentials(lesion, solve_lead_field(anatomy), COARSE)[0]
        for anatomy in (Anatomy(), replace(Anatomy(), **change))
    )
    assert np.linalg.norm(default - other) > 0.1 * np.linalg.norm(default)


def test_elements_fill_the_torso_without_overlap():
    anatomy = Anatomy()
    resolution = Resolution()
    triangles = make_sphere(resolution.spacing).triangles
    shells = conduction.make_torso_shells(anatomy, resolution)
    vertices = np.vstack([*shells, anatomy.heart_centre])[make_tetrahedra(triangles, len(shells))]
    volumes = abs(np.linalg.det(vertices[:, 1:] - vertices[:, :1])) / 6
    enclosed = abs(np.linalg.det(shells[-1][triangles] - anatomy.heart_centre)).sum() / 6
    assert volumes.min() > 0
    assert volumes.sum() == pytest.approx(enclosed, rel=1e-9)
    box = np.random.default_rng(0).uniform([-165, -110, -330], [165, 110, 200], (100_000, 3))
    assert enclosed == pytest.approx(anatomy.contains(box).mean() * 330 * 220 * 530, rel=0.04)
