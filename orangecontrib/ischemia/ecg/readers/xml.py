"""HL7 aECG, GE MUSE and Philips Sierra, through ecgdatakit, which neither fetches nor expands entities."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from ecgdatakit.exceptions import CorruptedFileError
from ecgdatakit.models import ECGRecord, Lead
from ecgdatakit.parsing.parsers.ge_muse_xml import GEMuseXMLParser
from ecgdatakit.parsing.parsers.hl7_aecg import HL7aECGParser
from ecgdatakit.parsing.parsers.sierra_xml import SierraXMLParser

from ...errors import InputError
from .channels import Channels
from .ecgdatakit import make_segment, parse_channels
from .segments import Segment, arrange_consecutively

_SNIFF_BYTES = 65_536
_SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6}
_START_ANNOTATION = "start_seconds"


class _AecgParser(HL7aECGParser):
    """Reads every sequence set of a series, and a file that holds only a representative beat."""

    def _select_series(self, root: Element, file_path: Path) -> tuple[Element, Element | None]:
        try:
            return super()._select_series(root, file_path)
        except CorruptedFileError:
            if (beat_series := root.find("component/series")) is None:
                raise
            return beat_series, None

    def _read_sequence_set(self, series: Element, kind: str, file_path: Path) -> tuple[list[Lead], dict]:
        all_leads: list[Lead] = []
        first_time_base: dict = {}
        for component in series.findall("component[sequenceSet]"):
            single_set_series = Element(series.tag)
            single_set_series.append(component)
            leads, time_base = super()._read_sequence_set(single_set_series, kind, file_path)
            for lead in leads:
                lead.annotations[_START_ANNOTATION] = str(_parse_start_time(time_base))
            all_leads += leads
            first_time_base = first_time_base or time_base
        return all_leads, first_time_base


class _MuseParser(GEMuseXMLParser):
    """Takes the median beat for the rhythm in a file that has no other waveform."""

    def _read_waveforms(
        self, root: Element, record: ECGRecord, file_path: Path
    ) -> tuple[list[Lead], list[Lead]]:
        rhythm, median_beats = super()._read_waveforms(root, record, file_path)
        return rhythm or median_beats, median_beats


def read_channels(path: Path) -> Channels:
    with path.open("rb") as file:
        start = file.read(_SNIFF_BYTES)
    if b"<!ENTITY" in start.replace(b"\0", b""):  # the NUL bytes are those of UTF-16
        raise InputError(
            "The XML file declares entities, which are not read, for safety. Remove its DOCTYPE."
        )
    if SierraXMLParser.can_parse(path, start):
        return _read_sierra(path)
    if _AecgParser.can_parse(path, start):
        return parse_channels(_AecgParser(), path, _make_aecg_segments)
    if _MuseParser.can_parse(path, start):
        return parse_channels(_MuseParser(), path, _make_muse_segments)
    raise InputError("The XML file is not HL7 aECG, GE MUSE or Philips Sierra. Export it as one of those.")


def _read_sierra(path: Path) -> Channels:
    channels = parse_channels(SierraXMLParser(), path, lambda leads: list(map(make_segment, leads)))
    if len(channels.names) > 1:
        # The waveform ends with a calibration pulse, which is the same in all leads.
        spread = np.ptp(channels.read_frames(0, channels.frame_count), axis=0)
        channels.frame_count = int(np.flatnonzero(spread).max(initial=-1)) + 1
    return channels


def _make_aecg_segments(leads: Sequence[Lead]) -> list[Segment]:
    return [make_segment(lead, float(lead.annotations[_START_ANNOTATION])) for lead in leads]


def _make_muse_segments(leads: Sequence[Lead]) -> list[Segment]:
    """GE does not publish the unit of LeadTimeOffset, so only the order of the offsets is used."""

    def get_offset(lead: Lead) -> float:
        return float(lead.annotations.get("LeadTimeOffset", 0))

    groups = groupby(sorted(leads, key=get_offset), get_offset)
    return arrange_consecutively([list(map(make_segment, group)) for _, group in groups])


def _parse_start_time(time_base: dict) -> float:
    """Return the head of an aECG time sequence, in seconds. An absolute head is YYYYMMDDHHMMSS.ssss."""
    head = time_base["head"]
    if time_base["code"].upper() != "TIME_ABSOLUTE":
        return float(head or 0) * _SECONDS_PER_UNIT[time_base["head_unit"] or "s"]
    if not (match := re.match(r"(\d{12})(\d\d(?:\.\d+)?)?", head)):
        return 0.0
    elapsed = datetime.strptime(match[1], "%Y%m%d%H%M") - datetime(2000, 1, 1)
    return elapsed.total_seconds() + float(match[2] or 0)
