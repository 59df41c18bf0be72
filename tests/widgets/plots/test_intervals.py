from itertools import combinations

from AnyQt.QtWidgets import QGraphicsSimpleTextItem

from orangecontrib.ischemia.widgets.plots.intervals import IntervalChart, IntervalPlot, IntervalRow


def test_long_headers_and_cells_do_not_overlap(qtbot):
    headers = ["Error", "Reduction of the location error from the 12-lead ECG"]
    cells = ["50%", "17% (1 to 31), from too few patients for an interval"]
    plot = IntervalPlot()
    plot.show_chart(IntervalChart("", "", "", headers, [IntervalRow("All", (0.5, 0.4, 0.6), 0, cells)], ""))
    rects = [
        item.sceneBoundingRect()
        for item in plot.scene().items()
        if isinstance(item, QGraphicsSimpleTextItem) and item.text() in headers + cells
    ]
    assert len(rects) == 4
    assert not any(first.intersects(second) for first, second in combinations(rects, 2))
