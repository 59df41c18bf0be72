from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia.ecg.intervals import (
    BASELINE_PHASE,
    PROVOCATION_PHASE,
    RECOVERY_PHASE,
    Interval,
    split_into_windows,
)
from orangecontrib.ischemia.ecg.phases import parse_annotations, parse_phase, parse_phase_in_diagnosis
from orangecontrib.ischemia.ecg.readers.channels import Event


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (BASELINE_PHASE, ["Rest 2", "pre-inflation", "PreOcclusion", "control", "Baseline in the ward"]),
        (PROVOCATION_PHASE, ["balloon up", "reinflation", "LAD occlusion", "exercise stage 2"]),
        (RECOVERY_PHASE, ["balloon down", "post_inflation", "end", "Deflated by Dr A"]),
        ("", ["control angiogram", "lead off", "baseline wander", "no ischemia", "cough", ""]),
    ],
)
def test_annotation_words_name_a_phase_only_if_unambiguous(expected, texts):
    assert [parse_phase(text) for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize("diagnosis", ["healthy control", "post-MI", "down-sloping ST", "reperfusion injury"])
def test_diagnosis_is_not_a_phase(diagnosis):
    assert parse_phase_in_diagnosis(diagnosis) == ""


@pytest.mark.parametrize("annotation", [(30, 0, "rest"), (30, 5, "end"), (30, 0, "ischemia")])
def test_provocation_with_a_duration_is_not_interrupted(annotation):
    events = [Event(20, 60, "LAD occlusion"), Event(*annotation)]
    assert parse_annotations(events, 100) == [Interval(20, 80, "LAD", PROVOCATION_PHASE)]


TEXTS = st.sampled_from(["baseline", "LAD inflation", "end", "cough", "normal", ""])


@given(st.lists(st.builds(Event, st.floats(-9, 300), st.floats(0, 99), TEXTS)), st.floats(1, 200))
def test_windows_cover_a_recording_once(events, duration):
    windows = split_into_windows(parse_annotations(events, duration), duration, 10)
    lengths = [window.end - window.start for window in windows]
    assert sum(lengths) == pytest.approx(duration, abs=0.1)
    assert max(lengths) <= 15
    assert all(earlier.end <= later.start for earlier, later in pairwise(windows))
