"""Colours that are distinguishable in light and dark themes and to colour-blind users."""

from AnyQt.QtGui import QColor

# Okabe and Ito's palette, without its black and its pale yellow, then three of Tol's muted colours.
_SERIES_COLORS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#999933",
    "#AA4499",
    "#44AA99",
)
NEUTRAL_COLOR = "#888888"


def get_series_color(index: int) -> QColor:
    return QColor(_SERIES_COLORS[index % len(_SERIES_COLORS)])
