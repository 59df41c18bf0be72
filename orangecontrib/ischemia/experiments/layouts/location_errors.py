"""The location errors of layouts, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from Orange.data import ContinuousVariable, Table

from ...anatomy.zone_regions import get_class_regions
from ...metrics.differences import estimate_proportion_ratio
from ...metrics.intervals import Estimate, estimate_proportion
from ...model_selection.leakage import find_row_groups
from ...simulation.table import LESION_TYPE
from ...study.roles import get_feature_group
from ..results import make_table
from .candidates import Layout

ALL_LESIONS = "all"


@dataclass(frozen=True)
class LocationError:
    """The errors of one layout on the cases of one lesion type."""

    layout: Layout
    lesion_type: str  # Or ALL_LESIONS.
    case_count: int
    error_rate: Estimate  # The fraction of cases that were assigned another zone.
    distant_error_rate: Estimate  # The fraction that were assigned neither their zone nor an adjacent one.
    # 1 - error_rate / that of the 12-lead ECG. Either both use the baseline, or neither does.
    relative_reduction: Estimate


def compute_location_errors(
    test: Table, predicted: np.ndarray, layouts: Sequence[Layout]
) -> list[LocationError]:
    """Return each layout's errors on all rows of ``test``, and then on each lesion type.

    ``predicted`` holds class indices, and has the shape (layouts, rows).
    """
    regions = get_class_regions(test.domain.class_var)
    adjacency = np.array(
        [[bool(first and second and first.is_adjacent_to(second)) for second in regions] for first in regions]
    )
    is_wrong = predicted != test.Y
    is_distant = is_wrong & ~adjacency[test.Y.astype(int), predicted.astype(int)]
    standard_indices = {
        layout.has_baseline: index for index, layout in enumerate(layouts) if layout.is_standard
    }
    all_patients = find_row_groups(test).codes
    assert all_patients is not None

    errors = []
    for lesion_type, mask in _get_lesion_type_masks(test).items():
        patients = all_patients[mask]
        for index, layout in enumerate(layouts):
            standard_is_wrong = is_wrong[standard_indices[layout.has_baseline], mask]
            ratio = estimate_proportion_ratio(is_wrong[index, mask], standard_is_wrong, patients)
            if layout.is_standard:
                ratio = Estimate(ratio.value)  # A layout's ratio to itself has no uncertainty.
            errors.append(
                LocationError(
                    layout,
                    lesion_type,
                    case_count=int(mask.sum()),
                    error_rate=estimate_proportion(is_wrong[index, mask], patients),
                    distant_error_rate=estimate_proportion(is_distant[index, mask], patients),
                    relative_reduction=Estimate(1 - ratio.value, 1 - ratio.high, 1 - ratio.low),
                )
            )
    return errors


def make_error_table(errors: Sequence[tuple[str, LocationError]]) -> Table:
    """Return a table with a row for each pair of a test table's name and an error."""
    features = [ContinuousVariable(name, number_of_decimals=0) for name in ("Electrodes", "Cases")]
    features += [
        ContinuousVariable(name + suffix, number_of_decimals=3)
        for name in ("Location error", "Error beyond neighbours", "Cut in the 12-lead's error")
        for suffix in ("", ", low", ", high")
    ]
    rows = [
        [
            error.layout.electrode_count,
            error.case_count,
            *error.error_rate,
            *error.distant_error_rate,
            *error.relative_reduction,
            test_name,
            error.lesion_type,
            error.layout.name,
            " ".join(map(get_feature_group, error.layout.features)),
        ]
        for test_name, error in errors
    ]
    return make_table("Layout errors", features, ["Test data", "Lesions", "Layout", "Sites"], rows)


def _get_lesion_type_masks(table: Table) -> dict[str, np.ndarray]:
    masks = {ALL_LESIONS: np.ones(len(table), dtype=bool)}
    if LESION_TYPE in table.domain:
        variable = table.domain[LESION_TYPE]
        names = np.array([variable.str_val(value) for value in table.get_column(variable)])
        masks |= {str(name): names == name for name in np.unique(names) if name != "?"}
    return masks
