"""Labelled intervals of a recording, and the windows in which they are measured."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf

import numpy as np

from ..errors import InputError
from ..io.columns import Column, quote_cell

BASELINE_PHASE = "baseline"
PROVOCATION_PHASE = "during"
RECOVERY_PHASE = "after"

DEFAULT_WINDOW_SECONDS = 10.0  # the length of a standard ECG
MIN_WINDOW_SECONDS = 3
MAX_WINDOW_SECONDS = 600

_MAX_UNSPLIT_SECONDS = 60.0  # by default, a recording up to this long is one window, unless it has intervals
_MIN_HALVED_BASELINE_SECONDS = 8  # each half then has a few beats
_MIN_INTERVAL_SECONDS = 1e-3  # anything shorter is a rounding error
_SECONDS_PER_UNIT = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "min": 60, "minutes": 60, "h": 3600}
_TIME_PATTERN = re.compile(
    r"(?P<number>(?:\d{1,9}:){0,2}\d{1,12}(?:[.,]\d+)?(?:e[-+]?0?\d)?) ?(?P<unit>[a-z]*)"
)


@dataclass(frozen=True)
class Interval:
    """A part of a recording, in seconds. By default, all of it."""

    start: float = 0
    end: float = inf
    label: str = ""
    phase: str = ""  # empty, or one of the three *_PHASE constants


def split_into_windows(
    intervals: Sequence[Interval], duration: float, window_seconds: float | None
) -> list[Interval]:
    """Split a recording at the ends of its intervals, and then into equal parts of about `window_seconds`."""
    parts = list(_fill_gaps(intervals, duration))
    if window_seconds is None and duration <= _MAX_UNSPLIT_SECONDS and len(parts) == 1:
        return [Interval(0, duration)]

    windows = []
    for part in parts:
        length = part.end - part.start
        window_count = max(round(length / (window_seconds or DEFAULT_WINDOW_SECONDS)), 1)
        if part.phase == BASELINE_PHASE and len(parts) > 1 and length >= _MIN_HALVED_BASELINE_SECONDS:
            window_count = max(window_count, 2)  # the later half may have to provide the healthy rows
        edges = np.linspace(part.start, part.end, window_count + 1).tolist()
        windows += [Interval(start, end) for start, end in pairwise(edges)]
    return windows


def parse_times(column: Column) -> list[float | None]:
    """Return the seconds in cells such as ``90``, ``1:30``, ``0:01:30`` or ``1.5 min``; None for a blank.

    The column's name may give the unit, as in ``start (ms)``.
    """
    name_suffix = re.search(r"[ _(\[]+(\w+)[)\]]?$", column.name.casefold())
    default_unit = name_suffix[1] if name_suffix and name_suffix[1] in _SECONDS_PER_UNIT else ""
    times: list[float | None] = []
    for index, text in enumerate(column.get_texts()):
        if not text:
            times.append(None)
            continue
        match = _TIME_PATTERN.fullmatch(text.casefold())
        if not match or match["unit"] not in _SECONDS_PER_UNIT:
            raise column.make_error(
                index, f"{quote_cell(text)} is not a time in the recording. Write 90, or 1:30."
            )
        fields = [float(field.replace(",", ".")) for field in match["number"].split(":")]
        if len(fields) == 1:
            times.append(fields[0] * _SECONDS_PER_UNIT[match["unit"] or default_unit])
        else:
            times.append(float(np.polyval(fields, 60)))
    return times


def check_window(window: float | None) -> None:
    """Raise `InputError` unless `window` is None or a valid length in seconds."""
    if window is not None and not MIN_WINDOW_SECONDS <= window <= MAX_WINDOW_SECONDS:
        raise InputError(
            f"window must be from {MIN_WINDOW_SECONDS} to {MAX_WINDOW_SECONDS} seconds; got {window:g}."
        )


def _fill_gaps(intervals: Sequence[Interval], duration: float) -> Iterator[Interval]:
    """Yield the intervals, clipped to the recording, and an unlabelled one for each gap between them."""
    position = 0.0
    for interval in [*(each for each in intervals if each.start < duration), Interval(duration, duration)]:
        gap = Interval(position, interval.start)
        clipped = replace(interval, end=min(interval.end, duration))
        yield from (part for part in (gap, clipped) if part.end - part.start > _MIN_INTERVAL_SECONDS)
        position = clipped.end
