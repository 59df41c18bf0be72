"""What `interpret_ecg` found, for each record and as tables."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, Domain, StringVariable, Table, Variable

from ..ecg.feature_table import RECORD
from ..ecg.processing.pipeline import EcgAnalysis
from ..errors import InputError
from ..io.names import format_list
from ..learners.guideline.readings import GuidelineReading
from .acute_change import ChangeAssessment
from .explanation import Explanation, explain_probability
from .predictors import Predictor
from .wording import format_probability, get_likely_conditions

RESEARCH_NOTICE = (
    "This is a research tool, not a medical device. It cannot rule out an acute coronary occlusion, however "
    "low a probability is."
)
NOTICE_COLUMN = "NOTICE"


@dataclass(frozen=True)
class RecordInterpretation:
    """One record's signal and findings. Its probabilities are in `Interpretation`.

    Attributes
    ----------
    analysis : EcgAnalysis or None
        The median beat with its marks, rhythm and quality. None if the record is unreadable.
    row_index : int or None
        The record's row in `Interpretation.measures`.
    guideline : GuidelineReading or None
        None if the leads do not suffice for the guideline's criteria.
    unusable_reason : str
        Why the record gets no probabilities, or an empty string.
    notes : tuple of str
        What to check in the signal, and which part of a long recording was used.
    baseline_records : tuple of str
        The earlier recordings that it was compared with.
    """

    analysis: EcgAnalysis | None = None
    row_index: int | None = None
    guideline: GuidelineReading | None = None
    unusable_reason: str = ""
    notes: tuple[str, ...] = ()
    baseline_records: tuple[str, ...] = ()

    def describe_guideline(self) -> list[str]:
        """Return the guideline's findings as sentences, with any ST elevation first."""
        if self.guideline is None:
            return ["The guideline's criteria could not be applied."]
        reading = self.guideline
        sentences = [
            *self._describe_findings(is_st_elevation=True),
            *self._describe_findings(is_st_elevation=False),
        ]
        sentences = sentences or ["No criterion is met."]
        if reading.missing_leads:
            sentences.append(
                f"The criteria were applied without {format_list(list(reading.missing_leads), 12)}."
            )
        return sentences

    def describe_st_elevation(self) -> str:
        """Return the guideline's findings of ST elevation, or an empty string."""
        return " ".join(self._describe_findings(is_st_elevation=True))

    def _describe_findings(self, is_st_elevation: bool) -> list[str]:
        if (reading := self.guideline) is None:
            return []
        caveat = f", which may be due to {format_list(list(reading.confounders))}"
        return [
            f"{finding}{suffix}."
            for findings, suffix in ((reading.findings, ""), (reading.excluded_findings, caveat))
            for finding in findings
            if (finding.criterion == "st_elevation") == is_st_elevation
        ]

    @property
    def has_st_elevation(self) -> bool:
        """Whether the guideline's limits for ST elevation are exceeded, whatever may have caused that."""
        return bool(self.describe_st_elevation())


@dataclass(frozen=True)
class Interpretation:
    """The result of `interpret_ecg`. Each DataFrame has a row for each record, and is indexed by RECORD.

    Attributes
    ----------
    probabilities : DataFrame
        A column for each condition; NaN where a record is unusable. A record may have several conditions,
        so a row of the pretrained model need not sum to 1.
    records : dict of str to RecordInterpretation
    change : ChangeAssessment
        The comparison with the baseline; NaN where a record has none.
    measures : Table
        The measures of the readable records, as `read_ecg` gives them.
    notes : list of str
        What was assumed or left out while reading.
    """

    probabilities: pd.DataFrame
    records: dict[str, RecordInterpretation]
    change: ChangeAssessment
    measures: Table
    predictor: Predictor = field(repr=False)
    notes: list[str]
    notice: str = RESEARCH_NOTICE

    @property
    def artery_probabilities(self) -> pd.DataFrame:
        """Which of LAD, LCX and RCA is occluded, given that the change from the baseline is an occlusion."""
        return self.change.artery_probabilities

    @property
    def segment_probabilities(self) -> pd.DataFrame:
        """Whether each of the segments 1 to 17 is involved, given that the change is an occlusion."""
        return self.change.segment_probabilities

    @cached_property
    def abnormal_probabilities(self) -> dict[str, dict[str, float]]:
        """`probabilities` without the normal class, by record and then by condition."""
        return self.probabilities[list(self.predictor.abnormal_conditions)].to_dict("index")

    @cached_property
    def changed_records(self) -> frozenset[str]:
        """The records whose ST segment has changed from the baseline more than resting repeats do."""
        return frozenset(self.probabilities.index[self.change.has_changed])

    def sort_records(self) -> list[str]:
        """Return the records in the order in which to review them.

        First come those with ST elevation or an ST change, then those with no probabilities, and then the
        others. Within each group, the likeliest abnormal condition decides.
        """
        highest = self.probabilities[list(self.predictor.abnormal_conditions)].max(axis=1).fillna(0).to_dict()

        def get_priority(record: str) -> tuple[int, bool, float]:
            entry = self.records[record]
            alert_count = entry.has_st_elevation + (record in self.changed_records)
            return alert_count, not alert_count and bool(entry.unusable_reason), highest[record]

        return sorted(self.records, key=get_priority, reverse=True)

    def describe_change(self, record: str) -> str:
        """Return a sentence on the change from the baseline, or an empty string if there is no comparison."""
        if np.isnan(self.change.p_values[record]):
            return ""
        if not self.change.has_changed[record]:
            return (
                "The ST change from the earlier ECG is within what repeated resting ECGs show. "
                "An occlusion is still possible."
            )
        text = "The ST segment has changed more than in 95% of repeated resting ECGs."
        arteries = self.artery_probabilities.loc[record].dropna().sort_values(ascending=False)
        if len(arteries):
            ranking = ", ".join(
                f"{artery} {format_probability(probability)}" for artery, probability in arteries.items()
            )
            text += f" If an occlusion caused it: {ranking}."
        return text

    def explain(self, record: str, condition: str | None = None) -> Explanation:
        """Return the parts of the record's beat that drive the probability of ``condition``.

        By default, that is the likeliest abnormal condition.
        """
        if record not in self.records:
            raise InputError(f"record must be one of {format_list(list(self.records), 3)}, not {record!r}.")
        entry = self.records[record]
        if entry.unusable_reason or entry.analysis is None or entry.row_index is None:
            raise InputError(f"{record} has no probabilities to explain. {entry.unusable_reason}")
        conditions = list(self.predictor.abnormal_conditions)
        likeliest = str(self.probabilities.loc[record, conditions].idxmax())
        condition = condition or next(iter(get_likely_conditions(self, record)), likeliest)
        if condition not in conditions:
            raise InputError(f"condition must be one of {', '.join(conditions)}, not {condition!r}.")
        analysis = entry.analysis
        row = self.measures[[entry.row_index]]

        def predict_condition(beats: np.ndarray) -> np.ndarray:
            return self.predictor.predict_versions(beats, analysis, row)[condition].to_numpy()

        return explain_probability(analysis, predict_condition, condition)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Everything but the beats, with a row for every record."""
        entries = self.records.values()
        texts = {
            "ST elevation": ["yes" if entry.has_st_elevation else "" for entry in entries],
            "guideline": [" ".join(entry.describe_guideline()) for entry in entries],
            "notes": [" ".join(filter(None, [entry.unusable_reason, *entry.notes])) for entry in entries],
        }
        frames = [self.probabilities, pd.DataFrame(texts, self.probabilities.index)]
        if self.change.p_values.notna().any():
            frames.append(self.change.p_values.rename("ST change p-value").to_frame())
            frames += [self.artery_probabilities, self.segment_probabilities.add_prefix("segment ")]
        return pd.concat(frames, axis=1).assign(**{NOTICE_COLUMN: self.notice})

    def make_summary_table(self) -> Table:
        """Return `summary` as an Orange table of metas, in the order of `sort_records`."""
        columns = _to_table_columns(self.summary.loc[self.sort_records()].reset_index())
        metas = np.column_stack([values.astype(object) for values in columns.values()])
        return Table.from_numpy(Domain([], metas=list(columns)), np.empty((len(metas), 0)), metas=metas)

    @cached_property
    def table(self) -> Table:
        """`measures`, with the prediction as Orange's Predictions widget adds it, and `summary` as metas."""
        records = pd.Index(self.measures.get_column(RECORD))
        summary = self.summary.loc[records]
        target = self.predictor.target
        values, class_probabilities = self.predictor.classify(self.probabilities.loc[records])
        columns: dict[Variable, np.ndarray] = {target: values}
        for name, probabilities in zip(target.values, class_probabilities.T, strict=True):
            columns[ContinuousVariable(f"{target.name} ({name})", number_of_decimals=3)] = probabilities
        columns |= _to_table_columns(summary)
        domain = self.measures.domain
        kept_indices = [
            index for index, meta in enumerate(domain.metas) if meta.name not in {new.name for new in columns}
        ]
        metas = np.column_stack(
            [self.measures.metas[:, kept_indices], *(values.astype(object) for values in columns.values())]
        )
        table = Table.from_numpy(
            Domain(
                domain.attributes,
                domain.class_vars,
                [*(domain.metas[index] for index in kept_indices), *columns],
            ),
            self.measures.X,
            self.measures.Y,
            metas,
            attributes=self.measures.attributes,
            ids=self.measures.ids,
        )
        table.name = self.measures.name
        return table


def _to_table_columns(summary: pd.DataFrame) -> dict[Variable, np.ndarray]:
    columns: dict[Variable, np.ndarray] = {}
    for name, column in summary.items():
        if column.dtype.kind == "f":
            label = f"P({name})" if name != "ST change p-value" else str(name)
            columns[ContinuousVariable(label, number_of_decimals=3)] = column.to_numpy()
        else:
            columns[StringVariable(str(name))] = column.to_numpy(object)
    return columns
