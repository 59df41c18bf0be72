import os
import shutil
from unittest.mock import Mock

import numpy as np
import pytest

from orangecontrib.ischemia import read_recording
from orangecontrib.ischemia.ecg import extraction, measurement_cache
from orangecontrib.ischemia.ecg.measurement import RHYTHM_UNITS
from orangecontrib.ischemia.ecg.processing.features import FEATURE_UNITS
from orangecontrib.ischemia.ecg.record_index import index_records
from orangecontrib.ischemia.ecg.record_quality import describe_quality_problems
from orangecontrib.ischemia.ecg.recording import RecordingMetadata
from orangecontrib.ischemia.parallel.progress import ignore_progress

ST60 = list(FEATURE_UNITS).index("st60")


@pytest.fixture
def directory(write_ecg, tmp_path, monkeypatch):
    """A directory with one record, and an empty cache."""
    monkeypatch.setenv("ISCHEMIA_CACHE", str(tmp_path / "cache"))
    return write_ecg(tmp_path / "records" / "a", seconds=10).parent


@pytest.fixture
def start_measurement(monkeypatch):
    spy = Mock(wraps=extraction.start_measurement)
    monkeypatch.setattr(extraction, "start_measurement", spy)
    return spy


def measure_record(directory, window=None, **options):
    (measurement,) = extraction.measure_records(
        index_records(directory), window, RecordingMetadata(), 1, ignore_progress, {}, **options
    )
    return measurement


def backdate_files(directory):
    for file in directory.iterdir():
        os.utime(file, (1e9, 1e9))


def test_copied_record_comes_from_the_cache(directory, start_measurement, tmp_path):
    expected = measure_record(directory)
    actual = measure_record(shutil.copytree(directory, tmp_path / "copy"))
    assert start_measurement.call_count == 1
    np.testing.assert_array_equal(actual.windows[0].features, expected.windows[0].features)


def test_unchanged_record_is_not_read_again(directory, monkeypatch):
    backdate_files(directory)
    measure_record(directory)
    monkeypatch.setattr(extraction, "compute_content_key", Mock(side_effect=AssertionError))
    assert measure_record(directory).windows[0].features[0, ST60] == pytest.approx(100, abs=2)


def test_record_rewritten_with_the_same_size_and_time_is_measured_again(directory, write_ecg):
    backdate_files(directory)
    measure_record(directory)
    write_ecg(directory / "a", seconds=10, st=200)
    backdate_files(directory)
    assert measure_record(directory).windows[0].features[0, ST60] == pytest.approx(200, abs=2)


def test_other_options_or_other_code_miss_the_cache(directory, start_measurement, monkeypatch):
    measure_record(directory)
    assert len(measure_record(directory, window=5).windows) == 2
    monkeypatch.setattr(measurement_cache, "_compute_method_digest", lambda: "another version")
    measure_record(directory)
    assert start_measurement.call_count == 3


@pytest.mark.parametrize("obstacle", ["cache", "cache/ecg-measures/cache.db"])
def test_unusable_cache_is_ignored(directory, tmp_path, obstacle):
    (tmp_path / obstacle).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / obstacle).write_text("neither a directory nor a database")
    assert measure_record(directory).windows[0].features[0, ST60] == pytest.approx(100, abs=2)


def test_median_beats_are_kept_only_on_request(directory):
    assert measure_record(directory).windows[0].analysis is None
    measurement = measure_record(directory, keep_analyses=True)
    assert measurement.windows[0].analysis.median_beat.shape == (len(measurement.leads), 500)
    assert dict(zip(RHYTHM_UNITS, measurement.windows[0].rhythm, strict=True))["heart_rate"] == 75


def test_suspected_reversal_is_undone_only_for_corrected_records(directory, write_ecg):
    write_ecg(directory / "a", {"I": -1, "II": 0.3, "V6": 1})
    assert measure_record(directory).suspected_reversal == "RA/LA"
    corrected = measure_record(directory, corrected_records=["a"])
    assert (corrected.suspected_reversal, corrected.corrected_reversal) == ("", "RA/LA")
    assert corrected.windows[0].features[:2, ST60] == pytest.approx([100, 130], abs=3)


def test_quality_problems_name_the_cause(directory, write_ecg):
    assert describe_quality_problems(measure_record(directory), ["I", "V1"]) == ""
    write_ecg(directory / "a", {"I": 1, "II": 0.5, "III": 2})
    problems = describe_quality_problems(measure_record(directory), ["I", "V1"])
    assert "Einthoven" in problems
    assert "No signal in V1." in problems


def test_patient_id_is_not_written_to_the_cache(directory, write_edf, tmp_path):
    edfio = pytest.importorskip("edfio")
    lead = read_recording(directory / "a").microvolts[:, 0]
    path = write_edf(tmp_path / "edf" / "b.edf", {"I": lead}, patient=edfio.Patient(code="80417253"))
    assert measure_record(path.parent).patient_id_digest
    stored = b"".join(file.read_bytes() for file in (tmp_path / "cache").rglob("*") if file.is_file())
    assert b"RecordMeasurement" in stored
    assert b"80417253" not in stored


def test_dask_cluster_gives_the_same_measures(directory, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = measure_record(directory)
    monkeypatch.setenv("ISCHEMIA_CACHE", str(tmp_path / "empty cache"))
    options = {"n_workers": 1, "processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address=None, **options) as cluster:
        actual = measure_record(directory, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    np.testing.assert_array_equal(actual.windows[0].features, expected.windows[0].features)
