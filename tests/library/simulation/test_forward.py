from dataclasses import fields, replace

import numpy as np
import pytest

from orangecontrib.ischemia.anatomy.torso import Anatomy
from orangecontrib.ischemia.simulation import conduction, forward
from orangecontrib.ischemia.simulation.mesh import Resolution

MODEL_ARGUMENTS = (
    Anatomy(),
    Anatomy().locate_sites(np.array([[0.0, 0], [90, 0], [180, 5]])),
    Resolution(12, wall_layers=2, body_layers=3),
)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ISCHEMIA_CACHE", str(tmp_path / "cache"))


def load_lead_field():
    return forward.ForwardModel(*MODEL_ARGUMENTS).lead_field


def list_cache_files():
    return list(forward.get_cache_directory().rglob("*.pkl"))


def test_a_cached_torso_is_not_solved_again(monkeypatch):
    first = load_lead_field()
    monkeypatch.delattr(conduction, "compute_lead_field")
    np.testing.assert_array_equal(load_lead_field(), first)


def test_everything_that_shapes_a_lead_field_is_in_its_key(monkeypatch):
    def vary_each_field(value):
        return [
            replace(value, **{field.name: np.add(getattr(value, field.name), 1).tolist()})
            for field in fields(value)
        ]

    monkeypatch.setattr(conduction, "compute_lead_field", lambda *_: np.zeros(1))
    anatomy, electrodes, resolution = MODEL_ARGUMENTS
    cases = [MODEL_ARGUMENTS, (anatomy, electrodes + 1e-9, resolution)]
    cases += [(other, electrodes, resolution) for other in vary_each_field(anatomy)]
    cases += [(anatomy, electrodes, other) for other in vary_each_field(resolution)]
    for case in cases:
        forward.ForwardModel(*case)
    monkeypatch.setattr(forward, "_compute_solver_digest", lambda: "a later release")
    load_lead_field()
    assert len(list_cache_files()) == len(cases) + 1


@pytest.mark.parametrize("byte_count", [0, 20, 500])
def test_a_damaged_file_is_recomputed(byte_count):
    first = load_lead_field()
    [path] = list_cache_files()
    content = path.read_bytes()
    path.write_bytes(content[:byte_count])
    np.testing.assert_array_equal(load_lead_field(), first)
    assert path.read_bytes() == content


def test_a_cache_that_cannot_be_written_gives_the_same_result(tmp_path, monkeypatch):
    first = load_lead_field()
    (tmp_path / "file").touch()
    monkeypatch.setenv("ISCHEMIA_CACHE", str(tmp_path / "file"))
    np.testing.assert_array_equal(load_lead_field(), first)
    forward.trim_cache()


def test_trimming_keeps_the_cache_within_its_limit(monkeypatch):
    monkeypatch.setattr(conduction, "compute_lead_field", lambda *_: np.zeros(25_000))
    for shift in range(3):
        forward.ForwardModel(MODEL_ARGUMENTS[0], MODEL_ARGUMENTS[1] + shift)
    monkeypatch.setattr(forward, "MAX_CACHE_BYTES", 250_000)
    forward.trim_cache()
    assert len(list_cache_files()) == 2
