"""What every reader must do, tested on one ECG in each format that a test can write."""

import base64
import struct
import warnings
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from orangecontrib.ischemia import InputError, read_ecg, read_recording
from orangecontrib.ischemia.anatomy.leads import STANDARD_LEADS
from orangecontrib.ischemia.ecg.readers import translate_parser_errors
from orangecontrib.ischemia.ecg.record_index import index_records
from orangecontrib.ischemia.ecg.table import extract_features

edfio = pytest.importorskip("edfio")
pytest.importorskip("ecgdatakit")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LEADS = ["I", "II", "V1"]
FILE_NAMES = ["a.edf", "a.bdf", "IM0001", "a.XML", "a.ecg", "a.mat", "a.csv", "w.hea"]


def write_muse(
    path, counts, prolog='<!DOCTYPE RestingECG SYSTEM "restecg.dtd">', kinds=("Rhythm",), offsets=(0, 0, 0)
):
    leads = "".join(
        f"<LeadData><LeadSampleCountTotal>{len(samples)}</LeadSampleCountTotal><LeadID>{name}</LeadID>"
        f"<LeadTimeOffset>{offset}</LeadTimeOffset><LeadAmplitudeUnitsPerBit>1</LeadAmplitudeUnitsPerBit>"
        "<LeadAmplitudeUnits>MICROVOLTS</LeadAmplitudeUnits>"
        f"<WaveFormData>{base64.b64encode(samples.tobytes()).decode()}</WaveFormData></LeadData>"
        for name, samples, offset in zip(LEADS, counts.T, offsets, strict=True)
    )
    waveforms = "".join(
        f"<Waveform><WaveformType>{kind}</WaveformType><SampleBase>500</SampleBase>{leads}</Waveform>"
        for kind in kinds
    )
    path.write_text(
        f'<?xml version="1.0"?>{prolog}<RestingECG><PatientDemographics><PatientID>MRN77</PatientID>'
        "<PatientLastName>Secret</PatientLastName><DateofBirth>06-07-1950</DateofBirth></PatientDemographics>"
        f"{waveforms}</RestingECG>"
    )
    return path


def write_ishne(path, counts):
    header = bytearray(b"ISHNE1.0".ljust(522, b"\0"))
    struct.pack_into("<4i", header, 10, 0, len(counts), 522, 522)
    header[68:74] = b"Secret"
    struct.pack_into("<4h", header, 156, 3, 5, 6, 11)  # three leads, and their codes
    struct.pack_into("<3h", header, 206, 1000, 1000, 1000)  # nanovolts per count
    struct.pack_into("<h", header, 272, 500)
    path.write_bytes(header + counts.tobytes())


@pytest.fixture(scope="module")
def counts(make_lead):
    """Samples x LEADS, in microvolts."""
    return np.outer(make_lead(), [1, 2, -1]).astype("<i2")


@pytest.fixture(scope="module")
def formats_directory(counts, write_edf, write_dicom, tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats")
    patient = edfio.Patient(code="MRN77", name="Secret", birthdate=date(1950, 6, 7))
    for name in ("a.edf", "a.bdf"):
        write_edf(
            directory / name, dict(zip(["ECG I", "ECG II", "v1"], counts.T, strict=True)), patient=patient
        )
    median_beat = dict(zip(LEADS, 9 * counts[:500].T, strict=True))
    write_dicom(
        directory / "IM0001",
        [(median_beat, None), (dict(zip(LEADS, counts.T, strict=True)), None)],
        PatientName="Secret",
        PatientID="MRN77",
        PatientSex="F",
        PatientBirthDate="19500607",
        StudyDate="20200101",
    )
    write_muse(directory / "a.XML", counts)
    write_ishne(directory / "a.ecg", counts)
    savemat(
        directory / "a.mat", {"ts": {"potvals": counts.T / 1000, "Fs": 500, "unit": "mV", "leads": LEADS}}
    )
    frame = pd.DataFrame(counts / 1000, np.arange(len(counts)) / 500, [f"{lead} (mV)" for lead in LEADS])
    frame.to_csv(directory / "a.csv", index_label="time")
    counts.tofile(directory / "w.dat")
    signal_lines = "".join(f"w.dat 16 1000 16 0 0 0 0 {lead}\n" for lead in LEADS)
    (directory / "w.hea").write_text(f"w 3 500 {len(counts)}\n{signal_lines}")
    return directory


@pytest.mark.parametrize("name", FILE_NAMES)
def test_samples_are_read_and_omitted_limb_leads_derived(formats_directory, counts, name):
    recording = read_recording(formats_directory / name)
    lead_i, lead_ii, v1 = counts.T.astype(float)
    augmented = [-(lead_i + lead_ii) / 2, lead_i - lead_ii / 2, lead_ii - lead_i / 2]
    expected = np.column_stack([lead_i, lead_ii, lead_ii - lead_i, *augmented, v1])
    assert (recording.leads, recording.rate) == (list(STANDARD_LEADS[:7]), 500)
    np.testing.assert_allclose(recording.microvolts, expected, atol=1e-6)
    np.testing.assert_allclose(recording.read_strip(0.7, 2.5).signals.T, expected[350:1250], atol=1e-6)


def test_formats_give_equal_rows_without_names_or_ids(formats_directory):
    result = extract_features(index_records(formats_directory), n_jobs=1)
    table = result.table
    assert len(table) == len(FILE_NAMES)
    assert np.nanmax(np.ptp(table.X, axis=0)) < 0.11
    assert set(table.get_column("PATIENT")) == {"IM0001"}  # four hold the ID, and the others are copies
    assert (table[0]["AGE"], table[0]["SEX"]) == (69, "female")
    output_text = f"{table.metas.tolist()} {table.attributes} {result.format_warnings()}"
    assert not any(word in output_text for word in ("Secret", "MRN77", "1950"))
    assert len(read_ecg(formats_directory / "a.bdf", n_jobs=1)) == 1


@pytest.mark.parametrize(
    ("name", "expected"), [("a.edf", (-32768, 32767)), ("a.ecg", (-32767, 32767)), ("w.hea", (-32768, 32767))]
)
def test_converter_limits_are_given_for_stored_leads(formats_directory, name, expected):
    limits = read_recording(formats_directory / name).limits
    np.testing.assert_allclose(limits[[0, 1, 6]], [expected] * 3)
    assert np.isnan(limits[2:6]).all()


@pytest.mark.parametrize("name", FILE_NAMES[:-1])
def test_truncated_file_raises_input_error(formats_directory, tmp_path, name):
    data = (formats_directory / name).read_bytes()
    (tmp_path / name).write_bytes(data[: data.rindex(b",") if name == "a.csv" else len(data) - 1001])
    with pytest.raises(InputError, match="truncated"):
        read_recording(tmp_path / name).read_strip()


@pytest.mark.parametrize("name", ["a.edf", "a.bdf", "a.ecg", "a.csv", "w.hea"])
def test_corrupted_bytes_give_the_intact_samples_or_an_input_error(formats_directory, counts, tmp_path, name):
    rng = np.random.default_rng(0)
    original = (formats_directory / name).read_bytes()
    (tmp_path / "w.dat").write_bytes(counts.tobytes())
    outcomes = Counter()
    for _ in range(60):
        data = bytearray(original)
        corrupted_length = min(len(data), rng.choice([20, 300, 1300]))
        for position in rng.integers(corrupted_length, size=rng.integers(1, 5)):
            data[position] = rng.choice(list(b"\0\xff-019 .,\n/e"))
        (tmp_path / name).write_bytes(data)
        try:
            recording = read_recording(tmp_path / name)
            microvolts = recording.microvolts
        except InputError as error:
            assert str(error).endswith(".")
            outcomes["refused"] += 1
        else:
            assert microvolts.shape == (recording.sample_count, len(recording.leads))
            outcomes["intact"] += any(
                np.allclose(lead[-500:], counts[-500:, 0]) for lead in microvolts.T if len(lead) >= 500
            )
    assert outcomes["intact"] > 0
    assert outcomes["refused"] > 0


@pytest.mark.parametrize("padding", ["", f"<!--{' ' * 70_000}-->"], ids=["early", "late"])
def test_xml_entities_are_not_expanded(counts, tmp_path, padding):
    path = write_muse(
        tmp_path / "e.xml", counts, f'<!-- <RestingECG> -->{padding}<!DOCTYPE r [<!ENTITY a "b">]>'
    )
    with pytest.raises(InputError, match="entities|damaged"):
        read_recording(path)


def test_parser_warning_about_dropped_data_becomes_a_note(counts, tmp_path):
    path = write_muse(tmp_path / "a.xml", counts, kinds=("Rhythm", "Rhythm"))
    assert read_recording(path).notes == [
        "The XML parser reports: Additional rhythm waveform ignored in the file."
    ]


def test_parser_warning_that_quotes_a_date_is_withheld():
    notes = []
    with translate_parser_errors("EDF", notes):
        warnings.warn("Different values in startdate fields: 1950-06-07", stacklevel=1)
    assert notes == []


def test_muse_leads_with_a_later_time_offset_follow_the_others(counts, tmp_path):
    microvolts = read_recording(write_muse(tmp_path / "a.xml", counts, offsets=(0, 0, 4000))).microvolts
    np.testing.assert_allclose(microvolts[:, -1], np.r_[np.full(2000, np.nan), counts[:, 2]])


def test_muse_file_with_only_a_median_beat_is_measured(counts, tmp_path):
    (row,) = read_ecg(write_muse(tmp_path / "a.xml", counts[:400], kinds=("Median",)), n_jobs=1)
    assert row["II__st60"] == pytest.approx(200, abs=5)


def test_supplied_metadata_fills_in_only_what_a_file_omits(counts, formats_directory, tmp_path):
    np.savetxt(tmp_path / "bare.txt", counts, "%d")
    with pytest.raises(InputError, match="does not give its sampling rate or its unit"):
        read_recording(tmp_path / "bare.txt")
    recording = read_recording(tmp_path / "bare.txt", rate=250, unit="5 µV", leads="V1, V2, V3")
    assert (recording.leads, recording.rate) == (["V1", "V2", "V3"], 250)
    np.testing.assert_allclose(recording.microvolts, 5 * counts)
    recording = read_recording(formats_directory / "a.edf", rate=250, unit="V")
    assert (recording.rate, recording.microvolts[:, 0].max()) == (500, counts[:, 0].max())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 5}, "rate must .* got 5"),
        ({"unit": "mm"}, "unit must .* got 'mm'"),
        ({"leads": "I,II"}, "leads must .* got 2"),
    ],
)
def test_invalid_metadata_is_named_with_its_value(counts, tmp_path, options, message):
    np.savetxt(tmp_path / "bare.txt", counts, "%d")
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "bare.txt", **options)


def test_sample_files_have_their_published_rates_and_amplitudes(real_data):
    directory = real_data / "formats"
    without_calibration_pulse = {"sierra/129DYPRG.XML": 1090, "sierra/2020-5-18_15-48-11.xml": 1250}
    for row in pd.read_csv(directory / "expected.csv").itertuples():
        if row.file == "bdf/test.bdf":
            with pytest.raises(InputError, match="EEG"):
                read_recording(directory / row.file)
            continue
        metadata = {}
        if row.format in ("CSV", "MATLAB"):
            metadata = {
                "unit": "5 uV" if "0000050" in row.file else "mV",
                "rate": row.sampling_rate_hz,
                "leads": "12-lead" if row.n_leads == 12 else None,
            }
        recording = read_recording(directory / row.file, **metadata)
        lead = recording.microvolts[:, recording.leads.index("II") if "II" in recording.leads else 0]
        expected = without_calibration_pulse.get(row.file, row.p2p_uv)
        assert np.ptp(lead) == pytest.approx(expected, abs=0.01), row.file
        assert recording.rate == row.sampling_rate_hz


@pytest.mark.parametrize(
    "names",
    [
        ("dicom/Example.dcm", "scp/Example.scp", "aecg/subject1_0.xml"),
        ("edf/ptbxl_00006.edf", "bdf/ptbxl_00006.bdf", "csv/ptbxl_00006.csv"),
    ],
)
def test_one_real_ecg_gives_equal_measures_in_three_formats(real_data, names):
    rows = np.vstack([read_ecg(real_data / "formats" / name, unit="mV", n_jobs=1).X for name in names])
    assert np.ptp(rows, axis=0).max() < 0.11


def test_synthetic_test_waves_are_refused(real_data):
    with pytest.raises(InputError, match="beat"):
        read_ecg(real_data / "formats/bdf/test_generator.bdf", n_jobs=1)
