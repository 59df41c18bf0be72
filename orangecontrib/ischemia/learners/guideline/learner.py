"""The guideline's ECG criteria as an Orange learner, which fits nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Domain, Table

from ...errors import InputError
from ...io.names import format_list
from ...parallel.progress import ProgressCallback
from ...preprocessing.alignment import AlignedModel, align_features
from ...preprocessing.training_record import TrainingRecord
from ...study.negative_class import find_negative_index
from ..base import make_description_table
from .class_matching import ClassMatcher, make_guideline_target
from .criteria import CRITERIA, RIGHT_VENTRICULAR
from .measures import CRITERIA_LEADS, RIGHT_LEADS, EcgMeasures, find_lead_features, restore_absolute_values
from .readings import GuidelineReading, read_measures, select_guideline_features


class GuidelineModel(AlignedModel):
    """Applies the criteria. Its probabilities are only 0 and 1.

    Attributes
    ----------
    criteria : tuple of str
        Keys of ``CRITERIA``.
    exclusions : bool
    has_own_target : bool
        Whether the target is that of ``make_guideline_target``, because the training data had none.
    """

    # The defaults for models that were saved without these attributes.
    exclusions = True
    has_own_target = False

    def __init__(self, data: Table, criteria: Sequence[str], exclusions: bool) -> None:
        data = restore_absolute_values(data)
        features = select_guideline_features(data.domain)
        self.has_own_target = not _has_categorical_target(data.domain)
        target = make_guideline_target() if self.has_own_target else data.domain.class_var
        super().__init__(Domain(features, target))
        self.criteria = tuple(criteria)
        self.exclusions = exclusions
        # Nothing is fitted, so predictions for these rows are as valid as for any others.
        record = TrainingRecord.from_table(data.transform(self.domain))
        self.training_record = replace(record, row_fingerprint=None)

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        return super().__call__(restore_absolute_values(data) if isinstance(data, Table) else data, ret)

    def get_backmappers(self, data: Table) -> tuple[list | None, list[int]]:
        # Orange would otherwise require the data's target to be the model's.
        return (None, []) if self.has_own_target else super().get_backmappers(data)

    def data_to_model_domain(self, data: Table, *_: Any, **__: Any) -> Table:
        return data  # The criteria also need the metas: age, sex and rhythm.

    def predict(self, X: np.ndarray) -> np.ndarray:
        domain = self.domain if X.shape[1] == len(self.domain.attributes) else self.original_domain
        return self.predict_storage(Table.from_numpy(Domain(domain.attributes), X))

    def predict_storage(self, data: Table) -> np.ndarray:
        matcher = ClassMatcher(self.domain.class_var)
        return np.array([matcher.find_class(reading) for reading in self.read_ecgs(data)], dtype=float)

    def read_ecgs(self, data: Table) -> list[GuidelineReading]:
        """Return the reading of each row of ``data``, from the leads that the training data had."""
        return read_measures(self._extract_measures(data), self.criteria, self.exclusions)

    def describe(self, data: Table) -> Table:
        """Return how many rows meet each criterion on each wall: the healthy and the others, or all rows."""
        if self.has_own_target:
            masks = {"Rows": np.ones(len(data), dtype=bool)}
        else:
            is_healthy = find_negative_index(self.domain.class_var) == data.Y
            masks = {"Healthy rows": is_healthy, "Other rows": ~is_healthy & ~np.isnan(data.Y)}
        has_right_leads = set(RIGHT_LEADS) <= find_lead_features(self.domain).keys()
        keys = [
            (criterion, wall)
            for criterion in self.criteria
            for wall in CRITERIA[criterion].walls
            if wall != RIGHT_VENTRICULAR or has_right_leads
        ]
        columns: dict[str, Any] = {
            "Criterion": [CRITERIA[criterion].name for criterion, _ in keys],
            "Wall": [wall for _, wall in keys],
        }
        readings = self.read_ecgs(data)
        for title, mask in masks.items():
            findings = (finding for row in np.flatnonzero(mask) for finding in readings[row].findings)
            counts = Counter((finding.criterion, finding.wall) for finding in findings)
            columns[title] = [counts[key] for key in keys]
        return make_description_table("Guideline findings", columns)

    def get_notes(self, data: Table) -> list[str]:
        """Return sentences about what limits the criteria in ``data``."""
        ecgs = self._extract_measures(data)
        notes = []
        unknown_count = np.sum(~ecgs.is_female & (~ecgs.is_male | np.isnan(ecgs.age)))
        if unknown_count and "st_elevation" in self.criteria:
            notes.append(
                f"Age or sex is unknown in {unknown_count:,} of {len(data):,} rows, which get the ST "
                "limits of men aged 40 or over."
            )
        available_leads = find_lead_features(self.domain)
        if absent_leads := [lead for lead in CRITERIA_LEADS if lead not in available_leads]:
            notes.append(f"The criteria are applied without {format_list(absent_leads, len(absent_leads))}.")
        readings = read_measures(ecgs, self.criteria, self.exclusions)
        if excluded_count := sum(
            bool(reading.excluded_findings and not reading.findings) for reading in readings
        ):
            notes.append(
                f"In {excluded_count:,} of {len(data):,} rows a criterion is met but does not count, "
                "because of a paced rhythm, a wide QRS or hypertrophy. These rows are predicted as having no "
                "finding."
            )
        return notes

    def _extract_measures(self, data: Table) -> EcgMeasures:
        data = restore_absolute_values(data)
        features = self.domain.attributes
        # An empty lead meets no criterion, so every feature is allowed to be missing.
        record = replace(self.training_record, missing_fractions={feature.name: 1.0 for feature in features})
        return EcgMeasures.from_tables(align_features(data, features, record), data)


class GuidelineLearner(Learner):
    """Reads ECGs by the Fourth Universal Definition of Myocardial Infarction, and names the wall or artery.

    It takes the table of ``read_ecg``, and learns nothing from its rows. If a baseline was subtracted, it
    reads the measures as they were recorded. Each finding gets the target's class whose name is nearest to
    it, so the target needs a healthy value such as ``normal``. Without a target, the model predicts its own
    classes, such as ``inferior infarction``.

    Parameters
    ----------
    st_elevation : bool
        1 mm at the J point in two contiguous leads. In V2 and V3 the limit is 1.5 mm for women, 2 mm for men
        from 40 and 2.5 mm for younger men. In V7 to V9, V3R and V4R it is 0.5 mm, or 1 mm for young men.
        Age and sex come from the AGE and SEX columns.
    q_waves : bool
        A Q wave over 20 ms in V2 or V3; one of 30 ms and 1 mm, or a QS complex, in two leads of a group; or
        the mirror image, which is a broad, dominant R wave with an upright T wave in V1 and V2.
    st_depression : bool
        0.5 mm, horizontal or downsloping, in two contiguous leads. In V1 to V4 it means the posterior wall.
    t_inversion : bool
        Over 1 mm in two contiguous leads with an R/S ratio over 1.
    exclusions : bool
        With a paced rhythm, a QRS of 120 ms or more, or the voltage of left ventricular hypertrophy, count
        only ST shifts in the direction of the QRS complex, and Q waves in a conduction defect other than
        left bundle branch block.

    Examples
    --------
    >>> ecgs = read_ecg("ptb-xl")  # doctest: +SKIP
    >>> validate(ecgs, [GuidelineLearner()]).scores  # doctest: +SKIP
    """

    __returns__ = GuidelineModel
    name = "Guideline"

    def __init__(
        self,
        st_elevation: bool = True,
        q_waves: bool = True,
        st_depression: bool = True,
        t_inversion: bool = True,
        exclusions: bool = True,
    ) -> None:
        super().__init__()
        self.st_elevation = st_elevation
        self.q_waves = q_waves
        self.st_depression = st_depression
        self.t_inversion = t_inversion
        self.exclusions = exclusions

    @property
    def criteria(self) -> list[str]:
        """The keys of ``CRITERIA`` that are enabled."""
        return [name for name in CRITERIA if getattr(self, name)]

    def incompatibility_reason(self, domain: Domain) -> str | None:
        if not self.criteria:
            return f"The guideline needs at least one of its criteria. Enable one of {', '.join(CRITERIA)}."
        try:
            select_guideline_features(domain)
        except InputError as error:
            return str(error)
        if _has_categorical_target(domain) and find_negative_index(domain.class_var) is None:
            return (
                f"The guideline needs a value of {domain.class_var.name} named normal, healthy or no. "
                "Rename the healthy class, or remove the target."
            )
        return None

    def __call__(self, data: Table, progress_callback: ProgressCallback | None = None) -> GuidelineModel:
        if reason := self.incompatibility_reason(data.domain):
            raise InputError(reason)
        model = GuidelineModel(data, self.criteria, self.exclusions)
        model.name = self.name
        model.original_domain = data.domain
        return model


def _has_categorical_target(domain: Domain) -> bool:
    return domain.has_discrete_class and len(domain.class_var.values) > 1
