from dataclasses import astuple
from zipfile import ZipFile

import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia import InputError, read_recording
from orangecontrib.ischemia.ecg.processing.features import FEATURE_UNITS
from orangecontrib.ischemia.ecg.processing.pipeline import analyze_ecg, measure_leads_separately

ECTOPIC_BEAT = {0: 0, 70: -2500, 160: 300, 300: 700, 400: 0}
ST60 = list(FEATURE_UNITS).index("st60")


def analyze_strip(strip):
    return analyze_ecg(strip.signals, strip.leads, strip.rate)


def analyze_lead(lead, rate=500):
    return analyze_ecg(lead[np.newaxis], ["V2"], rate)


def get_features(analysis, lead_index=0):
    return dict(zip(FEATURE_UNITS, analysis.features[lead_index], strict=True))


@pytest.mark.parametrize(("rate", "noise"), [(500, 0), (500, 10), (257, 0), (360, 10), (1000, 10), (2048, 0)])
def test_known_beat_is_measured_at_any_rate_through_wander_and_noise(write_ecg, tmp_path, rate, noise):
    path = write_ecg(tmp_path / "record", rate=rate, noise=noise, seconds=10)
    analysis = analyze_strip(read_recording(path).read_strip())
    rhythm = analysis.rhythm
    features = get_features(analysis)
    assert rhythm.heart_rate == pytest.approx(75, abs=0.5)
    assert rhythm.qrs_duration == pytest.approx(100, abs=20)
    assert rhythm.qt_interval == pytest.approx(380, abs=25)
    assert not (rhythm.is_paced or rhythm.has_wide_qrs or rhythm.is_irregular or rhythm.ectopic_fraction)
    assert [features[name] for name in ("st_j", "st60", "st80")] == pytest.approx([100] * 3, abs=12)
    assert [features[f"{wave}_amp"] for wave in "qrst"] == pytest.approx([-150, 1200, -400, 480], abs=60)
    assert features["q_width"] == pytest.approx(18, abs=5)
    assert features["qrs_area"] == pytest.approx(22.9, abs=2)  # the sum of four trapezoids
    assert abs(features["st_slope"]) < 200


def test_single_lead_at_100_hz_is_measured(write_ecg, tmp_path):
    strip = read_recording(write_ecg(tmp_path / "record", {"MLII": 1}, rate=100, st=-200)).read_strip()
    assert strip.leads == ["MLII"]
    assert get_features(analyze_strip(strip))["st60"] == pytest.approx(-200, abs=15)


def test_unit_and_lead_spellings_give_the_same_signals(write_ecg, tmp_path):
    expected = read_recording(write_ecg(tmp_path / "a", {"aVR": 1, "V1": 2}))
    path = write_ecg(tmp_path / "b", {"ECG AVR": 1, "v1": 2, "RESP": 1}, unit="uV")
    header = path.with_suffix(".hea")
    for spelling in ("uV", "µV"):
        header.write_bytes(header.read_bytes().replace(b"uV", spelling.encode()))
        actual = read_recording(path)
        assert actual.leads == expected.leads
        np.testing.assert_allclose(actual.microvolts, expected.microvolts)


@pytest.mark.parametrize("pr_interval", [110, 130, 170])
def test_qrs_excludes_the_p_wave_at_a_short_pr_interval(synthesize_lead, pr_interval):
    p_wave = {-pr_interval: 0, 50 - pr_interval: 220, 102 - pr_interval: 0}
    beat = p_wave | {0: 0, 15: -100, 40: 1000, 65: -300, 85: 0, 200: 0, 280: 300, 360: 0}
    assert analyze_lead(synthesize_lead(beat=beat)).rhythm.qrs_duration == pytest.approx(85, abs=20)


@pytest.mark.parametrize("ecg_id", [103, 443, 668, 698, 860, 1076, 1092])
def test_qrs_excludes_the_p_wave_in_ptbxl_records_with_a_short_pr_interval(read_ptbxl, ecg_id):
    assert 70 < analyze_strip(read_ptbxl(ecg_id, rate=100)).rhythm.qrs_duration < 115


def test_j_point_follows_a_flat_bottomed_s_wave(synthesize_lead):
    beat = {0: 0, 35: 1200, 70: -900, 105: -900, 150: -80, 260: -80, 340: 300, 420: 0}
    analysis = analyze_lead(synthesize_lead(beat=beat))
    assert get_features(analysis)["st_j"] == pytest.approx(-80, abs=10)
    assert analysis.rhythm.has_wide_qrs


@pytest.mark.parametrize(
    ("record", "qrs_duration", "feature", "expected", "tolerance"),
    [("107", 200, "t_amp", 1350, 300), ("118", 152, "st_j", -90, 200), ("119", 96, "st60", -16, 120)],
)
def test_paced_blocked_and_bigeminal_records(real_data, record, qrs_duration, feature, expected, tolerance):
    pytest.importorskip("wfdb")
    strip = read_recording(real_data / "abnormal" / f"mitdb_{record}.hea").read_strip()
    analysis = analyze_strip(strip)
    assert analysis.rhythm.qrs_duration == pytest.approx(qrs_duration, abs=25)
    assert get_features(analysis, strip.leads.index("MLII"))[feature] == pytest.approx(
        expected, abs=tolerance
    )


@pytest.mark.parametrize("coupling_intervals", [[480], [480, 900]], ids=["bigeminy", "couplets"])
def test_conducted_beats_are_measured_when_ectopic_beats_are_as_many_or_more(
    synthesize_lead, coupling_intervals
):
    sinus_onsets = np.arange(300, 9000, coupling_intervals[-1] + 1000)
    ectopic_onsets = np.add.outer(sinus_onsets, coupling_intervals).ravel()
    analysis = analyze_lead(synthesize_lead(sinus_onsets) + synthesize_lead(ectopic_onsets, ECTOPIC_BEAT))
    assert analysis.beat_times == pytest.approx(sinus_onsets / 1000, abs=0.015)
    assert get_features(analysis)["st60"] == pytest.approx(100, abs=5)
    assert analysis.rhythm.ectopic_fraction == pytest.approx(1 - 1 / (len(coupling_intervals) + 1), abs=0.05)
    assert analysis.quality[0] > 0.95
    assert not analysis.rhythm.is_irregular


def test_premature_beat_of_normal_shape_is_ectopic(synthesize_lead):
    rhythm = analyze_lead(synthesize_lead([300, 1100, 1900, 2400, *range(3500, 10_000, 800)])).rhythm
    assert rhythm.ectopic_fraction == pytest.approx(1 / 13, abs=0.01)
    assert not rhythm.is_irregular


def test_fast_irregular_rhythm_is_flagged_and_is_not_noise(synthesize_lead):
    onsets = np.cumsum(np.random.default_rng(0).uniform(300, 560, 22))
    beat = {0: 0, 10: -100, 40: 1000, 65: -400, 90: 0, 150: 0, 210: 200, 270: 0}
    analysis = analyze_lead(synthesize_lead(onsets, beat))
    assert analysis.rhythm.is_irregular
    assert analysis.rhythm.ectopic_fraction == 0
    assert analysis.rhythm.heart_rate == pytest.approx(60_000 / np.diff(onsets).mean(), abs=1)
    assert analysis.quality[0] > 0.95


@pytest.mark.parametrize(
    ("heart_rate", "r_amplitude", "t_amplitude", "t_peak_ms"),
    [(175, 1200, 400, 225), (200, 1200, 400, 200), (70, 500, 1500, 280), (120, 400, 1500, 240)],
)
def test_t_wave_in_tachycardia_and_taller_than_the_qrs(
    synthesize_lead, heart_rate, r_amplitude, t_amplitude, t_peak_ms
):
    qrs = {time: r_amplitude * level for time, level in {0: 0, 10: -0.1, 40: 1, 65: -0.4, 90: 0}.items()}
    t_wave = {t_peak_ms + time: t_amplitude * np.exp(-0.5 * (time / 28) ** 2) for time in range(-98, 99, 2)}
    t_wave[t_peak_ms + 100] = 0
    analysis = analyze_lead(synthesize_lead(np.arange(250, 10_000, 60_000 / heart_rate), qrs | t_wave))
    assert analysis.rhythm.heart_rate == pytest.approx(heart_rate, abs=1)
    assert get_features(analysis)["t_amp"] == pytest.approx(t_amplitude, rel=0.08)


@pytest.mark.parametrize(("spike_ms", "is_paced"), [(-4, True), (-200, False)], ids=["ventricular", "atrial"])
def test_pacemaker_spike_is_neither_a_beat_nor_an_r_wave(synthesize_lead, spike_ms, is_paced):
    spikes = synthesize_lead(beat={spike_ms - 2: 0, spike_ms: 3000, spike_ms + 4: 0})
    analysis = analyze_lead(synthesize_lead(beat=ECTOPIC_BEAT) + spikes)
    assert analysis.rhythm.is_paced == is_paced
    assert analysis.rhythm.heart_rate == pytest.approx(75, abs=1)
    assert get_features(analysis)["r_amp"] < 400


def test_ventricular_pacing_is_flagged_at_100_hz(synthesize_lead):
    paced = synthesize_lead(beat=ECTOPIC_BEAT)
    spikes = synthesize_lead(beat={-6: 0, -4: 5000, 0: 0})
    assert not analyze_lead(scipy.signal.resample(paced, 1000), 100).rhythm.is_paced
    analysis = analyze_lead(scipy.signal.resample(paced + spikes, 1000), 100)
    assert analysis.rhythm.is_paced
    assert get_features(analysis)["r_amp"] < 400


@pytest.mark.parametrize("noise_amplitude", [30, 5000])
def test_noise_lead_is_missing_and_does_not_affect_the_others(write_ecg, tmp_path, noise_amplitude):
    path = write_ecg(tmp_path / "record", {f"V{number}": 1 for number in range(1, 5)}, seconds=10, noise=5)
    strip = read_recording(path).read_strip()
    strip.signals[3] = np.random.default_rng(0).normal(0, noise_amplitude, 5000)
    analysis = analyze_strip(strip)
    assert analysis.quality[:3].min() > 0.95
    assert analysis.quality[3] < 0.2
    assert np.isnan(analysis.features[3]).all()
    assert get_features(analysis)["st60"] == pytest.approx(100, abs=8)


def test_ectopic_beat_and_short_gap_do_not_affect_the_median(write_ecg, tmp_path):
    strip = read_recording(write_ecg(tmp_path / "record", seconds=10)).read_strip()
    clean_beat_count = analyze_strip(strip).rhythm.beat_count
    strip.signals[:, 1200:1600] *= -1.5
    strip.signals[0, 3000:3050] = np.nan
    analysis = analyze_strip(strip)
    assert analysis.rhythm.beat_count == clean_beat_count - 1
    assert get_features(analysis)["st60"] == pytest.approx(100, abs=2)


@pytest.mark.parametrize("fill_value", [np.nan, 0])
def test_long_gap_changes_neither_the_measures_nor_the_heart_rate(read_ptbxl, fill_value):
    strip = read_ptbxl(98)
    expected = analyze_strip(strip)
    strip.signals = np.hstack([strip.signals, np.full((12, 20_000), fill_value), strip.signals])
    actual = analyze_strip(strip)
    assert actual.features[:, ST60] == pytest.approx(expected.features[:, ST60], abs=10)
    assert actual.rhythm.heart_rate == pytest.approx(expected.rhythm.heart_rate, abs=1)


@pytest.mark.parametrize("has_rhythm_lead", [True, False])
@pytest.mark.parametrize("fill_value", [np.nan, 0])
def test_leads_recorded_in_sequence_match_simultaneous_ones(read_ptbxl, has_rhythm_lead, fill_value):
    strip = read_ptbxl(98)
    expected = analyze_strip(strip)
    is_printed = np.arange(5000) // 1250 == np.arange(12)[:, np.newaxis] // 3
    is_printed[1] |= has_rhythm_lead
    strip.signals[~is_printed] = fill_value
    actual = analyze_strip(strip)
    assert actual.features[:, ST60] == pytest.approx(expected.features[:, ST60], abs=50)
    assert actual.rhythm.qrs_duration == pytest.approx(expected.rhythm.qrs_duration, abs=15)
    assert actual.faults == ()


@pytest.mark.parametrize("seconds", [0.7, 1.2])
def test_single_stored_beat_is_measured(synthesize_lead, seconds):
    analysis = analyze_lead(synthesize_lead([250], seconds=seconds))
    assert get_features(analysis)["st60"] == pytest.approx(100, abs=5)
    assert analysis.rhythm.beat_count == 1
    assert np.isnan([analysis.rhythm.heart_rate, *analysis.quality]).all()


@pytest.mark.parametrize("sample_count", [600, 5000])
@pytest.mark.parametrize("lead_count", [1, 12])
def test_noise_and_mains_interference_alone_are_refused(lead_count, sample_count):
    noise = 100 * np.random.default_rng(0).normal(size=(lead_count, sample_count))
    mains = np.tile(300 * np.sin(2 * np.pi * 50 * np.arange(sample_count) / 500), (lead_count, 1))
    for signals in (noise, noise.cumsum(axis=1), mains):
        with pytest.raises(InputError, match="No repeating beat"):
            analyze_ecg(signals, [f"E{index}" for index in range(lead_count)], 500)


def test_transposed_signals_are_refused_with_their_shape():
    with pytest.raises(InputError, match=r"signals must .* 2 leads; got shape \(5000, 2\)"):
        analyze_ecg(np.zeros((5000, 2)), ["I", "II"], 500)


def test_fiducial_points_agree_between_100_and_500_hz(read_ptbxl):
    for ecg_id in (6, 98, 177):
        slow, fast = (analyze_strip(read_ptbxl(ecg_id, rate)) for rate in (100, 500))
        assert slow.rhythm.qrs_duration == pytest.approx(fast.rhythm.qrs_duration, abs=6)
        assert slow.features[:, ST60] == pytest.approx(fast.features[:, ST60], abs=15)


def test_qrs_bounds_agree_with_ludb_annotations(real_data, tmp_path):
    wfdb = pytest.importorskip("wfdb")
    with ZipFile(real_data / "ludb" / "records.zip") as archive:
        archive.extractall(tmp_path)
    errors_ms = []
    for number in range(31, 61):
        path = tmp_path / "data" / str(number)
        analysis = analyze_strip(read_recording(path).read_strip())
        onset_ms = 1000 * analysis.beat_times[len(analysis.beat_times) // 2]
        annotated_bounds_ms = []
        for lead in analysis.leads:
            annotations = wfdb.read_annotations(path, annotator=lead.lower())
            times_ms = 2 * annotations.sample
            peaks = np.flatnonzero(np.array(annotations.symbol) == "N")
            nearest = peaks[np.abs(times_ms[peaks] - onset_ms).argmin()]
            annotated_bounds_ms.append(times_ms[[nearest - 1, nearest + 1]])
        bounds_ms = (onset_ms, onset_ms + analysis.rhythm.qrs_duration)
        errors_ms.append(np.median(annotated_bounds_ms, axis=0) - bounds_ms)
    assert np.all(np.abs(errors_ms).mean(axis=0) < 10)


def test_leads_measured_separately_match_single_lead_analyses(read_ptbxl):
    strip = read_ptbxl(6)
    analyses = [analyze_lead(lead) for lead in strip.signals[6:]]
    beats = np.vstack([*(analysis.median_beat for analysis in analyses), np.full(500, np.nan)])
    features = measure_leads_separately(beats + 50, analyses[0].rr_interval_ms)
    assert features[:-1] == pytest.approx(np.vstack([analysis.features for analysis in analyses]), abs=0.11)
    assert np.isnan(features[-1]).all()


def test_any_pulse_train_is_measured_or_refused():
    outcomes = []

    @given(
        seed=st.integers(0, 10_000),
        rate=st.floats(50, 1200),
        seconds=st.floats(0.4, 8),
        interval=st.floats(0.2, 2.5),
        width=st.floats(0.004, 0.08),
    )
    def check_pulse_train(seed, rate, seconds, interval, width):
        generator = np.random.default_rng(seed)
        phase = np.arange(np.ceil(rate * seconds)) / rate % interval - interval / 2
        signals = np.outer(generator.normal(0, 1000, seed % 3 + 1), np.exp(-((phase / width) ** 2)))
        signals += seed % 2 * generator.normal(0, 10, signals.shape)
        try:
            analysis = analyze_ecg(signals, ["I", "II", "V1"][: len(signals)], rate)
        except InputError:
            outcomes.append("refused")
            return
        outcomes.append("measured")
        qrs_onset, qrs_end, t_peak, t_end = astuple(analysis.fiducials)
        assert qrs_onset < qrs_end < t_peak <= t_end
        assert np.isfinite(analysis.features[~np.isnan(analysis.median_beat[:, 0])]).all()

    check_pulse_train()
    assert outcomes.count("measured") >= 5
