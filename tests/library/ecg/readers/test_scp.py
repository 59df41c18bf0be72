import binascii
import struct

import numpy as np
import pytest

from orangecontrib.ischemia import InputError, read_ecg, read_recording

pytest.importorskip("ecgdatakit")

LEAD_CODES = {"II": 2, "V2": 4}


def add_checksum(data):
    return struct.pack("<H", binascii.crc_hqx(data, 0xFFFF)) + data


def write_scp(path, leads, sample_section=6, is_bimodal=False):
    """Write uncompressed SCP-ECG at 500 Hz and 1 µV, from {lead: (number of the first sample, samples)}."""
    blocks = [samples.astype("<i2").tobytes() for _, samples in leads.values()]
    definitions = [
        struct.pack("<IIB", first, max(first, 1) + len(samples) - 1, LEAD_CODES[lead])
        for lead, (first, samples) in leads.items()
    ]
    sample_header = struct.pack(f"<HH?B{len(blocks)}H", 1000, 2000, False, is_bimodal, *map(len, blocks))
    bodies = {
        3: bytes([len(leads), 0]) + b"".join(definitions),
        sample_section: sample_header + b"".join(blocks),
    }

    def make_section(number, body):
        body = body.ljust(len(body) + len(body) % 2, b"\0")
        return add_checksum(struct.pack("<HIBB6s", number, 16 + len(body), 20, 20, b"SCPECG") + body)

    sections = {number: make_section(number, body) for number, body in bodies.items()}
    pointer_section_size = 16 + 10 * (len(sections) + 1)
    pointers = struct.pack("<HII", 0, pointer_section_size, 7)
    position = 7 + pointer_section_size
    for number, section in sections.items():
        pointers += struct.pack("<HII", number, len(section), position)
        position += len(section)
    content = make_section(0, pointers) + b"".join(sections.values())
    path.write_bytes(add_checksum(struct.pack("<I", len(content) + 6) + content))
    return path


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_leads_are_measured_from_their_own_start_sample(make_lead, tmp_path):
    leads = {"II": (1, make_lead(10, 0)[:2500]), "V2": (2501, make_lead(10, 300)[2500:])}
    (row,) = read_ecg(write_scp(tmp_path / "a.scp", leads), n_jobs=1)
    assert [row["II__st60"], row["V2__st60"]] == pytest.approx([0, 300], abs=10)


def test_start_sample_0_is_the_first_sample(make_lead, tmp_path):
    recording = read_recording(write_scp(tmp_path / "a.scp", {"II": (0, make_lead())}))
    np.testing.assert_allclose(recording.microvolts[:, 0], make_lead())


def test_reference_beat_is_read_if_there_is_no_rhythm(make_lead, tmp_path):
    beat = make_lead()[:400]
    recording = read_recording(write_scp(tmp_path / "a.scp", {"II": (1, beat)}, sample_section=5))
    np.testing.assert_allclose(recording.microvolts[:, 0], beat)


def test_bimodal_compression_is_reported_as_unsupported(make_lead, tmp_path):
    with pytest.raises(InputError, match="not supported .*bimodal"):
        read_recording(write_scp(tmp_path / "a.scp", {"II": (1, make_lead())}, is_bimodal=True))
