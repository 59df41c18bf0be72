"""The examples as the canvas draws them."""

from itertools import combinations

import numpy as np
import pytest
from AnyQt.QtCore import QRectF
from AnyQt.QtGui import QPainterPathStroker
from orangecanvas.canvas.items import NodeAnchorItem
from orangecanvas.canvas.scene import CanvasScene

from orangecontrib.ischemia.tutorials.recipes import find_recipes
from orangecontrib.ischemia.tutorials.recipes.builder import Workflow
from orangecontrib.ischemia.tutorials.recipes.learners import add_svm
from orangecontrib.ischemia.tutorials.recipes.study import WRAPPER


def polylines_intersect(first, second):
    """Two polylines intersect if each of two segments has the other's ends on opposite sides."""

    def compute_straddling(a, b):
        sides = ((b[None] - a[:-1, None]) * np.diff(a).conj()[:, None]).imag
        return sides[:, :-1] * sides[:, 1:] < 0

    return (compute_straddling(first, second) & compute_straddling(second, first).T).any()


def find_overlaps(workflow):
    """Return the links that cross, and those that run over a widget or a note."""
    scheme = workflow.scheme
    scene = CanvasScene()
    scene.set_scheme(scheme)
    for animation in [item.animGroup for item in scene.items() if isinstance(item, NodeAnchorItem)]:
        animation.setCurrentTime(animation.totalDuration())  # The links' ends are animated.
    boxes = [
        (node, node.title, QRectF(x - 30, y - 26, 60, 74))
        for node in scheme.nodes
        for x, y in [node.position]
    ]
    boxes += [(note, "a note", QRectF(*note.rect)) for note in scheme.annotations]
    overlaps = []
    polylines = []
    for link in scheme.links:
        curve = scene.item_for_link(link).curveItem
        name = f"{link.source_node.title} to {link.sink_node.title}"
        path = curve.mapToScene(curve.curvePath())
        points = map(path.pointAtPercent, np.linspace(0, 1, 40))
        polylines.append((name, np.array([complex(point.x(), point.y()) for point in points])))
        line = QPainterPathStroker().createStroke(path)
        ends = (link.source_node, link.sink_node)
        overlaps += [
            (name, title) for owner, title, box in boxes if owner not in ends and line.intersects(box)
        ]
    scene.clear_scene()
    return overlaps + [
        (a, b) for (a, first), (b, second) in combinations(polylines, 2) if polylines_intersect(first, second)
    ]


@pytest.mark.parametrize("name", find_recipes())
def test_links_cross_nothing(name):
    assert find_overlaps(find_recipes()[name]()) == []


def test_overlaps_are_found():
    workflow = Workflow("a.ows", "", "")
    for row, title in ((0, "low"), (2.1, "high")):
        workflow.link(
            add_svm(workflow, (0, row)), "Learner", workflow.add(WRAPPER, title, (4, 2 - row)), "Learner"
        )
    workflow.add(WRAPPER, "in the way", (1, 0.45))
    assert find_overlaps(workflow) == [("SVM to low", "in the way"), ("SVM to low", "SVM to high")]
