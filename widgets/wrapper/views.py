"""The main area of the wrapper widget: a summary, the plot of the curves, and the ranked features."""

import math
from collections.abc import Mapping
from html import escape
from itertools import cycle
from typing import NamedTuple

from AnyQt.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from AnyQt.QtGui import QColor, QFont
from AnyQt.QtWidgets import QHeaderView, QLabel, QSplitter, QTableView, QVBoxLayout, QWidget

from orangecontrib.ischemia.experiments.results import LeadSetScore, LearnerResult

from ..plots.curves import CurvePlot, LegendLabels, PlotSeries, get_size_noun
from ..plots.theme import get_series_color

SIZE_BIAS_NOTE = "The size was chosen with the test scores in view, so this test score may be too high."

_LEAD_SET_SYMBOLS = ("s", "t1", "d", "star")  # pyqtgraph's square, triangle, diamond and star.
_EMPTY_AXIS_SIZE = 100
_HIGHLIGHT_ALPHA = 60
_NAME_COLUMN = 1


class CurvesView(QWidget):
    """Shows the curves of all learners, and the subset of the selected one."""

    def __init__(self) -> None:
        super().__init__()
        self.summary_label = QLabel(textFormat=Qt.RichText, wordWrap=True)
        self.plot = CurvePlot()
        self.ranking_view = RankingView()
        self.caption_label = QLabel(wordWrap=True)
        splitter = QSplitter()
        splitter.addWidget(self.plot)
        splitter.addWidget(self.ranking_view)
        splitter.setStretchFactor(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.summary_label)
        layout.addWidget(splitter, 1)
        layout.addWidget(self.caption_label)

    def show_curves(
        self,
        results: Mapping[int, LearnerResult],
        selected_index: int,
        lead_set_scores: Mapping[str, LeadSetScore],
        metric_name: str,
        repeats: int,
    ) -> None:
        """Plot ``results``, which are keyed by learner index, and the selected learner's lead sets."""
        series = []
        for index, result in results.items():
            series += _make_learner_series(result, get_series_color(index), index == selected_index)
        color = get_series_color(selected_index)
        for (name, score), symbol in zip(lead_set_scores.items(), cycle(_LEAD_SET_SYMBOLS)):
            series.append(PlotSeries(name, [score.size], [score.value], color, style=Qt.NoPen, symbol=symbol))

        noun, group_count = "features", _EMPTY_AXIS_SIZE
        if results:
            candidates = next(iter(results.values())).curves.candidates
            group_count = len(candidates.groups)
            noun = get_size_noun(group_count, len(candidates.variables), candidates.is_study)
        self.plot.legend_labels = LegendLabels(
            solid="Test rows" if repeats == 1 else f"Test rows, mean of {repeats} repeats",
            dashed="Training rows, during the search",
            band="95% interval" if repeats == 1 else "Range of the repeats",
        )
        self.plot.show_curves(series, f"Number of {noun}", metric_name, group_count)
        if selected := results.get(selected_index):
            self.plot.show_marker(selected.size, selected.curves.selection.sizes)
        else:
            self.plot.show_marker(None)
        self.caption_label.setText("Drag the vertical line to choose a size." if results else "")

    def show_subset(self, result: LearnerResult | None, learner_index: int, is_biased: bool) -> None:
        """Show the scores and the features of one subset. ``is_biased``: the user chose its size by eye."""
        self.ranking_view.model().set_result(result, get_series_color(learner_index))
        self.summary_label.setText(_format_summary(result, is_biased) if result else "")


def format_score(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.3f}"


def _make_learner_series(result: LearnerResult, color: QColor, show_band: bool) -> list[PlotSeries]:
    """Return the test curve, with its interval or its range over the repeats, and the search curve."""
    curves = result.curves
    get_test_score = curves.over_repeats if len(curves.trials) > 1 else curves.test_score
    test_sizes = sorted(curves.first_trial.test_scores)
    test_scores = [get_test_score(size) for size in test_sizes]
    values, low, high = zip(*test_scores, strict=True) if test_scores else ((), (), ())
    search_sizes = sorted(curves.first_trial.path.scores)
    search_scores = [curves.search_score(size) for size in search_sizes]
    return [
        PlotSeries(result.name, test_sizes, values, color, *((low, high) if show_band else (None, None))),
        PlotSeries("", search_sizes, search_scores, color, style=Qt.DashLine, width=1.2),
    ]


def _format_summary(result: LearnerResult, is_biased: bool) -> str:
    """Return rich text. With repeats, the scores are the means that the plot shows."""
    name, curves, size = result
    group_count = curves.first_trial.path.group_count
    repeats = len(curves.trials)
    sentences = [f"<b>{escape(name)}, {size} of {group_count}.</b>"]
    if repeats == 1:
        full_score = curves.test_score(group_count).value
        sentences.append(f"{curves.metric_name} on the test rows: <b>{curves.test_score(size):.3f}</b>.")
    else:
        full_score = curves.over_repeats(group_count)[0]
        mean, lowest, highest = map(format_score, curves.over_repeats(size))
        sentences.append(
            f"Mean {curves.metric_name} on the test rows: <b>{mean}</b>; "
            f"the {repeats} repeats range from {lowest} to {highest}."
        )
    sentences.append(f"With all {group_count}: {format_score(full_score)}.")
    if not math.isnan(stability := curves.stability(size)):
        sentences.append(f"The subset's stability is {stability:.2f}, where 1 means that all repeats agree.")
    if is_biased:
        sentences.append(f"<i>{SIZE_BIAS_NOTE}</i>")
    return " ".join(sentences)


class _RankingRow(NamedTuple):
    cells: tuple[str, str, str]
    is_selected: bool


class RankingModel(QAbstractTableModel):
    """The features by rank. Those of the selected subset come first, and are highlighted."""

    def __init__(self) -> None:
        super().__init__()
        self._header = ["Rank", "Feature"]
        self._rows: list[_RankingRow] = []
        self._highlight = QColor()

    def set_result(self, result: LearnerResult | None, color: QColor) -> None:
        self.beginResetModel()
        self._header = ["Rank", "Feature"]
        self._rows = []
        self._highlight = QColor(color)
        self._highlight.setAlpha(_HIGHLIGHT_ALPHA)
        if result is not None:
            _, curves, size = result
            if len(curves.trials) > 1:
                self._header.append("In repeats")
            frequencies = curves.frequency(size)
            for index, (group, rank) in enumerate(curves.rank_groups(size).items()):
                cells = (str(rank or ""), curves.candidates.names[group], f"{frequencies[group]:.0%}")
                self._rows.append(_RankingRow(cells, is_selected=index < size))
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.DisplayRole) -> str | None:
        return self._header[section] if orientation == Qt.Horizontal and role == Qt.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> object:
        row = self._rows[index.row()]
        if role == Qt.DisplayRole:
            return row.cells[index.column()]
        if role == Qt.ToolTipRole and index.column() == _NAME_COLUMN:
            return f"<p>{escape(row.cells[_NAME_COLUMN])}</p>"
        if role == Qt.TextAlignmentRole and index.column() != _NAME_COLUMN:
            return Qt.AlignCenter
        if role == Qt.BackgroundRole and row.is_selected:
            return self._highlight
        if role == Qt.FontRole and row.is_selected:
            font = QFont()
            font.setBold(True)
            return font
        return None


class RankingView(QTableView):
    _DEFAULT_WIDTH_CHARACTERS = 28
    _MAX_WIDTH_CHARACTERS = 48
    _HORIZONTAL_PADDING = 30  # Pixels, for the frame and the scroll bar.

    def __init__(self) -> None:
        super().__init__(showGrid=False, selectionMode=QTableView.NoSelection, wordWrap=False)
        self.setModel(RankingModel())
        self.setToolTip("The selected features come first. The others follow, the last to be removed first.")
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.model().modelReset.connect(self._resize_columns)
        self._resize_columns()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().averageCharWidth() * self._DEFAULT_WIDTH_CHARACTERS, 300)

    def _resize_columns(self) -> None:
        header = self.horizontalHeader()
        header.setSectionResizeMode(_NAME_COLUMN, QHeaderView.Stretch)
        width = self.sizeHintForColumn(_NAME_COLUMN) + self._HORIZONTAL_PADDING
        for column in range(header.count()):
            if column != _NAME_COLUMN:
                header.resizeSection(column, header.sectionSizeHint(column))
                width += header.sectionSize(column)
        self.setMinimumWidth(min(width, self.fontMetrics().averageCharWidth() * self._MAX_WIDTH_CHARACTERS))
