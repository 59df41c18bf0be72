"""A few seconds of a recording's signals, with one lead under another."""

import numpy as np
import pyqtgraph as pg
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QWidget

from orangecontrib.ischemia.ecg.processing.quality import NOISY_LEAD_QUALITY
from orangecontrib.ischemia.ecg.recording import Strip

from .theme import get_series_color
from .themed import ThemedPlot

_MAX_LABELS = 24  # besides those of the noisy leads
_MAX_NAME_LENGTH = 14
_SPACING_STEP_UV = 500  # the distance between leads is a multiple of this
_TYPICAL_FILL = 0.8  # the largest fraction of that distance that the median lead takes
_MAX_EXCURSION = 1.5  # in distances between leads; a larger artefact is cut off
_NOISY_COLOR_INDEX = 5


class StripPlot(ThemedPlot):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.getAxis("left").setWidth(120)
        self.show_strip(None)

    def show_strip(self, strip: Strip | None, start: float = 0, quality: np.ndarray | None = None) -> None:
        """``start`` is the time of the first sample in seconds, and ``quality`` has a value for each lead."""
        self.strip = strip
        self.start = start
        self.quality = quality
        self.redraw()

    def draw(self, text_color: QColor) -> None:
        self.clear()
        self.getAxis("left").setTicks([[]])
        self.label_axes("Time (s)", "Lead and quality")
        if self.strip is None or not self.strip.signals.size:
            return
        strip = self.strip
        signals = np.ma.masked_invalid(strip.signals)
        signals = signals - np.ma.median(signals, axis=1, keepdims=True)
        median_range = np.median(signals.ptp(axis=1).filled(0))
        spacing = _SPACING_STEP_UV * max(np.ceil(median_range / _TYPICAL_FILL / _SPACING_STEP_UV), 1)
        times = self.start + np.arange(signals.shape[1]) / strip.rate
        quality = np.full(len(strip.leads), np.nan) if self.quality is None else self.quality
        is_noisy = quality < NOISY_LEAD_QUALITY
        noisy_color = self.adapt_to_theme(get_series_color(_NOISY_COLOR_INDEX))

        for index, signal in enumerate(signals.filled(np.nan)):
            heights = (signal / spacing).clip(-_MAX_EXCURSION, _MAX_EXCURSION) - index
            color = noisy_color if is_noisy[index] else text_color
            trace = pg.PlotDataItem(times, heights, pen=color, connect="finite")
            self.addItem(trace)
            trace.setDownsampling(auto=True, method="peak")
        if is_noisy.any():
            self.add_legend_line("A noisy lead", noisy_color)
        self.setRange(xRange=(times[0], times[-1]), yRange=(-len(strip.leads), 1), padding=0)
        self.getAxis("left").setTicks([_make_lead_ticks(strip.leads, quality, is_noisy)])
        self.label_axes("Time (s)", f"Lead and quality; {spacing / 1000:g} mV apart")


def _make_lead_ticks(leads: list[str], quality: np.ndarray, is_noisy: np.ndarray) -> list[tuple[int, str]]:
    """Label every noisy lead, and as many of the others as fit between them."""
    stride = -(-len(leads) // _MAX_LABELS)
    noisy_indices = np.flatnonzero(is_noisy)
    ticks = []
    for index, lead in enumerate(leads):
        has_room = index % stride == 0 and (np.abs(noisy_indices - index) >= stride).all()
        if is_noisy[index] or has_room:
            prefix = "⚠ " if is_noisy[index] else ""
            suffix = "" if np.isnan(quality[index]) else f"  {quality[index]:.2f}"
            ticks.append((-index, f"{prefix}{lead[:_MAX_NAME_LENGTH]}{suffix}"))
    return ticks
