"""The phases of a provocation, such as a balloon occlusion, and the words that name them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from ..anatomy.segments import parse_segment
from ..study.schema import HEALTHY
from .intervals import BASELINE_PHASE, PROVOCATION_PHASE, RECOVERY_PHASE, Interval
from .readers.channels import Event

_PROVOCATION = r"inflat\w*|occlu\w*|balloon|ischa?emi\w*|stress|exercise"
_RECOVERY = r"deflat\w*|recover\w*|reperfus\w*|release\w*"
_LOCATION = r"lad|rca|lcx|(anter|infer|poster|later|sept)(o\w+|ior|al)|(segments?|zones?) \d+([ ,+]+\d+)*"
_HEALTHY_ANNOTATION = r"healthy|normal|no ischa?emia"

# The words of these two sets have other meanings too, as in "control angiogram", "lead off" or "post-MI".
_REST_WORDS = {"baseline", "base", "bl", "rest", "resting", "control", "ctrl", "reference", "pre", "before"}
_END_WORDS = {"post", "after", "end", "ends", "stop", "off", "down"}
# Beside a provocation, as in "pre-inflation", these still mean the baseline.
_BEFORE_WORDS = {"baseline", "rest", "pre", "before"}
_NEUTRAL_WORDS = {
    *("ecg", "ekg", "recording", "record", "period", "phase", "start", "starts", "begin", "begins", "onset"),
    *("of", "the", "at", "re", "up", "supine", "sitting", "standing", "pci", "ptca", "procedure", "min", "s"),
}
_NEGATIONS = {"no", "non", "not"}
_ARTEFACT_WORDS = {"wander", "wandering", "drift", "sway", "shift", "noise", "artifact", "artefact"}


def parse_phase(text: str) -> str:
    """Return the phase that free text such as ``Rest 2`` or ``post-inflation`` names; empty if none."""
    words = _split_words(text)
    has_provocation = any(re.fullmatch(_PROVOCATION, word) for word in words)
    is_unambiguous = _has_only_phase_words(words)
    if any(re.fullmatch(_RECOVERY, word) for word in words):
        return RECOVERY_PHASE
    if words & _END_WORDS and (has_provocation or is_unambiguous):
        return RECOVERY_PHASE
    if words & _NEGATIONS:
        return ""
    if has_provocation:
        return BASELINE_PHASE if words & _BEFORE_WORDS else PROVOCATION_PHASE
    if words & _REST_WORDS and is_unambiguous:
        return BASELINE_PHASE
    return BASELINE_PHASE if "baseline" in words and not words & _ARTEFACT_WORDS else ""


def parse_phase_in_diagnosis(text: str) -> str:
    """Return the phase that a cell among diagnoses names. ``healthy control`` and ``post-MI`` name none."""
    phase = parse_phase(text)
    return phase if phase == PROVOCATION_PHASE or _has_only_phase_words(_split_words(text)) else ""


def parse_phase_in_phase_column(text: str) -> str:
    """Return the phase that a cell of a phase column names. There, ``after stent`` can only be recovery."""
    return RECOVERY_PHASE if _split_words(text) & _END_WORDS else parse_phase(text)


def parse_annotation_text(text: str) -> Interval:
    """Return the label and phase that an annotation gives, as an unbounded interval.

    Only recognized words get into the label, since the rest is free text and may name people.
    """
    phase = parse_phase(text)
    if phase in (BASELINE_PHASE, RECOVERY_PHASE):
        return Interval(phase=phase)
    terms = [match[0] for match in re.finditer(rf"\b({_LOCATION}|{_PROVOCATION})\b", text, re.IGNORECASE)]
    locations = [term for term in terms if not re.fullmatch(_PROVOCATION, term, re.IGNORECASE)]
    if segment := parse_segment(" ".join(locations)):
        return Interval(label=segment.label, phase=PROVOCATION_PHASE)
    if re.fullmatch(_HEALTHY_ANNOTATION, text.strip(), re.IGNORECASE):
        return Interval(label=HEALTHY)
    names_only_locations = 0 < len(terms) == len(text.split())
    if phase or names_only_locations:
        return Interval(label=" ".join(locations or terms), phase=PROVOCATION_PHASE)
    return Interval()


def parse_annotations(events: Sequence[Event], duration: float) -> list[Interval]:
    """Return the intervals that a recording's annotations mark, in order and without overlap.

    An annotation with no duration lasts until the next that is recognized. A provocation with a duration
    lasts that long, whatever is annotated during it. `duration` is the recording's, in seconds.
    """
    meanings = {text: parse_annotation_text(text) for text in {event.text for event in events}}
    recognized: list[Event] = []
    provocation_end = -inf
    for event in sorted(events, key=lambda event: (event.start, -event.duration)):
        is_simultaneous = bool(recognized) and event.start == recognized[-1].start
        if meanings[event.text] == Interval() or is_simultaneous or event.start < provocation_end:
            continue
        recognized.append(event)
        if meanings[event.text].phase == PROVOCATION_PHASE:
            provocation_end = event.start + event.duration

    if recognized and all(meanings[e.text].phase == BASELINE_PHASE and not e.duration for e in recognized):
        return [Interval(0, duration, phase=BASELINE_PHASE)]  # a title, such as "Resting ECG"

    intervals = []
    next_starts = [*(event.start for event in recognized[1:]), duration]
    for event, next_start in zip(recognized, next_starts, strict=False):
        start = max(event.start, 0)
        end = min(event.start + (event.duration or inf), next_start, duration)
        if end > start:
            intervals.append(replace(meanings[event.text], start=start, end=end))
    return [] if all(interval.phase == RECOVERY_PHASE for interval in intervals) else intervals


def _split_words(text: str) -> set[str]:
    spaced = re.sub(rf"\b(pre|post|re)(?={_PROVOCATION})", r"\1 ", text.casefold().replace("_", " "))
    return set(re.findall(r"[^\W\d]+", spaced))


def _has_only_phase_words(words: set[str]) -> bool:
    other_words = words - _REST_WORDS - _END_WORDS - _NEUTRAL_WORDS
    return all(re.fullmatch(f"{_PROVOCATION}|{_RECOVERY}|{_LOCATION}", word) for word in other_words)
