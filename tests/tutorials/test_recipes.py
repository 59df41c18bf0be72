import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from Orange.canvas.config import Config
from Orange.data import ContinuousVariable
from orangecanvas.application import examples
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme import Scheme
from orangecanvas.scheme.readwrite import PickleFallback

from orangecontrib.ischemia import tutorials
from orangecontrib.ischemia.tutorials.recipes import find_recipes
from orangecontrib.ischemia.tutorials.recipes.builder import Workflow
from orangecontrib.ischemia.tutorials.recipes.results import attach_results, read_stored_results

TUTORIAL_DIRECTORY = Path(tutorials.__file__).parent
RANK = "Orange.widgets.data.owrank.OWRank"


@pytest.fixture(params=list(find_recipes()))
def workflow(request):
    built = find_recipes()[request.param]()
    return (
        attach_results(built, read_stored_results(TUTORIAL_DIRECTORY / built.file_name))
        if built.stores_results
        else built
    )


def reopen_workflow(workflow, path):
    registry = WidgetRegistry()
    for description in {
        node.description.qualified_name: node.description for node in workflow.scheme.nodes
    }.values():
        registry.register_widget(description)
    scheme = Scheme()
    scheme.load_from(str(path), registry=registry, pickle_fallback=PickleFallback.RESTRICTED)
    return scheme


def test_the_canvas_lists_exactly_the_find_recipes():
    listed = [example.resource for example in examples.workflows(Config()) if example.package is tutorials]
    assert listed == sorted(build().file_name for build in find_recipes().values())


def test_file_matches_its_recipe(workflow):
    assert (TUTORIAL_DIRECTORY / workflow.file_name).read_bytes() == workflow.to_bytes(), (
        "run: python -m orangecontrib.ischemia.tutorials.recipes"
    )


def test_file_opens_with_no_security_dialog(workflow):
    scheme = reopen_workflow(workflow, TUTORIAL_DIRECTORY / workflow.file_name)
    assert [node.properties for node in scheme.nodes] == [node.properties for node in workflow.scheme.nodes]
    assert len(scheme.links) == len(workflow.scheme.links)


def test_layout_is_annotated_and_widgets_stand_apart(workflow):
    assert workflow.scheme.annotations
    for first, second in itertools.combinations(workflow.scheme.nodes, 2):
        assert math.dist(first.position, second.position) >= 80, (first.title, second.title)


def test_data_selected_on_all_rows_is_never_cross_validated(workflow):
    for link in workflow.scheme.links:
        if link.sink_node.description.name == "Test and Score":
            assert link.source_channel.name != "Reduced Data"


def test_every_kind_of_literal_survives(tmp_path):
    value = {"a": [1, -2.5, None], "b": (True,), "c": {"x", "<y>"}, "d": ()}
    workflow = Workflow("a.ows", "", "")
    workflow.add(RANK, "Rank", (0, 0), sorting=value)
    (tmp_path / "a.ows").write_bytes(workflow.to_bytes())
    assert reopen_workflow(workflow, tmp_path / "a.ows").nodes[0].properties["sorting"] == value


@pytest.mark.parametrize("value", [ContinuousVariable("x"), math.nan, set()])
def test_settings_that_need_a_pickle_are_refused(value):
    workflow = Workflow("a.ows", "", "")
    workflow.add(RANK, "Rank", (0, 0), sorting=value)
    with pytest.raises(TypeError, match="not a literal"):
        workflow.to_bytes()


def test_a_misspelt_setting_is_refused():
    with pytest.raises(ValueError, match="Rank has no setting sortng"):
        Workflow("a.ows", "", "").add(RANK, "Rank", (0, 0), sortng=1)


def test_it_fits_a_laptops_canvas_beside_the_toolbox(workflow):
    boxes = [(x - 50, y - 25, 100, 80) for x, y in (node.position for node in workflow.scheme.nodes)]
    boxes += [note.rect for note in workflow.scheme.annotations]
    left, top, width, height = np.array(boxes).T
    assert (left + width).max() - left.min() <= 1030 and (top + height).max() - top.min() <= 725
