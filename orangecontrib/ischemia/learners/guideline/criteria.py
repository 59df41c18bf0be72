"""The ECG criteria of the Fourth Universal Definition of Myocardial Infarction, and their exclusions.

The criteria are those of tables 2 and 3 in Thygesen et al., Circulation 2018;138:e618, with its limits for
the posterior and the right-sided leads. Amplitudes are in µV, where 1 mm is 100 µV, and durations in ms.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from .measures import POSTERIOR_LEADS, RIGHT_LEADS, EcgMeasures

INFARCTION = "infarction"
ISCHEMIA = "ischemia"

ANTERIOR = "anterior"
INFERIOR = "inferior"
LATERAL = "lateral"
POSTERIOR = "posterior"
RIGHT_VENTRICULAR = "right ventricular"
LEADS_BY_WALL = {
    ANTERIOR: ("V1", "V2", "V3", "V4"),
    INFERIOR: ("II", "III", "aVF"),
    LATERAL: ("I", "aVL", "V5", "V6"),
    POSTERIOR: POSTERIOR_LEADS,
    RIGHT_VENTRICULAR: RIGHT_LEADS,
}
WALLS = tuple(LEADS_BY_WALL)

PACED_RHYTHM = "paced rhythm"
LEFT_BUNDLE_BRANCH_BLOCK = "left bundle branch block"
OTHER_CONDUCTION_DEFECT = "right bundle branch block or other wide QRS"
HYPERTROPHY = "voltage of left ventricular hypertrophy"

_WALL_BY_LEAD = {lead: wall for wall, leads in LEADS_BY_WALL.items() for lead in leads}
_CHEST_LEADS = ("V1", "V2", "V3", "V4", "V5", "V6")
_LIMB_PAIRS = (("I", "aVL"), *combinations(LEADS_BY_WALL[INFERIOR], 2))
_STANDARD_PAIRS = (*_LIMB_PAIRS, *pairwise(_CHEST_LEADS))
CONTIGUOUS_PAIRS = (*_STANDARD_PAIRS, *pairwise(("V6", *POSTERIOR_LEADS)), RIGHT_LEADS)

_MM = 100  # µV
# The Definition does not quantify "horizontal". This is our limit on the rise from J to J + 80 ms.
_MAX_HORIZONTAL_RISE = 20
_MIN_WIDE_QRS_DURATION = 120
_MIN_SOKOLOW_LYON_VOLTAGE = 35 * _MM


class LeadSign(NamedTuple):
    """The ECGs in which one lead meets a criterion, and the wall to which that points."""

    wall: str
    lead: str
    is_met: np.ndarray
    #: Where the sign counts even in an ECG with a confounder.
    is_exempt: np.ndarray


@dataclass(frozen=True)
class Criterion:
    name: str
    disease: str
    walls: tuple[str, ...]  # to which its signs can point
    find_signs: Callable[[EcgMeasures], Iterator[LeadSign]]


def find_confounders(ecgs: EcgMeasures) -> dict[str, np.ndarray]:
    """Return the ECGs with each condition under which the Definition's criteria do not apply.

    Left bundle branch block is a wide QRS that is negative in V1 and, as the AHA/ACCF/HRS criteria require,
    has no Q wave in I, V5 and V6. Hypertrophy is recognised by the Sokolow-Lyon voltage.
    """
    is_wide = (ecgs.qrs_duration >= _MIN_WIDE_QRS_DURATION) & ~ecgs.is_paced
    has_lateral_q = np.any([ecgs.get_values(lead, "q_amp") < 0 for lead in ("I", "V5", "V6")], axis=0)
    is_left_block = is_wide & ecgs.has_negative_qrs("V1") & ~has_lateral_q
    lateral_r = np.fmax(ecgs.get_values("V5", "r_amp"), ecgs.get_values("V6", "r_amp"))
    return {
        PACED_RHYTHM: ecgs.is_paced,
        LEFT_BUNDLE_BRANCH_BLOCK: is_left_block,
        OTHER_CONDUCTION_DEFECT: is_wide & ~is_left_block,
        HYPERTROPHY: ecgs.get_negative_depth("V1") + lateral_r >= _MIN_SOKOLOW_LYON_VOLTAGE,
    }


def _find_st_elevation(ecgs: EcgMeasures) -> Iterator[LeadSign]:
    """An unknown sex counts as male, and an unknown age as 40 or over.

    Confounders shift the ST segment away from the QRS complex. So, as in Sgarbossa's criteria, an elevation
    over a positive complex is exempt from the exclusions.
    """

    def get_limit(lead: str) -> np.ndarray | float:
        if lead in ("V2", "V3"):
            return _MM * np.select([ecgs.is_female, ecgs.is_male & (ecgs.age < 40)], [1.5, 2.5], 2)
        if lead in POSTERIOR_LEADS:
            return _MM * np.where(ecgs.is_male & (ecgs.age < 40), 1, 0.5)
        if lead in RIGHT_LEADS:
            return _MM * np.where(ecgs.is_male & (ecgs.age < 30), 1, 0.5)
        return _MM

    return _find_pairs(
        CONTIGUOUS_PAIRS,
        is_met=lambda lead: ecgs.get_values(lead, "st_j") >= get_limit(lead),
        is_exempt=ecgs.has_positive_qrs,
    )


def _find_st_depression(ecgs: EcgMeasures) -> Iterator[LeadSign]:
    """Depression in V1 to V4 mirrors elevation on the posterior wall, and does not point to the anterior.

    As in Sgarbossa's criteria, 1 mm below a negative complex in V1 to V3 is exempt from the exclusions.
    """

    def is_depressed(lead: str) -> np.ndarray:
        st_level = ecgs.get_values(lead, "st_j")
        return (st_level <= -0.5 * _MM) & (ecgs.get_values(lead, "st80") - st_level <= _MAX_HORIZONTAL_RISE)

    def is_concordant(lead: str) -> np.ndarray:
        return (ecgs.get_values(lead, "st_j") <= -_MM) & ecgs.has_negative_qrs(lead)

    yield from _find_pairs(_LIMB_PAIRS, is_depressed)
    yield from _find_pairs(pairwise(("V1", "V2", "V3")), is_depressed, is_concordant, wall=POSTERIOR)
    yield from _find_pairs([("V3", "V4")], is_depressed, wall=POSTERIOR)
    yield from _find_pairs(pairwise(("V4", "V5", "V6")), is_depressed, wall=LATERAL)


def _find_t_inversion(ecgs: EcgMeasures) -> Iterator[LeadSign]:
    return _find_pairs(
        _STANDARD_PAIRS, lambda lead: (ecgs.get_values(lead, "t_amp") < -_MM) & ecgs.has_dominant_r(lead)
    )


def _find_q_waves(ecgs: EcgMeasures) -> Iterator[LeadSign]:
    """A QS complex in V1 is normal. Q waves count in any conduction defect but left bundle branch block."""
    confounders = find_confounders(ecgs)
    is_exempt = ~(
        confounders[PACED_RHYTHM] | confounders[LEFT_BUNDLE_BRANCH_BLOCK] | confounders[HYPERTROPHY]
    )

    def has_q_wave(lead: str) -> np.ndarray:
        is_wide_and_deep = (ecgs.get_values(lead, "q_width") >= 30) & (ecgs.get_values(lead, "q_amp") <= -_MM)
        return is_wide_and_deep | ecgs.has_qs_complex(lead)

    def has_mirrored_q_wave(lead: str) -> np.ndarray:
        has_broad_r = (ecgs.get_values(lead, "r_width") > 40) & ecgs.has_dominant_r(lead)
        has_conduction_defect = ecgs.qrs_duration >= _MIN_WIDE_QRS_DURATION
        return has_broad_r & (ecgs.get_values(lead, "t_amp") > 0) & ~has_conduction_defect

    grouped_pairs = (*_LIMB_PAIRS, *combinations(_CHEST_LEADS[1:], 2), *combinations(POSTERIOR_LEADS, 2))
    yield from _find_pairs(grouped_pairs, has_q_wave, lambda _: is_exempt)
    for lead in ("V2", "V3"):
        is_met = (ecgs.get_values(lead, "q_width") > 20) & ~ecgs.has_qs_complex(lead)
        yield LeadSign(ANTERIOR, lead, is_met, is_met & is_exempt)
    yield from _find_pairs([("V1", "V2")], has_mirrored_q_wave, wall=POSTERIOR)


def _find_pairs(
    pairs: Iterable[tuple[str, str]],
    is_met: Callable[[str], np.ndarray],
    is_exempt: Callable[[str], np.ndarray | bool] = lambda _: False,
    wall: str | None = None,
) -> Iterator[LeadSign]:
    """Yield a sign for each lead of each pair, which holds where both leads meet the condition.

    A sign points to ``wall`` or, by default, to the wall that its lead faces.
    """
    for first, second in pairs:
        both_met = is_met(first) & is_met(second)
        both_exempt = both_met & is_exempt(first) & is_exempt(second)
        for lead in (first, second):
            yield LeadSign(wall or _WALL_BY_LEAD[lead], lead, both_met, both_exempt)


CRITERIA = {
    "st_elevation": Criterion("ST elevation", INFARCTION, WALLS, _find_st_elevation),
    "q_waves": Criterion("Q waves", INFARCTION, (ANTERIOR, INFERIOR, LATERAL, POSTERIOR), _find_q_waves),
    "st_depression": Criterion(
        "ST depression", ISCHEMIA, (INFERIOR, LATERAL, POSTERIOR), _find_st_depression
    ),
    "t_inversion": Criterion("T inversion", ISCHEMIA, (ANTERIOR, INFERIOR, LATERAL), _find_t_inversion),
}
