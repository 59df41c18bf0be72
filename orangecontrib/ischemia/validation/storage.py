"""Converts learners' results to and from literal values, for the settings of a saved workflow."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from Orange.base import Learner, Model

from ..model_selection.fingerprint import compute_digest, parameters_match, serialize_parameters
from ..study.baseline import ABSOLUTE_SUFFIX
from .columns import get_column_texts
from .cross_validation import FoldResult, LearnerResult
from .learner_description import SelectedSubset
from .split_plan import SplitPlan

FORMAT_VERSION = 1
MAX_STORED_PROBABILITIES = 2_000_000  # of one learner; they take about 20 MB in a workflow
_DTYPE = "<f8"

Record = dict[str, Any]  # its keys are a stored format


class ResultSerializer:
    """Writes the records of one plan's results, and recognizes them among stored records."""

    def __init__(self, plan: SplitPlan) -> None:
        self.plan = plan
        tables = (
            [plan.training.table] if plan.test is plan.training else [plan.training.table, plan.test.table]
        )
        # A learner may read metas, such as the patient, age and sex. The absolute values that accompany
        # changes from a baseline are omitted, because the digests of version 0.2.0 do not include them.
        metas = [
            [variable.name, "\n".join(get_column_texts(table, variable))]
            for table in tables
            for variable in table.domain.metas
            if not variable.name.endswith(ABSOLUTE_SUFFIX)
        ]
        self.plan_digest = compute_digest(tables, metas, plan.training.groups, plan.splits, plan.seed)

    def serialize(self, learner: Learner | Model, result: LearnerResult) -> Record | None:
        """Return the record of ``result``; None if it is empty, too large to store, or a fitted model's."""
        if result.is_prefitted:
            return None
        if not 0 < sum(fold.probabilities.size for fold in result.folds) <= MAX_STORED_PROBABILITIES:
            return None
        values = np.vstack([np.column_stack([fold.y_pred, fold.probabilities]) for fold in result.folds])
        compressed = zlib.compress(values.T.astype(_DTYPE).tobytes(), level=1)
        return {
            "version": FORMAT_VERSION,
            "design": self.plan_digest,
            "learner": serialize_parameters(learner),
            "text": result.description,
            "software": result.software,
            "chosen": [[tuple(subset) for subset in fold.subsets] for fold in result.folds],
            "warnings": [list(fold.warnings) for fold in result.folds],
            "predictions": base64.b64encode(compressed).decode(),
        }

    def restore(
        self, learner: Learner | Model, empty_result: LearnerResult, records: Sequence[Any]
    ) -> LearnerResult:
        """Return the result in the first valid record of this plan and learner, or else ``empty_result``.

        A finished result stays valid if the learner's defaults have changed since it was stored. It then
        keeps its stored description.
        """
        if empty_result.is_prefitted:
            return empty_result
        parameters = serialize_parameters(learner)
        for record in records:
            try:
                if record["version"] != FORMAT_VERSION or record["design"] != self.plan_digest:
                    continue
                is_finished = len(record["chosen"]) >= len(self.plan.splits)
                if parameters_match(record["learner"], parameters, strict=True):
                    description = empty_result.description
                elif is_finished and parameters_match(record["learner"], parameters, strict=False):
                    description = str(record["text"])
                else:
                    continue
                folds = self._parse_folds(record)
                return replace(
                    empty_result, description=description, software=str(record["software"]), folds=folds
                )
            except (AttributeError, KeyError, TypeError, ValueError, zlib.error):
                continue  # a damaged record is ignored, so its folds are fitted again
        return empty_result

    def _parse_folds(self, record: Record) -> tuple[FoldResult, ...]:
        fold_count = len(record["chosen"])
        fold_sizes = [len(test_rows) for _, test_rows in self.plan.splits[:fold_count]]
        class_count = len(self.plan.test.table.domain.class_var.values)
        content = zlib.decompress(base64.b64decode(record["predictions"]))
        values = np.frombuffer(content, _DTYPE).reshape(class_count + 1, sum(fold_sizes)).T
        return tuple(
            FoldResult(
                fold_values[:, 0].astype(np.int32),
                np.array(fold_values[:, 1:]),
                [SelectedSubset(*subset) for subset in subsets],
                [str(warning) for warning in warnings],
            )
            for fold_values, subsets, warnings in zip(
                np.split(values, np.cumsum(fold_sizes)[:-1]),
                record["chosen"],
                record.get("warnings", [[]] * fold_count),
                strict=True,
            )
        )
