"""One record's interpretation on one page, for the window, the report and the PDF."""

from collections.abc import Mapping, Sequence
from html import escape

from AnyQt.QtCore import QPointF, QRectF, QSize, Qt
from AnyQt.QtGui import QColor, QFontMetricsF, QTransform
from AnyQt.QtWidgets import QGraphicsTextItem, QWidget

from orangecontrib.ischemia.anatomy.segments import RINGS, SEGMENTS
from orangecontrib.ischemia.interpretation.wording import (
    LIKELY_PROBABILITY,
    describe_probabilities,
    describe_signal_quality,
    format_probability,
    format_title,
    list_alerts,
)

from ..plots.beat import BeatPlot
from ..plots.bullseye import WALL_ANGLES, get_scale_color
from ..plots.bullseye_geometry import (
    RING_RADII,
    convert_polar_to_point,
    get_segment_center,
    make_region_shape,
)
from ..plots.figure import FigureView, get_contrasting_color, make_pen, replace_control_characters
from ..plots.theme import NEUTRAL_COLOR, get_series_color
from ..plots.themed import make_translucent
from .heart_map import MapCell, make_segment_cells, make_wall_cells
from .tasks import RecordView

_PAGE_WIDTH = 1180
_LEFT_WIDTH = 690
_RIGHT_X = 715
_RIGHT_WIDTH = _PAGE_WIDTH - _RIGHT_X
_BEATS_HEIGHT = 455
_FONT_SIZE = 13
_SECTION_GAP = 8
_BANNER_PADDING = 5
_BAR_ROW_HEIGHT = 17
_MAX_BAR_COUNT = 13
_MAX_BULLSEYE_COUNT = 2
_BULLSEYE_RADIUS = 92
_WALL_LABEL_MARGIN = 18
_ALERT_COLOR = "#B3261E"
_BAR_COLOR_INDEX = 0
_EXPLAINED_BAR_COLOR_INDEX = 1


class InterpretationFigure(FigureView):
    """Each ``_draw`` method takes the y coordinate of its top, and returns that of the next section."""

    def __init__(self, parent: QWidget | None = None) -> None:
        self.view: RecordView | None = None
        super().__init__(parent)
        self.setAcceptDrops(False)  # A drop then reaches the window.
        self.beat_plot = BeatPlot()

    def sizeHint(self) -> QSize:
        return QSize(1000, 600)

    def show_record(self, view: RecordView | None) -> None:
        self.view = view
        self.redraw()

    def draw(self) -> None:
        if (view := self.view) is None:
            return
        top = self._draw_header(view)
        bottom = max(self._draw_left_column(view, top), self._draw_right_column(view, top))
        self.scene().addLine(0, bottom, _PAGE_WIDTH, bottom, make_pen(NEUTRAL_COLOR, 0.8))
        self._draw_text(view.result.notice, 0, bottom + 4, _PAGE_WIDTH, bold=True)

    def _draw_header(self, view: RecordView) -> float:
        top = (
            self._draw_text(format_title(view.result, view.record), 0, 0, _PAGE_WIDTH, size=17, bold=True) + 4
        )
        for alert in list_alerts(view.result, view.record):
            top = self._draw_banner(alert, top, QColor(_ALERT_COLOR), QColor("white"))
        background = make_translucent(QColor(NEUTRAL_COLOR), 55)
        text = describe_probabilities(view.result, view.record)
        return self._draw_banner(text, top, background, self.text_color) + 4

    def _draw_banner(self, text: str, top: float, background: QColor, color: QColor) -> float:
        width = _PAGE_WIDTH - 4 * _BANNER_PADDING
        bottom = self._draw_text(text, 2 * _BANNER_PADDING, top + _BANNER_PADDING, width, 14, True, color)
        area = QRectF(0, top, _PAGE_WIDTH, bottom + _BANNER_PADDING - top)
        self.scene().addRect(area, make_pen(QColor(Qt.transparent), 0), background).setZValue(-1)
        return area.bottom() + 3

    def _draw_left_column(self, view: RecordView, top: float) -> float:
        entry = view.result.records[view.record]
        if entry.analysis is None:
            return top + _BEATS_HEIGHT
        explanation = view.explanation
        self.beat_plot.setPalette(self.palette())
        self.beat_plot.show_beat(entry.analysis, marked_parts=explanation.parts if explanation else ())
        top = self.add_figure(self.beat_plot, QRectF(0, top, _LEFT_WIDTH, _BEATS_HEIGHT)).bottom()
        top += _SECTION_GAP
        if explanation is not None:
            heading = f"Why {format_probability(explanation.probability)} for {explanation.condition}?"
            top = self._draw_section(heading, str(explanation), 0, top, _LEFT_WIDTH)
        elif not entry.unusable_reason:
            top = self._draw_section("Why?", "Not explained yet.\n", 0, top, _LEFT_WIDTH)
        if quality := describe_signal_quality(entry):
            top = self._draw_section("Signal quality", quality, 0, top, _LEFT_WIDTH)
        return top

    def _draw_right_column(self, view: RecordView, top: float) -> float:
        result = view.result
        entry = result.records[view.record]
        if entry.analysis is None:
            return top

        def draw_section(heading: str, text: str, top: float) -> float:
            return self._draw_section(heading, text, _RIGHT_X, top, _RIGHT_WIDTH)

        top = draw_section("The guideline's criteria", " ".join(entry.describe_guideline()), top)
        has_changed = view.record in result.changed_records
        if not has_changed and (change := result.describe_change(view.record)):
            top = draw_section("Compared with the earlier ECG", change, top)
        if not entry.unusable_reason:
            top = self._draw_probabilities(view, top)
            segment_probabilities = result.segment_probabilities.loc[view.record].dropna()
            if has_changed and len(segment_probabilities):
                top = self._draw_occlusion(view, segment_probabilities.to_dict(), top)
            else:
                top = self._draw_walls(view, top)
        return top

    def _draw_probabilities(self, view: RecordView, top: float) -> float:
        result = view.result
        probabilities = result.probabilities.loc[view.record].dropna()
        heading = f"Probabilities ({result.predictor.name})"
        if len(probabilities) > _MAX_BAR_COUNT:
            heading += f": the highest {_MAX_BAR_COUNT} of {len(probabilities)}"
            probabilities = probabilities.nlargest(_MAX_BAR_COUNT)
        top = self._draw_heading(heading, _RIGHT_X, top, _RIGHT_WIDTH)
        area = QRectF(_RIGHT_X, top, _RIGHT_WIDTH, 0)
        explained = view.explanation.condition if view.explanation else ""
        return self._draw_bars(probabilities.to_dict(), area, 215, explained)

    def _draw_bars(
        self, probabilities: Mapping[str, float], area: QRectF, label_width: float, explained: str = ""
    ) -> float:
        no_pen = make_pen(QColor(Qt.transparent), 0)
        metrics = QFontMetricsF(self.make_font(_FONT_SIZE, bold=True))
        bar_left = area.left() + label_width
        bar_width = area.width() - label_width - 50
        y = area.top() + _BAR_ROW_HEIGHT / 2
        for name, probability in probabilities.items():
            is_likely = probability >= LIKELY_PROBABILITY and name != "normal"
            is_subtype = any(name.endswith(f" {other}") for other in probabilities)
            indent = 14 if is_subtype else 0
            label = metrics.elidedText(name, Qt.ElideRight, label_width - indent)
            self.add_text(label, QPointF(area.left() + indent, y), _FONT_SIZE, bold=is_likely, anchor=0)
            color = get_series_color(_EXPLAINED_BAR_COLOR_INDEX if name == explained else _BAR_COLOR_INDEX)
            track_color = make_translucent(QColor(NEUTRAL_COLOR), 45)
            self.scene().addRect(bar_left, y - 5, bar_width, 10, no_pen, track_color)
            self.scene().addRect(bar_left, y - 5, bar_width * probability, 10, no_pen, color)
            text = format_probability(probability)
            self.add_text(text, QPointF(area.right(), y), _FONT_SIZE, bold=is_likely, anchor=1)
            y += _BAR_ROW_HEIGHT
        return y - _BAR_ROW_HEIGHT / 2 + _SECTION_GAP

    def _draw_occlusion(self, view: RecordView, probabilities: Mapping[int, float], top: float) -> float:
        heading = "Where, if the change is an occlusion: each segment (%)"
        top = self._draw_heading(heading, _RIGHT_X, top, _RIGHT_WIDTH)
        half_width = _RIGHT_WIDTH / 2
        arteries = view.result.artery_probabilities.loc[view.record].to_dict()
        left = _RIGHT_X + half_width + 10
        bars_top = self._draw_bars(arteries, QRectF(left, top + 40, half_width - 10, 0), 40)
        self._draw_text(
            "The locator was trained on simulated patients only.", left, bars_top, half_width - 10
        )
        return self._draw_bullseye(make_segment_cells(probabilities), _RIGHT_X + half_width / 2, top)

    def _draw_walls(self, view: RecordView, top: float) -> float:
        cells_by_disease = make_wall_cells(view.result, view.record)
        diseases = list(cells_by_disease)[:_MAX_BULLSEYE_COUNT]
        width = _RIGHT_WIDTH / max(len(diseases), 1)
        bottom = top
        for index, disease in enumerate(diseases):
            cells = cells_by_disease[disease]
            unit = "wall" if any(len(cell.segments) > 1 for cell in cells) else "segment"
            heading = f"{disease[:1].upper() + disease[1:] or 'Probability'} by {unit} (%)"
            left = _RIGHT_X + index * width
            heading_bottom = self._draw_heading(heading, left, top, width)
            bottom = max(bottom, self._draw_bullseye(cells, left + width / 2, heading_bottom))
        return bottom

    def _draw_bullseye(self, cells: Sequence[MapCell], center_x: float, top: float) -> float:
        center = QPointF(center_x, top + _BULLSEYE_RADIUS + _WALL_LABEL_MARGIN)
        scale = _BULLSEYE_RADIUS / RING_RADII[0]
        transform = QTransform(scale, 0, 0, scale, center.x(), center.y())
        for segment in SEGMENTS:
            outline = transform.map(make_region_shape([segment]))
            self.scene().addPath(
                outline, make_pen(make_translucent(QColor(NEUTRAL_COLOR), 90), 0.6)
            ).setZValue(1)
        for cell in cells:
            color = get_scale_color(cell.probability)
            shape = transform.map(make_region_shape(cell.segments))
            text = format_probability(cell.probability)
            self.scene().addPath(shape, make_pen(NEUTRAL_COLOR, 1.4), color).setToolTip(
                f"<p>{escape(cell.name)}: {escape(text)}</p>"
            )
            segment = min(cell.segments, key=lambda segment: RINGS[segment.ring] != "mid")
            position = transform.map(get_segment_center(segment))
            size = 10 if len(cell.segments) == 1 else _FONT_SIZE
            label = self.add_text(text.removesuffix("%"), position, size, get_contrasting_color(color), True)
            label.setZValue(2)
        for wall, angle in WALL_ANGLES.items():
            label = self.add_text(wall, center + convert_polar_to_point(angle, _BULLSEYE_RADIUS + 9), 12)
            label.setTransformOriginPoint(label.boundingRect().center())
            label.setRotation((90 - angle) if angle <= 180 else 0)
        return center.y() + _BULLSEYE_RADIUS + _WALL_LABEL_MARGIN + _SECTION_GAP

    def _draw_section(self, heading: str, text: str, left: float, top: float, width: float) -> float:
        top = self._draw_heading(heading, left, top, width)
        return self._draw_text(text, left, top, width) + _SECTION_GAP

    def _draw_heading(self, text: str, left: float, top: float, width: float) -> float:
        return self._draw_text(text, left, top, width, _FONT_SIZE + 1, bold=True) + 1

    def _draw_text(
        self,
        text: str,
        left: float,
        top: float,
        width: float,
        size: int = _FONT_SIZE,
        bold: bool = False,
        color: QColor | None = None,
    ) -> float:
        """Draw plain text that wraps at ``width``."""
        item = QGraphicsTextItem()
        item.document().setDocumentMargin(0)
        item.setFont(self.make_font(size, bold))
        item.setDefaultTextColor(self.text_color if color is None else color)
        item.setTextWidth(width)
        item.setPlainText(replace_control_characters(text))
        item.setPos(left, top)
        self.scene().addItem(item)
        return top + item.boundingRect().height()
