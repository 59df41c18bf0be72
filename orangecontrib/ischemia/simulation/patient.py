"""One simulated patient: reproducible random streams, a forward model, and beats."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..anatomy.electrodes import LIMB_LEADS, LIMB_SITES, Layout
from ..anatomy.segments import SEGMENTS
from ..anatomy.torso import Anatomy, draw_virtual_patient
from .forward import ForwardModel
from .occlusion import ARTERY_NAMES, Occlusion, draw_occlusion
from .options import LESION_TYPES
from .sources import draw_lesions


class RandomStream(IntEnum):
    """Each has its own generator, so that changing one option leaves the other draws as they are."""

    ANATOMY = 0
    PLACEMENT = 1
    HEALTHY = 2
    LESIONS = 3
    NOISE = 4


class BeatLabels(NamedTuple):
    """The labels of ischemic beats."""

    zone: np.ndarray
    lesion_type_index: np.ndarray
    lesion_radius: np.ndarray
    artery_index: np.ndarray  # into ARTERY_NAMES; NaN for a round lesion


@dataclass(frozen=True)
class SimulatedPatient:
    study_seed: int
    index: int
    is_standard: bool  # the standard torso, with its electrodes exactly in position

    def make_rng(self, stream: RandomStream) -> np.random.Generator:
        return np.random.default_rng(
            np.random.SeedSequence(self.study_seed, spawn_key=(self.index, int(stream)))
        )

    def solve_forward_model(self, layout: Layout, misplacement: float) -> ForwardModel:
        sites = np.array(list(layout.values()), dtype=float)
        if self.is_standard:
            return ForwardModel(Anatomy(), Anatomy().locate_sites(sites))
        anatomy = draw_virtual_patient(self.make_rng(RandomStream.ANATOMY))
        shifts = misplacement * self.make_rng(RandomStream.PLACEMENT).standard_normal(sites.shape)
        return ForwardModel(anatomy, anatomy.locate_sites(sites, shifts))

    def simulate_lesions(
        self,
        model: ForwardModel,
        beats_per_zone: int,
        type_indices: list[int],
        radius_range: tuple[float, float],
    ) -> tuple[np.ndarray, BeatLabels]:
        """Return the microvolts that ``beats_per_zone`` lesions in each zone add, with their labels."""
        zones = np.arange(1, len(SEGMENTS) + 1).repeat(beats_per_zone)
        # The lesion types rotate over beats, zones and patients, so that each zone gets all of them.
        rotation = np.arange(len(zones)) % beats_per_zone + zones + self.index * beats_per_zone
        lesions = draw_lesions(
            zones,
            np.take(type_indices, rotation, mode="wrap"),
            radius_range,
            self.make_rng(RandomStream.LESIONS),
        )
        labels = BeatLabels(zones, lesions.type_index, lesions.radius.round(1), np.full(len(zones), np.nan))
        return model.compute_lesion_effects(lesions), labels

    def draw_occlusions(self, count: int) -> list[Occlusion]:
        """Draw ``count`` occlusions, with the three arteries in rotation."""
        rng = self.make_rng(RandomStream.LESIONS)
        arteries = np.take(ARTERY_NAMES, self.index + np.arange(count), mode="wrap")
        return [draw_occlusion(str(artery), rng) for artery in arteries]

    def simulate_occlusions(self, model: ForwardModel, count: int) -> tuple[np.ndarray, BeatLabels]:
        """Return the microvolts that ``count`` occlusions add, with their labels."""
        occlusions = self.draw_occlusions(count)
        labels = BeatLabels(
            zone=np.array([occlusion.find_central_segment() for occlusion in occlusions]),
            lesion_type_index=np.full(count, LESION_TYPES.index("transmural")),
            lesion_radius=np.full(count, np.nan),
            artery_index=np.array([ARTERY_NAMES.index(occlusion.artery) for occlusion in occlusions]),
        )
        return model.compute_occlusion_effects(occlusions), labels

    def simulate_beats(
        self, model: ForwardModel, effects: np.ndarray, baseline_count: int, noise: float
    ) -> np.ndarray:
        """Return microvolts at the electrodes, of shape (beats, electrodes).

        First comes a healthy beat for each row of ``effects``, then a beat to which that row is added, and
        then ``baseline_count`` more healthy beats.
        """
        beat_count = 2 * len(effects) + baseline_count
        potentials = model.simulate_healthy_beats(
            beat_count, self.make_rng(RandomStream.HEALTHY), self.is_standard
        )
        potentials[len(effects) : 2 * len(effects)] += effects
        return potentials + self.make_rng(RandomStream.NOISE).normal(0, noise, potentials.shape)


def make_montage(lead_names: list[str], electrode_names: list[str], has_limb_leads: bool) -> np.ndarray:
    """Return the matrix from electrode potentials to leads. ``electrode_names`` start with RA, LA and LL.

    A lead is its electrode against Wilson's central terminal or, with ``has_limb_leads``, a limb lead.
    """
    limb_count = len(LIMB_SITES)
    montage = np.zeros((len(electrode_names), len(lead_names)))
    for weights, name in zip(montage.T, lead_names, strict=True):
        if has_limb_leads and name in LIMB_LEADS:
            weights[:limb_count] = LIMB_LEADS[name]
        else:
            weights[:limb_count] = -1 / limb_count
            weights[electrode_names.index(name)] += 1
    return montage
