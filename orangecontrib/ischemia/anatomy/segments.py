"""The American Heart Association's 17-segment model of the left ventricle.

Angles are those of the bullseye, seen from the apex: degrees anticlockwise from the right, so that
anterior is at 90, the septum at 180, inferior at 270 and lateral at 0.
"""

from __future__ import annotations

from dataclasses import dataclass

RINGS = ("basal", "mid", "apical", "apex")  # outermost first
ARTERIES = {
    "LAD": (1, 2, 7, 8, 13, 14, 17),
    "RCA": (3, 4, 9, 10, 15),
    "LCX": (5, 6, 11, 12, 16),
}

_ANTERIOR_ANGLE = 90
_SIX_SECTORS = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
_SECTORS_BY_RING = (_SIX_SECTORS, _SIX_SECTORS, ("anterior", "septal", "inferior", "lateral"), ("",))


@dataclass(frozen=True)
class Segment:
    number: int
    name: str
    ring: int  # index into RINGS
    angle: float  # of its center, in degrees
    span: float  # its angular width, in degrees

    @property
    def label(self) -> str:
        """The segment as a class value, such as ``7 mid anterior``."""
        return f"{self.number} {self.name}"

    @property
    def artery(self) -> str:
        return next(artery for artery, numbers in ARTERIES.items() if self.number in numbers)

    def is_adjacent_to(self, other: Segment) -> bool:
        """Return whether the two segments share an edge. A shared corner is not enough."""
        angular_distance = abs((self.angle - other.angle + 180) % 360 - 180)
        contact_distance = (self.span + other.span) / 2
        if self.ring == other.ring:
            return angular_distance == contact_distance
        return abs(self.ring - other.ring) == 1 and angular_distance < contact_distance


def _make_segments() -> tuple[Segment, ...]:
    segments: list[Segment] = []
    for ring, sectors in enumerate(_SECTORS_BY_RING):
        span = 360 / len(sectors)
        for sector_index, sector in enumerate(sectors):
            name = f"{RINGS[ring]} {sector}".strip()
            angle = (_ANTERIOR_ANGLE + sector_index * span) % 360
            segments.append(Segment(len(segments) + 1, name, ring, angle, span))
    return tuple(segments)


SEGMENTS = _make_segments()


def get_segment(number: int) -> Segment:
    if not 1 <= number <= len(SEGMENTS):
        raise ValueError(f"number must be from 1 to {len(SEGMENTS)}, not {number}.")
    return SEGMENTS[number - 1]


def parse_segment(text: str) -> Segment | None:
    """Parse ``7``, ``7.0``, ``Zone 7``, ``mid anterior`` or ``7 mid anterior``; otherwise return None."""
    if text.strip().startswith("-"):
        return None
    normalized = " ".join(text.lower().replace("-", " ").replace("_", " ").split())
    normalized = normalized.removeprefix("zone").removeprefix("segment").strip()
    for segment in SEGMENTS:
        if normalized in (segment.label, segment.name, str(segment.number), f"{segment.number}.0"):
            return segment
    return None
