"""The layouts to compare. Each is designed from the training patients alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from Orange.base import Learner
from Orange.data import Table, Variable

from ...anatomy.electrodes import LIMB_SITES, TWELVE_LEAD_SITES, count_electrodes
from ...parallel.progress import ProgressCallback
from ...selection.wrapper import WrapperLearner
from ...study.baseline import is_baseline_subtracted
from ...study.negative_class import get_healthy_mask
from ...study.roles import get_feature_group
from ...study.schema import ZONE
from ...study.tasks import zone_task

TWELVE_LEAD = "12-lead ECG"


@dataclass(frozen=True)
class Layout:
    """A set of electrodes, and the method that chose it."""

    method: str
    features: list[Variable]

    @property
    def name(self) -> str:
        suffix = ", with baseline" if self.has_baseline else ""
        return f"{self.method}, {self.electrode_count}{suffix}"

    @property
    def has_baseline(self) -> bool:
        """Whether the features are changes from each patient's baseline."""
        return is_baseline_subtracted(self.features)

    @property
    def is_standard(self) -> bool:
        return self.method == TWELVE_LEAD

    @property
    def electrode_count(self) -> int:
        return count_electrodes(map(get_feature_group, self.features))


def design_layouts(
    study: Table, learner: Learner, sizes: Sequence[int], seed: int, progress: ProgressCallback
) -> list[Layout]:
    """Return all electrodes, the 12-lead ECG, and two layouts of each size: by largest change, and wrapper.

    Every layout includes the limb electrodes, because they are the reference of the other potentials.
    """
    feature_by_site = {get_feature_group(feature): feature for feature in study.domain.attributes}
    limb_features = [feature_by_site[site] for site in LIMB_SITES]
    ranked_features = [feature for feature in rank_by_largest_change(study) if feature not in limb_features]
    wrapper = WrapperLearner(learner, keep=list(LIMB_SITES), random_state=seed)
    selection = wrapper.search(zone_task(study), progress)
    return [
        Layout("All electrodes", list(feature_by_site.values())),
        Layout(TWELVE_LEAD, [feature_by_site[site] for site in TWELVE_LEAD_SITES]),
        *(Layout("Largest change", [*limb_features, *ranked_features][:size]) for size in sizes),
        *(Layout("Wrapper", selection.get_features(size)) for size in sizes),
    ]


def rank_by_largest_change(study: Table) -> list[Variable]:
    """Rank the electrodes by a round robin over the zones.

    Each zone in turn takes the remaining electrode at which its mean differs most from the healthy mean. The
    zones are ordered by their largest difference.
    """
    zones = study.get_column(ZONE)
    zone_means = [np.nanmean(study.X[zones == zone], axis=0) for zone in np.unique(zones[~np.isnan(zones)])]
    healthy_mean = np.nanmean(study.X[get_healthy_mask(study)], axis=0)
    changes = np.nan_to_num(np.abs(np.array(zone_means) - healthy_mean))
    changes = changes[np.argsort(-changes.max(axis=1), kind="stable")]
    zone_count, electrode_count = changes.shape
    ranking = []
    for turn in range(electrode_count):
        electrode = int(changes[turn % zone_count].argmax())
        changes[:, electrode] = -np.inf
        ranking.append(study.domain.attributes[electrode])
    return ranking
