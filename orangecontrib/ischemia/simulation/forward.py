"""The forward model: from a torso and the sources in its heart to the potentials at electrodes."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import joblib
import numpy as np

from ..anatomy.torso import Anatomy
from ..io.cache import get_cache_root
from .mesh import Resolution
from .occlusion import Occlusion
from .sources import Lesions, compute_lesion_potentials, draw_healthy_potentials

MAX_CACHE_BYTES = 1 << 30
_SOLVER_FILES = ("anatomy/torso.py", "anatomy/ventricle.py", "simulation/conduction.py", "simulation/mesh.py")
_DEFAULT_RESOLUTION = Resolution()
_MICROVOLTS_PER_MILLIVOLT = 1000


class ForwardModel:
    """One torso, solved once and cached on disk. Potentials are microvolts against the electrodes' mean.

    Parameters
    ----------
    anatomy : Anatomy
    electrodes : ndarray of shape (electrodes, 3)
        Points on the skin, as ``anatomy.locate_sites`` gives them.
    resolution : Resolution

    Examples
    --------
    >>> model = ForwardModel(Anatomy(), Anatomy().locate_sites(np.array([[0.0, 0], [90, 0]])))
    >>> model.simulate_healthy_beats(5, np.random.default_rng(0)).shape
    (5, 2)
    """

    def __init__(
        self, anatomy: Anatomy, electrodes: np.ndarray, resolution: Resolution = _DEFAULT_RESOLUTION
    ) -> None:
        self.anatomy = anatomy
        self.resolution = resolution
        arguments = anatomy, electrodes, resolution, _compute_solver_digest()
        try:
            lead_field = joblib.Memory(get_cache_directory(), verbose=0).cache(_solve_lead_field)(*arguments)
        except OSError:  # The cache is not writable.
            lead_field = _solve_lead_field(*arguments)
        self.lead_field = lead_field.astype(float)

    def simulate_healthy_beats(
        self, beat_count: int, rng: np.random.Generator, average_person: bool = True
    ) -> np.ndarray:
        """Return one person's beats without a lesion, of shape (beats, electrodes)."""
        return _MICROVOLTS_PER_MILLIVOLT * draw_healthy_potentials(
            beat_count, self.lead_field, self.resolution, rng, average_person
        )

    def compute_lesion_effects(self, lesions: Lesions) -> np.ndarray:
        """Return what each lesion adds to a beat, of shape (lesions, electrodes)."""
        return _MICROVOLTS_PER_MILLIVOLT * compute_lesion_potentials(
            lesions, self.lead_field, self.resolution, self.anatomy.heart_size
        )

    def compute_occlusion_effects(self, occlusions: Sequence[Occlusion]) -> np.ndarray:
        """Return what each occlusion adds to a beat, of shape (occlusions, electrodes)."""
        potentials = [
            occlusion.compute_potentials(self.lead_field, self.resolution) for occlusion in occlusions
        ]
        return _MICROVOLTS_PER_MILLIVOLT * np.array(potentials)


def get_cache_directory() -> Path:
    return get_cache_root() / "lead-fields"


def trim_cache() -> None:
    with suppress(OSError):
        joblib.Memory(get_cache_directory(), verbose=0).reduce_size(MAX_CACHE_BYTES)


def _solve_lead_field(
    anatomy: Anatomy, electrodes: np.ndarray, resolution: Resolution, solver_digest: str
) -> np.ndarray:
    """``solver_digest`` only extends the cache key, since joblib tracks the source of this function alone."""
    from .conduction import compute_lead_field

    return compute_lead_field(anatomy, electrodes, resolution).astype(np.float32)


@cache
def _compute_solver_digest() -> str:
    return joblib.hash([(Path(__file__).parents[1] / name).read_bytes() for name in _SOLVER_FILES])
