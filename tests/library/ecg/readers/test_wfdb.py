import numpy as np
import pytest
from scipy.io import savemat

from orangecontrib.ischemia import InputError, read_ecg, read_recording
from orangecontrib.ischemia.ecg.discovery import find_records, list_record_files


@pytest.fixture
def counts(make_lead):
    return make_lead().astype("<i2")


def test_segments_form_one_record(write_ecg, tmp_path):
    segments = [write_ecg(tmp_path / f"m_{number}", seconds=4, st=50 * number) for number in (1, 2)]
    (tmp_path / "m.hea").write_text("m/2 3 500 4000\nm_1 2000\nm_2 2000\n")
    assert find_records(tmp_path)[1] == ["m"]
    assert set(list_record_files(tmp_path / "m")) == set(tmp_path.iterdir())
    expected = np.vstack([read_recording(segment).microvolts for segment in segments])
    np.testing.assert_allclose(read_recording(tmp_path / "m").microvolts, expected)


@pytest.mark.parametrize("record_line", ["f 2 125 500", "f 2 125"])
def test_samples_in_a_frame_are_not_averaged(counts, tmp_path, record_line):
    np.column_stack([counts.reshape(-1, 4), counts[::4]]).tofile(tmp_path / "f.dat")
    (tmp_path / "f.hea").write_text(
        f"{record_line}\nf.dat 16x4 1000 16 0 0 0 0 V1\nf.dat 16 1000 16 0 0 0 0 V2\n"
    )
    recording = read_recording(tmp_path / "f")
    assert recording.rate == 500
    np.testing.assert_allclose(recording.microvolts[:, 0], counts)
    np.testing.assert_allclose(recording.microvolts[::4, 1], counts[::4])


@pytest.mark.parametrize("gain", ["0", "0.0(0)/mV", ""])
def test_gain_of_0_is_uncalibrated(counts, tmp_path, gain):
    counts.tofile(tmp_path / "u.dat")
    (tmp_path / "u.hea").write_text(f"u 1 500 2000\nu.dat 16 {gain}\n")
    with pytest.raises(InputError, match="does not give its unit"):
        read_recording(tmp_path / "u")
    np.testing.assert_allclose(read_recording(tmp_path / "u", unit="2 uV").microvolts[:, 0], 2 * counts)


def test_2020_challenge_header_that_names_a_matlab_file_is_read(counts, tmp_path):
    savemat(tmp_path / "A1.mat", {"val": np.array([counts, 2 * counts])}, format="4")
    signal_lines = "".join(f"A1.mat 16+24 1000/mV 16 0 0 0 0 {lead}\n" for lead in ("V1", "V2"))
    comments = "#Age: 74\n#Sex: Male\n#Dx: 164865005,54329005\n"
    (tmp_path / "A1.hea").write_text(f"A1.mat 2 500 2000 05-Feb-2020 11:39:16\n{signal_lines}{comments}")
    (row,) = read_ecg(tmp_path, n_jobs=1)
    assert (row.get_class(), row["AGE"]) == ("anterior infarction", 74)
    assert row["V2__st60"] == pytest.approx(200, abs=3)
