"""The transmembrane potential during the ST segment, in millivolts: healthy patterns and lesions."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ..anatomy import ventricle
from ..anatomy.segments import SEGMENTS, Segment
from .mesh import Resolution, make_sphere
from .options import LESION_TYPES

DEFICIT_RANGE = (20.0, 40.0)  # mV by which a lesion's potential lies under the healthy tissue's
THICKNESS_RANGE = (0.35, 0.65)  # fraction of the wall's thickness in a lesion that is not transmural
MAX_CENTRE_OFFSET = 0.5  # of a lesion's centre, where 1 is the edge of its segment
BORDER_WIDTH = 10.0  # mm along the wall
BORDER_DEPTH = 1 / 3  # fraction of the wall's thickness

# Repolarisation gradients in mV: from endocardium to epicardium, then towards the lateral wall, the
# anterior wall and the apex. They and the SDs below were fitted to healthy people's ST levels.
MEAN_GRADIENTS = np.array([16.0, 1.3, -1.7, 6.2])
STRENGTH_SD = 0.55  # relative, of the whole pattern
GRADIENT_SD = 1.0  # mV, of each gradient
PATCH_SD = 1.5  # mV, of a local deviation centred on each segment
PATCH_WIDTH = 15.0  # mm
WITHIN_PERSON_VARIANCE_FRACTION = 0.25  # the rest of the variance is between people

_LESIONS_PER_CHUNK = 1024


@dataclass(frozen=True)
class Lesions:
    """Each array has one entry per lesion."""

    centre: np.ndarray  # on the mid-wall, in the heart's coordinates
    radius: np.ndarray  # mm
    type_index: np.ndarray  # into LESION_TYPES
    thickness: np.ndarray
    deficit: np.ndarray


def draw_lesions(
    zones: np.ndarray, type_indices: np.ndarray, radius_range: tuple[float, float], rng: np.random.Generator
) -> Lesions:
    """Draw one random lesion for each segment number in ``zones``."""
    offsets = rng.uniform(-MAX_CENTRE_OFFSET, MAX_CENTRE_OFFSET, (2, len(zones)))
    centre = np.empty((len(zones), 3))
    for segment in SEGMENTS:
        in_segment = zones == segment.number
        centre[in_segment] = ventricle.locate_in_segment(segment, *offsets[:, in_segment])
    return Lesions(
        centre=centre,
        radius=rng.uniform(*radius_range, len(zones)),
        type_index=type_indices,
        thickness=rng.uniform(*THICKNESS_RANGE, len(zones)),
        deficit=rng.uniform(*DEFICIT_RANGE, len(zones)),
    )


def make_typical_lesion(zone: int, lesion_type: str, radius: float) -> Lesions:
    """Return one lesion of mean thickness and deficit, at the centre of its segment."""
    return Lesions(
        centre=_locate_centre(SEGMENTS[zone - 1]),
        radius=np.array([radius]),
        type_index=np.array([LESION_TYPES.index(lesion_type)]),
        thickness=np.array([np.mean(THICKNESS_RANGE)]),
        deficit=np.array([np.mean(DEFICIT_RANGE)]),
    )


def compute_lesion_potentials(
    lesions: Lesions, lead_field: np.ndarray, resolution: Resolution, heart_size: float = 1.0
) -> np.ndarray:
    """Return what the lesions add at the electrodes of ``lead_field``, of shape (lesions, electrodes).

    A lesion is a disc along the wall times a profile across it, so it is never evaluated on all nodes.
    """
    wall_points = get_mid_wall_points(resolution)
    depth_count, _, electrode_count = lead_field.shape
    field_by_direction = lead_field.transpose(1, 0, 2).reshape(len(wall_points), -1)
    inner_profile = (lesions.thickness[:, None] - resolution.depths) / BORDER_DEPTH
    profiles = {"subendocardial": inner_profile, "transmural": 1.0, "subepicardial": inner_profile[:, ::-1]}
    type_masks = [(lesions.type_index == index)[:, None] for index in range(len(LESION_TYPES))]
    depth_weights = smoothstep(np.select(type_masks, [profiles[name] for name in LESION_TYPES]))
    depth_weights *= -lesions.deficit[:, None]

    potentials = np.empty((len(depth_weights), electrode_count))
    for start in range(0, len(potentials), _LESIONS_PER_CHUNK):
        chunk = slice(start, start + _LESIONS_PER_CHUNK)
        distances = heart_size * cdist(lesions.centre[chunk], wall_points)
        wall_weights = smoothstep((lesions.radius[chunk, None] - distances) / BORDER_WIDTH)
        potentials_by_depth = (wall_weights @ field_by_direction).reshape(len(wall_weights), depth_count, -1)
        potentials[chunk] = np.einsum("rd,rde->re", depth_weights[chunk], potentials_by_depth)
    return potentials


def draw_healthy_potentials(
    beat_count: int,
    lead_field: np.ndarray,
    resolution: Resolution,
    rng: np.random.Generator,
    average_person: bool,
) -> np.ndarray:
    """Draw one person's beats without a lesion, of shape (beats, electrodes).

    With ``average_person``, only the beats vary around the population's mean pattern.
    """
    wall_points = get_mid_wall_points(resolution)
    uniform_field = lead_field.sum(axis=0)
    transmural_field = np.tensordot(0.5 - resolution.depths, lead_field, 1)
    gradient_maps = np.vstack(
        [transmural_field.sum(axis=0), (wall_points / ventricle.MID_WALL).T @ uniform_field]
    )
    segment_centres = np.vstack([_locate_centre(segment) for segment in SEGMENTS])
    patches = np.exp(-0.5 * (cdist(segment_centres, wall_points) / PATCH_WIDTH) ** 2)
    mean_map = MEAN_GRADIENTS @ gradient_maps
    modes = np.vstack(
        [
            STRENGTH_SD * mean_map,
            GRADIENT_SD * gradient_maps,
            PATCH_SD * patches @ uniform_field,
            PATCH_SD * patches @ transmural_field,
        ]
    )
    person_sd = 0 if average_person else np.sqrt(1 - WITHIN_PERSON_VARIANCE_FRACTION)
    person_weights = person_sd * rng.standard_normal(len(modes))
    beat_weights = np.sqrt(WITHIN_PERSON_VARIANCE_FRACTION) * rng.standard_normal((beat_count, len(modes)))
    return mean_map + (person_weights + beat_weights) @ modes


def get_mid_wall_points(resolution: Resolution) -> np.ndarray:
    sphere = make_sphere(resolution.spacing)
    return sphere.directions[: sphere.wall_direction_count] * ventricle.MID_WALL


def smoothstep(x: np.ndarray) -> np.ndarray:
    """The cubic step that rises from 0 to 1 as ``x`` goes from -1/2 to 1/2."""
    t = np.clip(x + 0.5, 0, 1)
    return t * t * (3 - 2 * t)


def _locate_centre(segment: Segment) -> np.ndarray:
    return ventricle.locate_in_segment(segment, np.zeros(1), np.zeros(1))
