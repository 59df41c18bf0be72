import numpy as np
import pandas as pd
import pytest

from orangecontrib.ischemia import InputError, read_recording
from orangecontrib.ischemia.ecg.discovery import find_records


def write_lines(directory, lines):
    path = directory / "samples.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("header", "format_row"),
    [
        (
            "My ECG\n\nZeit [ms];V1 [mV];V2 [mV]",
            lambda i, v: f"{2 * i};{v / 1000};{v / 500}".replace(".", ","),
        ),
        ("'Elapsed time','V1','V2'\n'seconds','uV','uV'", lambda i, v: f"{i / 500},{v},{2 * v}"),
        ("\tt_s\tv1_uV\tv2_uV", lambda i, v: f"{i}\t{i / 500:.3f}\t{v}\t{2 * v}"),
        ("clock,t,V1 (uV),V2 (uV),", lambda i, v: f"10:15:{i // 500:02},{i / 500},{v},{2 * v},"),
        ("time,V1 (uV),V2 (uV),", lambda i, v: f"{i / 500},{v},{2 * v},"),
        ("time,V1 (uV),V2 (uV),state", lambda i, v: f"{i / 500},{v},{2 * v},at rest"),
        ("time,V1 (uV),V2 (uV),event", lambda i, v: f"{i / 500},{v},{2 * v},{'cough' * (i in (0, 1500))}"),
        ("# Sampling rate (Hz): 500\n# Unit: uV\nV1,V2", lambda i, v: f"{v},{2 * v}"),
    ],
)
def test_common_layouts_are_found_and_give_the_same_samples(make_lead, tmp_path, header, format_row):
    lead = make_lead()
    path = write_lines(
        tmp_path, [header, *(format_row(index, int(value)) for index, value in enumerate(lead))]
    )
    recording = read_recording(path)
    assert (recording.leads, recording.rate) == (["V1", "V2"], 500)
    np.testing.assert_allclose(recording.microvolts, np.outer(lead, [1, 2]))
    assert find_records(tmp_path)[1] == [path.name]


@pytest.mark.parametrize(
    ("header", "decimal_mark"),
    [
        (
            ["Name,Test Subject", 'Device,"Watch6,2"', "Sample Rate,512 hertz", "", "Lead,Lead I", "Unit,µV"],
            ".",
        ),
        (["Name,Max Muster", "Messrate,512 Hertz", "", "Ableitung,Ableitung I", "Einheit,µV", ""], ","),
    ],
)
def test_smartwatch_header_gives_rate_unit_and_lead(make_lead, tmp_path, header, decimal_mark):
    lead = make_lead() - 0.125
    path = write_lines(tmp_path, [*header, *(f"{value:.3f}".replace(".", decimal_mark) for value in lead)])
    recording = read_recording(path)
    assert (recording.leads, recording.rate) == (["I"], 512)
    np.testing.assert_allclose(recording.microvolts[:, 0], lead)
    assert find_records(tmp_path)[1] == [path.name]


@pytest.mark.parametrize("lead_count", [1, 2])
@pytest.mark.parametrize("missing_text", ["", "NaN"])
def test_empty_rows_keep_their_time(make_lead, tmp_path, lead_count, missing_text):
    samples = np.outer(make_lead(), [1, 2][:lead_count])
    samples[50:700] = np.nan
    pd.DataFrame(samples, columns=["V1", "V2"][:lead_count]).to_csv(
        tmp_path / "a.csv", index=False, na_rep=missing_text
    )
    np.testing.assert_allclose(read_recording(tmp_path / "a.csv", rate=500, unit="uV").microvolts, samples)


@pytest.mark.parametrize("row_format", ["{0}\n", "{0},{0}\n"])
def test_double_spacing_is_not_a_gap(make_lead, tmp_path, row_format):
    path = write_lines(tmp_path, map(row_format.format, make_lead()))
    np.testing.assert_allclose(read_recording(path, rate=500, unit="uV").microvolts[:, 0], make_lead())


def test_rows_absent_from_the_time_column_become_a_gap(make_lead, tmp_path):
    lead = make_lead()
    lead[1000:1100] = np.nan
    pd.DataFrame({"time": np.arange(2000) / 500, "V1 (uV)": lead}).dropna().to_csv(
        tmp_path / "a.csv", index=False
    )
    recording = read_recording(tmp_path / "a.csv")
    assert recording.rate == 500
    np.testing.assert_allclose(recording.microvolts[:, 0], lead)


@pytest.mark.parametrize(
    ("times", "message"), [(np.arange(2000), "sampling rate"), (np.linspace(1, 2, 2000) ** 2, "uneven")]
)
def test_time_with_no_unit_or_a_varying_step_gives_no_rate(make_lead, tmp_path, times, message):
    pd.DataFrame({"time": times, "V1 (uV)": make_lead()}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "a.csv")


@pytest.mark.parametrize("row_number", [2, 901])
def test_text_among_samples_is_an_error_with_its_row(make_lead, tmp_path, row_number):
    lines = ["V1,V2,V3", *(f"{value},{value},{value}" for value in make_lead())]
    lines[row_number - 1] = "12,oops,3"
    with pytest.raises(InputError, match=f"Row {row_number}, column V2"):
        read_recording(write_lines(tmp_path, lines), rate=500, unit="uV")
