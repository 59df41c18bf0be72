"""The results that an example stores, so that it has something to show as soon as it opens."""

import ast
import base64
import tempfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...widgets.headless.loading import STORED_RESULTS, load_workflow
from ...widgets.headless.running import run_workflow
from .builder import Workflow

StoredResults = dict[str, dict[str, Any]]  # the settings that hold results, by their widget's title


def compute_results(workflow: Workflow) -> StoredResults:
    """Run the widgets that store their results, and their upstream widgets."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, workflow.file_name)
        path.write_bytes(workflow.to_bytes())
        scheme = load_workflow(path)
    storing_nodes = [node for node in scheme.nodes if _get_result_settings(scheme.widget_for_node(node))]
    for node in set(scheme.nodes).difference(storing_nodes, *map(scheme.upstream_nodes, storing_nodes)):
        scheme.remove_node(node)
    with run_workflow(scheme) as steps:
        if errors := [f"{step.node.title}: {error}" for step in steps for error in step.errors]:
            raise RuntimeError("\n".join(errors))
        results_by_title = {step.node.title: _get_result_settings(step.widget) for step in steps}
    for settings in results_by_title.values():
        for outcome in settings.get("stored_outcomes", ()):
            outcome["predictions"] = _round_predictions(outcome["predictions"])
    return {title: settings for title, settings in results_by_title.items() if any(settings.values())}


def read_stored_results(path: Path) -> StoredResults:
    root = ElementTree.parse(path).getroot()
    titles = {node.attrib["id"]: node.attrib["title"] for node in root.iter("node")}
    results_by_title: StoredResults = {}
    for element in root.iterfind(".//properties[@format='literal']"):
        settings = ast.literal_eval(element.text or "")
        if results := {name: settings[name] for name in STORED_RESULTS if name in settings}:
            results_by_title[titles[element.attrib["node_id"]]] = results
    return results_by_title


def attach_results(workflow: Workflow, results: StoredResults) -> Workflow:
    for node in workflow.scheme.nodes:
        node.properties |= results.get(node.title, {})
    return workflow


def _get_result_settings(widget: Any) -> dict[str, Any]:
    return {name: getattr(widget, name) for name in STORED_RESULTS if hasattr(widget, name)}


def _round_predictions(predictions: str) -> str:
    """Round the probabilities to single precision, which halves the file."""
    values = np.frombuffer(zlib.decompress(base64.b64decode(predictions)), "<f8")
    return base64.b64encode(zlib.compress(values.astype("<f4").astype("<f8").tobytes(), 9)).decode()
