"""One learner's subset curves, or their paired differences, with a colour and a marker for each method."""

from AnyQt.QtCore import Qt, Signal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QWidget

from orangecontrib.ischemia.experiments.subset_comparison import (
    RANDOM_SUBSETS,
    Band,
    MethodCurve,
    SubsetCurves,
)
from orangecontrib.ischemia.selection.options import METRIC_NAMES

from .curves import CurvePlot, PlotSeries
from .theme import NEUTRAL_COLOR, get_series_color

_SYMBOLS = ("o", "s", "t1", "d", "t", "p", "star", "+", "x")  # The names of pyqtgraph's markers.
_MAX_MARKED_POINTS = 25  # A curve with more points is drawn without markers.


class SubsetPlot(CurvePlot):
    point_clicked = Signal(str, int)  # A method and a size.

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.clicked.connect(lambda index, size: self.point_clicked.emit(self.curves[index].name, size))

    def show_result(
        self,
        result: SubsetCurves | None,
        learner: str,
        reference: str | None,
        show_bands: bool,
        selected_point: tuple[MethodCurve, int] | None,
        size_noun: str,
    ) -> None:
        """Plot the learner's scores or, with a ``reference`` method, their differences from its scores."""
        series = []
        highlighted_point = None
        y_label = ""
        if result is not None:
            y_label = METRIC_NAMES[result.metric] + (f": difference from {reference}" if reference else "")
            for index, method in enumerate(result.methods):
                if (curve := result.curve(learner, method)) is None:
                    continue
                band = (
                    result.compute_difference(curve, reference) if reference else result.compute_band(curve)
                )
                if band is None:
                    continue
                series.append(_make_series(curve, band, index, show_bands))
                if selected_point is not None and selected_point[0] is curve:
                    size = selected_point[1]
                    highlighted_point = (size, float(band.mean[curve.sizes == size][0]))
        self.show_curves(series, f"Number of {size_noun}", y_label)
        self.highlight_point(highlighted_point)


def _make_series(curve: MethodCurve, band: Band, method_index: int, show_band: bool) -> PlotSeries:
    is_random = curve.method == RANDOM_SUBSETS
    color = QColor(NEUTRAL_COLOR) if is_random else get_series_color(method_index)
    symbol = _SYMBOLS[method_index % len(_SYMBOLS)] if len(curve.sizes) <= _MAX_MARKED_POINTS else None
    if curve.is_lead_set:
        return PlotSeries(curve.method, curve.sizes[:1], band.mean[:1], color, style=Qt.NoPen, symbol=symbol)
    low, high = (band.low, band.high) if show_band else (None, None)
    style = Qt.DashLine if is_random else Qt.SolidLine
    return PlotSeries(curve.method, curve.sizes, band.mean, color, low, high, style, symbol)
