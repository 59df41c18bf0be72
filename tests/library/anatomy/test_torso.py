from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia.anatomy import ventricle
from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES, count_electrodes
from orangecontrib.ischemia.anatomy.segments import get_segment
from orangecontrib.ischemia.anatomy.torso import Anatomy, draw_virtual_patient
from orangecontrib.ischemia.simulation.conduction import make_torso_shells
from orangecontrib.ischemia.simulation.mesh import Resolution


def locate_segment_centre(number):
    return Anatomy().from_heart_coordinates(
        ventricle.locate_in_segment(get_segment(number), np.zeros(1), np.zeros(1))
    )[0]


def test_the_walls_face_the_way_that_their_names_say():
    left, back, up = range(3)
    assert (
        locate_segment_centre(7)[up] > locate_segment_centre(10)[up] + 30
        and locate_segment_centre(7)[back] < locate_segment_centre(10)[back]
    )
    assert (
        locate_segment_centre(16)[left] > locate_segment_centre(14)[left] + 20
        and locate_segment_centre(16)[back] > locate_segment_centre(14)[back]
    )
    assert np.sign(locate_segment_centre(17) - Anatomy().heart_centre).tolist() == [1, -1, -1]
    assert np.linalg.det(Anatomy().heart_axes) == pytest.approx(1)


def test_fibres_lie_in_the_wall_and_turn_from_a_right_to_a_left_handed_helix():
    depth = np.array([0, 0.5, 1])
    fibres = ventricle.compute_fibre_directions(ventricle.compute_semi_axes(depth) * [1, 0, 0], depth)
    np.testing.assert_allclose(fibres, [[0, 0.5, 0.866], [0, 1, 0], [0, 0.5, -0.866]], atol=1e-3)


@given(st.integers(0, 2**32))
def test_every_patient_has_the_heart_inside_and_the_electrodes_on_the_skin(seed):
    patient = draw_virtual_patient(np.random.default_rng(seed))
    radii = np.linalg.norm(make_torso_shells(patient, Resolution(8)) - patient.heart_centre, axis=2)
    assert (np.diff(radii, axis=0) > 0).all()
    electrodes = patient.locate_sites(np.array(list(HUNDRED_SITES.values()), dtype=float))
    np.testing.assert_allclose(patient.project_to_skin(electrodes), electrodes, atol=0.1)


def test_everything_varies_between_patients():
    one, other = (draw_virtual_patient(np.random.default_rng(seed)) for seed in (0, 1))
    assert all(getattr(one, field.name) != getattr(other, field.name) for field in fields(Anatomy))


def test_a_shift_is_millimetres_along_the_skin():
    sites = np.array([[36.0, -3], [-150, 5]])
    moved = Anatomy().locate_sites(sites, np.array([[6, 8], [-8, 6]])) - Anatomy().locate_sites(sites)
    np.testing.assert_allclose(np.linalg.norm(moved, axis=1), 10, rtol=0.01)


def test_electrodes_are_counted_with_their_reference():
    assert count_electrodes(HUNDRED_SITES) == len(set(HUNDRED_SITES.values())) == 100
    assert count_electrodes(["I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"]) == 9
    assert [count_electrodes(leads) for leads in (["I"], ["I", "II"], ["aVF"], ["V2"])] == [2, 3, 3, 4]
    assert count_electrodes(["V2", "LL", "B24"]) == 5
