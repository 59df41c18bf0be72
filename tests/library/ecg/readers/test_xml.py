import numpy as np
import pytest

from orangecontrib.ischemia import read_recording

pytest.importorskip("ecgdatakit")


def make_series(sequence_sets, code="RHYTHM"):
    """Return an aECG series at 500 Hz, from (lead, samples, time code, head attributes) for each set."""
    components = "".join(
        f'<component><sequenceSet><component><sequence><code code="{time_code}"/><value><head {head}/>'
        '<increment value="0.002" unit="s"/></value></sequence></component>'
        f'<component><sequence><code code="MDC_ECG_LEAD_{lead}"/><value><origin value="0" unit="uV"/>'
        f'<scale value="1" unit="uV"/><digits>{" ".join(map(str, samples.astype(int)))}</digits></value>'
        "</sequence></component></sequenceSet></component>"
        for lead, samples, time_code, head in sequence_sets
    )
    return f'<component><series><code code="{code}"/>{components}</series></component>'


def read_aecg(path, *series):
    path.write_text(f'<AnnotatedECG xmlns="urn:hl7-org:v3">{"".join(series)}</AnnotatedECG>')
    return read_recording(path)


@pytest.mark.parametrize(
    ("time_code", "heads"),
    [
        ("TIME_ABSOLUTE", ('value="20021122235958.500"', 'value="20021123000002.500"')),
        ("TIME_RELATIVE", ('value="0" unit="s"', 'value="4000" unit="ms"')),
    ],
)
def test_aecg_sequence_sets_are_placed_by_their_time_heads(make_lead, tmp_path, time_code, heads):
    lead = make_lead()
    sequence_sets = [("II", lead, time_code, heads[0]), ("V2", -lead, time_code, heads[1])]
    recording = read_aecg(tmp_path / "a.xml", make_series(sequence_sets))
    gap = np.full(len(lead), np.nan)
    np.testing.assert_allclose(recording.microvolts.T, [np.r_[lead, gap], np.r_[gap, -lead]])
    assert recording.notes == []


def test_second_aecg_rhythm_series_is_reported(make_lead, tmp_path):
    series = make_series([("II", make_lead(), "TIME_RELATIVE", 'value="0"')])
    (note,) = read_aecg(tmp_path / "a.xml", series, series).notes
    assert "only the first is read" in note


def test_aecg_with_only_a_representative_beat_is_read(make_lead, tmp_path):
    series = make_series([("II", make_lead()[:400], "TIME_RELATIVE", 'value="0"')], "REPRESENTATIVE_BEAT")
    assert read_aecg(tmp_path / "a.xml", series).duration == 0.8
