"""The result of every reader: a file's channels, as the file stores them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..demographics import Demographics

Limits = tuple[float, float]  # the lowest and highest value that a converter can store
UNKNOWN_LIMITS: Limits = (np.nan, np.nan)


class Event(NamedTuple):
    """A text annotation. Times are in seconds, and a point in time has a duration of 0."""

    start: float
    duration: float
    text: str


@dataclass(repr=False)
class Channels:
    """The signals of one file, which are read in frames.

    A frame is the shortest part of the file that can be read, such as one data record of an EDF file.

    Attributes
    ----------
    names, units : list of str
        One for each channel; an empty string where the file gives none.
    frame_rate : float or None
        Frames per second, if the file gives it.
    frame_count : int
    samples_per_frame : list of int
        One for each channel.
    read_frames : callable
        ``read_frames(start, stop)`` returns one array of samples for each channel, in the channel's unit.
    is_streamed : bool
        Whether `read_frames` reads from the file, and not from memory.
    limits : list of (float, float)
        Each channel's converter range, in its unit; empty if the format does not give it.
    patient_id : str
    demographics : dict
    read_events : callable
        Returns the file's text annotations.
    notes : list of str
        What the reader skipped or assumed.
    format_name : str
    """

    names: list[str]
    units: list[str]
    frame_rate: float | None
    frame_count: int
    samples_per_frame: list[int]
    read_frames: Callable[[int, int], Sequence[np.ndarray] | np.ndarray]
    is_streamed: bool = True
    limits: list[Limits] = field(default_factory=list)
    patient_id: str = ""
    demographics: Demographics = field(default_factory=dict)
    read_events: Callable[[], list[Event]] = list
    notes: list[str] = field(default_factory=list)
    format_name: str = ""

    @classmethod
    def from_array(
        cls, names: Sequence[str], units: Sequence[str], rate: float | None, signals: np.ndarray
    ) -> Channels:
        """Wrap an array of shape (channels, samples). Each frame has one sample of each channel."""
        return cls(
            names=list(names),
            units=list(units),
            frame_rate=rate,
            frame_count=signals.shape[1],
            samples_per_frame=[1] * len(names),
            read_frames=lambda start, stop: signals[:, start:stop],
            is_streamed=False,
        )
