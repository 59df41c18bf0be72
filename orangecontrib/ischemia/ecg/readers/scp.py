"""SCP-ECG (EN 1064), through ecgdatakit."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ecgdatakit.models import ECGRecord, Lead
from ecgdatakit.parsing.parsers.scp_ecg import SCPECGParser

from .channels import Channels
from .ecgdatakit import make_segment, parse_channels
from .segments import Segment

_LEAD_DEFINITION_SECTION = 3
_REFERENCE_BEAT_SECTION = 5
_RHYTHM_SECTION = 6
_SECTION_HEADER_BYTES = 16
_LEAD_DEFINITION_BYTES = 9  # the first and last sample number, and the lead's code


class _TolerantParser(SCPECGParser):
    """Also accepts leads that start at sample 0, and a file that holds only a reference beat."""

    def _parse_section3(self, context: Any) -> None:
        # Samples are numbered from 1, but some recorders write 0 for the first.
        data = bytearray(context.data)
        body_offset = context.sections[_LEAD_DEFINITION_SECTION].offset + _SECTION_HEADER_BYTES
        lead_count = data[body_offset]
        for index in range(lead_count):
            offset = body_offset + 2 + index * _LEAD_DEFINITION_BYTES  # after the count and the flags
            (start_sample,) = struct.unpack_from("<I", data, offset)
            struct.pack_into("<I", data, offset, max(start_sample, 1))
        context.data = bytes(data)
        super()._parse_section3(context)
        if _REFERENCE_BEAT_SECTION in context.sections:
            context.sections.setdefault(_RHYTHM_SECTION, context.sections[_REFERENCE_BEAT_SECTION])

    def _parse_section6(self, context: Any, record: ECGRecord, median: dict | None) -> None:
        if context.sections[_RHYTHM_SECTION].id == _REFERENCE_BEAT_SECTION:
            record.leads = record.median_beats
        else:
            super()._parse_section6(context, record, median)


def read_channels(path: Path) -> Channels:
    return parse_channels(_TolerantParser(), path, _make_segments)


def _make_segments(leads: Sequence[Lead]) -> list[Segment]:
    return [
        make_segment(lead, (int(lead.annotations.get("start_sample", 1)) - 1) / lead.sampling_rate)
        for lead in leads
    ]
