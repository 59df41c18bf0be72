"""The steps that the formats parsed by ecgdatakit share: HL7 aECG, GE MUSE, Philips Sierra and SCP-ECG.

The readers override private methods of its parsers, so pyproject.toml pins its exact version.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from ecgdatakit.exceptions import UnsupportedFormatError
from ecgdatakit.models import Lead
from ecgdatakit.parsing.parser import Parser

from ...errors import InputError
from ...io import limits
from ..demographics import make_demographics
from .channels import Channels
from .segments import Segment, describe_median_only_leads, merge_segments


def parse_channels(
    parser: Parser, path: Path, make_segments: Callable[[Sequence[Lead]], list[Segment]]
) -> Channels:
    """Parse a file's rhythm strip. `make_segments` gives each of its leads a start time.

    A median beat that is stored beside the strip is not used, so that all formats are measured alike.
    """
    limits.check_bytes(path.stat().st_size, limits.MAX_BYTES)
    try:
        record = parser.parse(path)
    except UnsupportedFormatError as error:
        raise InputError(
            f"The file uses a variant of {parser.FORMAT_NAME} that is not supported ({error}). "
            "Export it uncompressed, or in another format."
        ) from None
    if record.raw_metadata.get("checksum_valid") is False:
        raise InputError(f"The {parser.FORMAT_NAME} file is damaged: its checksum is wrong. Copy it again.")
    if not record.leads:
        raise InputError(f"The {parser.FORMAT_NAME} file has no waveform. Export it with its samples.")

    channels = merge_segments(make_segments(record.leads))
    channels.notes += describe_median_only_leads(channels.names, (lead.label for lead in record.median_beats))
    patient = record.patient
    channels.patient_id = patient.patient_id
    channels.demographics = make_demographics(patient.age, patient.sex, record.recording.device.institution)
    return channels


def make_segment(lead: Lead, start: float = 0) -> Segment:
    """Convert a parsed lead, which starts at `start` seconds. One with no stated unit stays in counts."""
    if lead.resolution_unit:
        lead = lead.to_physical()
    return Segment(lead.label, lead.units, lead.sampling_rate, lead.samples, start)
