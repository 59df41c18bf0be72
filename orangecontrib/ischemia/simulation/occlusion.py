"""Coronary occlusions: transmural lesions that cover an artery's territory downstream of a blockage.

A territory is a sector of the bullseye between two angles and two levels (see ``anatomy.ventricle``). The
typical sectors are those of the AHA's 17-segment model. Their variation is assumed, not fitted.
"""

from dataclasses import dataclass

import numpy as np

from ..anatomy import ventricle
from ..anatomy.segments import ARTERIES, SEGMENTS
from .mesh import Resolution
from .sources import BORDER_WIDTH, DEFICIT_RANGE, get_mid_wall_points, smoothstep

ARTERY_NAMES = tuple(sorted(ARTERIES))
# The circumflex artery, not the right one, supplies the inferior wall in about one person in ten.
LEFT_DOMINANCE_PROBABILITY = 0.1

# Borders between the territories, in degrees of the bullseye, and how far each varies between people.
_LAD_LCX_BORDER = 60.0
_LAD_RCA_BORDER = 180.0
_RCA_LCX_BORDER = 300.0
_BORDER_SD = 15.0
# The LAD wraps around the apex up to a level in this range. The other two territories end there.
_APICAL_BORDER_RANGE = (0.1, 0.35)
# A distal blockage spares this much: of the LAD's levels from the base, and of the others' angles.
_MAX_SPARED_FRACTION = 0.5

_SEGMENT_GRID_SIZE = 5  # points along each side of a segment, at which its involvement is averaged


@dataclass(frozen=True)
class Occlusion:
    artery: str
    start_angle: float  # degrees; the territory runs anticlockwise to end_angle
    end_angle: float
    basal_level: float  # where the territory starts
    apical_border: float  # the level below which the LAD supplies the whole circumference
    deficit: float  # mV

    def compute_involvement(self, points: np.ndarray) -> np.ndarray:
        """Return 1 for mid-wall ``points`` inside the territory and 0 outside, with a smooth border."""
        level, angle = ventricle.compute_level_and_angle(points)
        centre_angle = np.radians(self.start_angle + self.end_angle) / 2
        half_span = np.radians(self.end_angle - self.start_angle) / 2
        angular_offset = np.abs((angle - centre_angle + np.pi) % (2 * np.pi) - np.pi)
        # Signed distances in mm, positive inside.
        inside_sector = (half_span - angular_offset) * np.hypot(points[:, 0], points[:, 1])
        below_blockage = (self.basal_level - level) * ventricle.MERIDIAN_LENGTH
        inside_apex = (self.apical_border - level) * ventricle.MERIDIAN_LENGTH
        if self.artery == "LAD":
            distance = np.maximum(np.minimum(inside_sector, below_blockage), inside_apex)
        else:
            distance = np.minimum(inside_sector, -inside_apex)
        return smoothstep(distance / BORDER_WIDTH)

    def compute_segment_involvement(self) -> np.ndarray:
        """Return the fraction of each of the 17 segments that lies in the territory."""
        return self.compute_involvement(_SEGMENT_POINTS).reshape(len(SEGMENTS), -1).mean(axis=1)

    def find_central_segment(self) -> int:
        """Return the number of the segment whose mean point is nearest to that of the territory."""
        centre = np.average(_SEGMENT_POINTS, axis=0, weights=self.compute_involvement(_SEGMENT_POINTS))
        segment_centres = _SEGMENT_POINTS.reshape(len(SEGMENTS), -1, 3).mean(axis=1)
        return SEGMENTS[int(np.linalg.norm(segment_centres - centre, axis=1).argmin())].number

    def compute_potentials(self, lead_field: np.ndarray, resolution: Resolution) -> np.ndarray:
        """Return the millivolts that the occlusion adds at the electrodes of ``lead_field``."""
        return (
            -self.deficit * self.compute_involvement(get_mid_wall_points(resolution)) @ lead_field.sum(axis=0)
        )


def draw_occlusion(artery: str, rng: np.random.Generator) -> Occlusion:
    """Draw an occlusion of ``artery`` at a random site, in a heart with random territories and dominance.

    An occluded right coronary artery is always dominant: a non-dominant one supplies only the right
    ventricle, which has no sources in this model.
    """
    borders = rng.normal([_LAD_LCX_BORDER, _LAD_RCA_BORDER, _RCA_LCX_BORDER], _BORDER_SD)
    anterolateral_border, septal_border, inferolateral_border = borders
    spared_fraction = rng.uniform(0, _MAX_SPARED_FRACTION)
    is_left_dominant = rng.random() < LEFT_DOMINANCE_PROBABILITY
    basal_level = ventricle.CLOSURE_LEVEL
    if artery == "LAD":
        start_angle, end_angle = anterolateral_border, septal_border
        basal_level = 1 - spared_fraction
    elif artery == "RCA":
        # The artery reaches the left ventricle at the septum, and ends in its posterolateral branches.
        start_angle, end_angle = septal_border, inferolateral_border
        start_angle += spared_fraction * (end_angle - start_angle)
    else:
        # The circumflex starts at the anterolateral wall, and runs clockwise towards the inferior wall.
        start_angle = septal_border if is_left_dominant else inferolateral_border
        end_angle = anterolateral_border + 360
        end_angle -= spared_fraction * (end_angle - start_angle)
    return Occlusion(
        artery,
        start_angle,
        end_angle,
        basal_level,
        rng.uniform(*_APICAL_BORDER_RANGE),
        rng.uniform(*DEFICIT_RANGE),
    )


def _sample_segment_points() -> np.ndarray:
    offsets = (2 * np.arange(_SEGMENT_GRID_SIZE) + 1) / _SEGMENT_GRID_SIZE - 1
    longitudinal, angular = (grid.ravel() for grid in np.meshgrid(offsets, offsets))
    return np.vstack([ventricle.locate_in_segment(segment, longitudinal, angular) for segment in SEGMENTS])


_SEGMENT_POINTS = _sample_segment_points()
