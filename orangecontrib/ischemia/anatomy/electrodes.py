"""Electrode sites on the torso, and their storage in a column's attributes."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import NamedTuple

from Orange.data import ContinuousVariable, Variable


class Site(NamedTuple):
    """A position on the skin.

    ``angle`` is the distance along the chest's circumference, in 360ths of it: 0 is the sternum,
    90 the left mid-axillary line, 180 the spine and -90 the right side. ``height`` is in centimetres above
    V1 and V2, on a torso of standard size.
    """

    angle: float
    height: float


Layout = Mapping[str, Site]

MIN_HEIGHT = -30.0
MAX_HEIGHT = 17.0

# Wilson's central terminal is the mean of these three, so every recording needs them.
LIMB_SITES = {"RA": Site(-78, 16), "LA": Site(78, 16), "LL": Site(55, -29)}
PRECORDIAL_SITES = {
    "V1": Site(-9, 0),
    "V2": Site(9, 0),
    "V3": Site(22, -1.5),
    "V4": Site(36, -3),
    "V5": Site(63, -3),
    "V6": Site(90, -3),
}
TWELVE_LEAD_SITES = LIMB_SITES | PRECORDIAL_SITES

# The limb leads, as weights of RA, LA and LL.
LIMB_LEADS = {
    "I": (-1, 1, 0),
    "II": (-1, 0, 1),
    "III": (0, -1, 1),
    "aVR": (1, -0.5, -0.5),
    "aVL": (-0.5, 1, -0.5),
    "aVF": (-0.5, -0.5, 1),
}

_GRID_ANGLES = {"F": (-70, -38, -15, 0, 15, 32, 49, 66, 83), "B": (110, 140, 170, -155, -115)}
_GRID_HEIGHTS = (12, 8, 4, -2, -7, -12, -17)

# F62 is on the front, in column 6 and row 2. V1 to V6 replace the fourth row of the left chest.
HUNDRED_SITES = TWELVE_LEAD_SITES | {
    f"{side}{column}{row}": Site(angle, height)
    for side, angles in _GRID_ANGLES.items()
    for column, angle in enumerate(angles, 1)
    for row, height in enumerate(_GRID_HEIGHTS, 1)
    if not (row == 4 and -20 < angle < 90)
}


def make_electrode_variable(name: str, site: Site | None) -> ContinuousVariable:
    """Return a variable for integer microvolts, with ``site`` in its attributes."""
    variable = ContinuousVariable(name, number_of_decimals=0)
    variable.attributes["unit"] = "µV"
    if site is not None:
        variable.attributes.update(angle=float(site.angle), height=float(site.height))
    return variable


def get_site(variable: Variable) -> Site | None:
    """Return the site in the variable's attributes, if there is one."""
    try:
        return Site(float(variable.attributes["angle"]), float(variable.attributes["height"]))
    except (KeyError, TypeError, ValueError):
        return None


def count_electrodes(lead_names: Iterable[str]) -> int:
    """Count the electrodes that record these leads, without the ground.

    A limb lead takes two or three limb electrodes. Any other lead takes its own electrode and all three,
    which form its reference.
    """
    electrodes: set[str] = set()
    for name in lead_names:
        if name in LIMB_LEADS:
            electrodes.update(compress(LIMB_SITES, LIMB_LEADS[name]))
        else:
            electrodes.update([name, *LIMB_SITES])
    return len(electrodes)
