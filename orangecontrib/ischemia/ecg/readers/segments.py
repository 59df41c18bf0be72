"""Puts leads that were recorded at different times, as in a 3x4 print, on one time axis."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.leads import LIMB_LEAD_WEIGHTS, normalize_lead_name, sort_leads
from ...errors import InputError
from ...io.limits import MAX_CELLS
from ...io.names import format_list
from .channels import UNKNOWN_LIMITS, Channels, Limits


@dataclass(frozen=True, eq=False)
class Segment:
    """A contiguous run of one channel's samples."""

    name: str
    unit: str
    rate: float  # Hz
    samples: np.ndarray
    start: float = 0  # seconds from any origin that the file's segments share
    limits: Limits = UNKNOWN_LIMITS

    @property
    def duration(self) -> float:
        return len(self.samples) / self.rate


def arrange_consecutively(groups: Sequence[Sequence[Segment]]) -> list[Segment]:
    """Start each group of simultaneous segments where the previous group ends.

    This is for groups whose true offsets are unknown. Each is then measured on its own beats, which is
    correct whether or not the groups were in fact simultaneous.
    """
    segments: list[Segment] = []
    start = 0.0
    for group in groups:
        segments += [replace(segment, start=start) for segment in group]
        start += max(segment.duration for segment in group)
    return segments


def merge_segments(segments: Sequence[Segment]) -> Channels:
    """Return one channel for each lead, at the highest sampling rate, with NaN where it was not recorded.

    Segments with the same name and unit form one channel. Where they overlap, the longer one is kept,
    and of two equally long ones the first.
    """
    rate = max(segment.rate for segment in segments)
    origin = min(segment.start for segment in segments)
    segments_by_channel: dict[object, list[Segment]] = {}
    for index, segment in enumerate(segments):
        key = (normalize_lead_name(segment.name), segment.unit) if segment.name else index
        segments_by_channel.setdefault(key, []).append(segment)

    def get_sample_range(segment: Segment) -> slice:
        start = round((segment.start - origin) * rate)
        return slice(start, start + round(segment.duration * rate))

    sample_count = max(get_sample_range(segment).stop for segment in segments)
    if sample_count * len(segments_by_channel) > MAX_CELLS + sum(len(each.samples) for each in segments):
        raise InputError(
            f"The file's groups of leads span {sample_count / rate:,.0f} s, most of it empty. "
            "Save each part as a file of its own."
        )
    signals = np.full((len(segments_by_channel), sample_count), np.nan)
    for signal, channel_segments in zip(signals, segments_by_channel.values(), strict=True):
        for segment in sorted(channel_segments, key=lambda segment: -segment.duration)[::-1]:
            signal[get_sample_range(segment)] = _upsample(segment, rate)

    first_segments = [channel_segments[0] for channel_segments in segments_by_channel.values()]
    names = [segment.name for segment in first_segments]
    units = [segment.unit for segment in first_segments]
    channels = Channels.from_array(names, units, rate, signals)
    channels.limits = [segment.limits for segment in first_segments]
    return channels


def describe_median_only_leads(rhythm_leads: Iterable[str], median_leads: Iterable[str]) -> list[str]:
    """Return a note on the leads that are skipped because only the file's median beat has them, if any."""
    read_leads = set(map(normalize_lead_name, rhythm_leads))
    if len(read_leads & LIMB_LEAD_WEIGHTS.keys()) >= 2:
        read_leads.update(LIMB_LEAD_WEIGHTS)
    skipped = sort_leads(sorted(set(map(normalize_lead_name, median_leads)) - read_leads - {""}))
    if not skipped:
        return []
    return [f"These leads have a median beat but no rhythm strip, and were skipped: {format_list(skipped)}."]


def _upsample(segment: Segment, rate: float) -> np.ndarray:
    if segment.rate == rate:
        return segment.samples
    positions = np.arange(round(segment.duration * rate)) * segment.rate / rate
    return np.interp(positions, np.arange(len(segment.samples)), segment.samples)
