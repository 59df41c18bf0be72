"""Groups a table's columns by electrode, with each electrode's site, mean values and scores."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Table, Variable

from ..anatomy.electrodes import HUNDRED_SITES, Layout, Site, get_site
from ..io.names import normalize_name
from .positions import match_sites
from .roles import get_feature_group

# A table with one of these names has generically numbered columns, as R makes, so its V1 is no chest lead.
_GENERIC_COLUMN_NAMES = {"v10", "f10", "b10"}
_STANDARD_SITES = {normalize_name(name): site for name, site in HUNDRED_SITES.items()}
LEARNER_COLUMN = "Learner"


class ElectrodeColumns:
    """The electrodes that record some features. Columns named ``LEAD__feature`` share one.

    Attributes
    ----------
    columns : dict
        Each electrode's features, by its name.
    sites : dict
        The sites that are known: from ``positions``, else the columns' attributes, else a standard name.
    located_by_name : list of str
        The electrodes whose site comes from a standard name.
    """

    def __init__(self, features: Sequence[Variable], positions: Layout | None = None) -> None:
        self.columns: dict[str, list[Variable]] = {}
        for feature in features:
            self.columns.setdefault(get_feature_group(feature), []).append(feature)
        given_sites = match_sites(
            self.columns, {name: Site(*site) for name, site in (positions or {}).items()}
        )
        standard_sites = (
            {} if _GENERIC_COLUMN_NAMES & set(map(normalize_name, self.columns)) else _STANDARD_SITES
        )
        self.sites: dict[str, Site] = {}
        self.located_by_name: list[str] = []
        for name, columns in self.columns.items():
            if site := given_sites.get(name) or get_site(columns[0]):
                self.sites[name] = site
            elif site := standard_sites.get(normalize_name(name)):
                self.sites[name] = site
                self.located_by_name.append(name)

    @property
    def measures(self) -> list[str]:
        """The measures of the electrodes that have sites: the parts of their column names after ``__``."""
        columns = (column for name in self.sites for column in self.columns[name] if column.is_continuous)
        return list(dict.fromkeys(map(_get_measure_name, columns)))

    def get_unit(self, measure: str) -> str:
        """Return the unit of the measure's columns, or an empty string if they differ."""
        columns = (column for name in self.sites for column in self.columns[name])
        units = {
            column.attributes.get("unit", "") for column in columns if _get_measure_name(column) == measure
        }
        return str(units.pop()) if len(units) == 1 else ""

    def get_features(self, names: Sequence[str]) -> list[Variable]:
        return [column for name in names for column in self.columns[name]]

    def compute_means(self, rows: Table, measure: str) -> dict[str, float]:
        """Return the mean of ``measure`` over ``rows``, for each electrode that has a value."""
        means = {}
        for name, columns in self.columns.items():
            for column in columns:
                if (
                    column.is_continuous
                    and _get_measure_name(column) == measure
                    and column.name in rows.domain
                ):
                    values = rows.get_column(column.name)
                    if rows.domain[column.name].is_continuous and np.isfinite(values).any():
                        means[name] = float(values[np.isfinite(values)].mean())
        return means

    def extract_scores(self, table: Table) -> dict[str, dict[str, float]]:
        """Return the numeric columns of a table with a row per feature or electrode, by title and electrode.

        Of an electrode's several rows, the best counts. A Learner column gives each learner its own titles.
        """
        electrode_names = {column.name: name for name, columns in self.columns.items() for column in columns}
        electrode_names |= {name: name for name in self.columns}
        variables = [*table.domain.metas, *table.domain.variables]
        texts = {
            variable.name: [variable.str_val(value) for value in table.get_column(variable)]
            for variable in variables
            if not variable.is_continuous
        }
        names = max(
            texts.values(), key=lambda cells: sum(cell in electrode_names for cell in cells), default=[]
        )
        learners = texts.get(LEARNER_COLUMN, [])
        scores: dict[str, dict[str, float]] = {}
        for variable in variables:
            if not variable.is_continuous or variable.name == "#":  # Rank's count of a feature's values
                continue
            select_best = min if is_rank(variable.name) else max
            for row, (name, value) in enumerate(zip(names, table.get_column(variable), strict=False)):
                if name in electrode_names and np.isfinite(value):
                    title = f"{variable.name} ({learners[row]})" if len(set(learners)) > 1 else variable.name
                    column = scores.setdefault(title, {})
                    column[electrode_names[name]] = select_best(
                        float(value), column.get(electrode_names[name], float(value))
                    )
        return scores


def is_rank(title: str) -> bool:
    """Whether the lowest value of the score ``title`` is the best."""
    return title.lower().partition(" (")[0] == "rank"


def _get_measure_name(column: Variable) -> str:
    return column.name.partition("__")[2]
