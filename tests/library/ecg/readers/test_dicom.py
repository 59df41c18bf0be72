import numpy as np
import pytest

from orangecontrib.ischemia import read_recording

pydicom = pytest.importorskip("pydicom")

GAP = np.full(2000, np.nan)


@pytest.mark.parametrize("offsets", [(1000, 5000), (None, None)], ids=["stated", "absent"])
def test_consecutive_multiplex_groups_keep_their_own_times(write_dicom, make_lead, tmp_path, offsets):
    lead = make_lead()
    path = write_dicom(
        tmp_path / "a.dcm", [({"II": lead}, offsets[0]), ({"V4R": -lead, "V7": lead}, offsets[1])]
    )
    recording = read_recording(path)
    assert recording.leads == ["II", "V7", "V4R"]
    np.testing.assert_allclose(
        recording.microvolts.T, [np.r_[lead, GAP], np.r_[GAP, lead], np.r_[GAP, -lead]]
    )


def test_continuous_lead_replaces_its_segment_in_a_shorter_group(write_dicom, make_lead, tmp_path):
    lead = make_lead(8)
    groups = [({"II": 2 * lead[:2000], "V1": lead[:2000]}, 0), ({"II": lead}, 0)]
    microvolts = read_recording(write_dicom(tmp_path / "a.dcm", groups)).microvolts
    np.testing.assert_allclose(microvolts.T, [lead, np.r_[lead[:2000], GAP]])


def test_leads_with_only_a_median_beat_are_reported(write_dicom, make_lead, tmp_path):
    lead = make_lead()
    path = write_dicom(tmp_path / "a.dcm", [({"II": lead}, 0), ({"II": lead[:400], "V2": lead[:400]}, 0)])
    (note,) = read_recording(path).notes
    assert note.endswith("skipped: V2.")


def test_big_endian_samples_padding_and_limits_are_byte_swapped(write_dicom, make_lead, tmp_path):
    lead = make_lead().astype("<i2")
    lead[0] = -30000
    path = write_dicom(tmp_path / "a.dcm", [({"II": lead.byteswap()}, 0)])
    dataset = pydicom.dcmread(path)
    list(dataset.iterall())  # decodes the elements, so that they can be encoded in another byte order
    (group,) = dataset.WaveformSequence
    (channel,) = group.ChannelDefinitionSequence
    for item, keyword, value in (
        (group, "WaveformPaddingValue", -30000),
        (channel, "ChannelMinimumValue", -2048),
        (channel, "ChannelMaximumValue", 2047),
    ):
        item.add_new(keyword, "OW", np.array(value, ">i2").tobytes())
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRBigEndian
    pydicom.dcmwrite(path, dataset, implicit_vr=False, little_endian=False, force_encoding=True)
    recording = read_recording(path)
    np.testing.assert_allclose(recording.microvolts[:, 0], np.r_[np.nan, lead[1:]])
    np.testing.assert_allclose(recording.limits, [[-2048, 2047]])


@pytest.mark.parametrize(("stored", "expected"), [("ANON0001", "ANON0001"), ("Anonymous", ""), ("0000", "")])
def test_placeholder_is_not_a_patient_id(write_dicom, make_lead, tmp_path, stored, expected):
    path = write_dicom(tmp_path / "a.dcm", [({"II": make_lead()}, 0)], PatientID=stored)
    assert read_recording(path).patient_id == expected
