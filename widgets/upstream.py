"""What Orange's own widgets did earlier in a workflow.

Their outputs do not say on which rows features were selected or a model was trained, so these functions read
it from the widgets themselves. Outside a workflow they find nothing.
"""

from collections.abc import Iterator

from Orange.base import Model
from Orange.data import Table

# Modules are imported because the canvas would register a widget class found here as one of this add-on's.
from Orange.widgets.data import owrank
from Orange.widgets.evaluate import owpredictions, owtestandscore
from Orange.widgets.widget import OWWidget
from orangecanvas.scheme.signalmanager import SignalManager

from orangecontrib.ischemia.study.provenance import record_column_selection


def record_rank_selection(widget: OWWidget, input_name: str, table: Table) -> Table:
    """Return ``table`` or, if Rank selected its features, a copy whose provenance records that."""
    feature_names = {variable.name for variable in table.domain.attributes}
    for source in _iterate_sources(widget, input_name):
        if not isinstance(source, owrank.OWRank) or source.data is None:
            continue
        selected_names = {variable.name for variable in source.selected_attrs}
        if feature_names <= selected_names and len(selected_names) < len(source.data.domain.attributes):
            table = table[:]
            record_column_selection(table, "Rank", source.data)
    return table


def find_training_table(widget: OWWidget, input_name: str) -> Table | None:
    """Return the training data of the Test and Score that feeds an input, unless it resamples that data."""
    source = _find_evaluator(widget, input_name)
    is_single_fit = isinstance(source, owtestandscore.OWTestAndScore) and source.resampling in (
        owtestandscore.OWTestAndScore.TestOnTrain,
        owtestandscore.OWTestAndScore.TestOnTest,
    )
    return source.data if source is not None and is_single_fit else None


def find_models(widget: OWWidget, input_name: str) -> dict[str, Model]:
    """Return the models of the Predictions widget that feeds an input, by name."""
    source = _find_evaluator(widget, input_name)
    if not isinstance(source, owpredictions.OWPredictions):
        return {}
    return {slot.predictor.name: slot.predictor for slot in source.predictors if slot.predictor is not None}


def _find_evaluator(widget: OWWidget, input_name: str) -> OWWidget | None:
    sources = _iterate_sources(widget, input_name)
    return next(
        (
            source
            for source in sources
            if isinstance(source, owtestandscore.OWTestAndScore | owpredictions.OWPredictions)
        ),
        None,
    )


def _iterate_sources(widget: OWWidget, input_name: str) -> Iterator[OWWidget]:
    """Yield the widgets from which the input ``input_name`` descends, nearest first."""
    signal_manager = widget.signalManager
    scheme = signal_manager.workflow() if isinstance(signal_manager, SignalManager) else None
    if scheme is None or (node := scheme.node_for_widget(widget)) is None:
        return
    links = [link for link in scheme.find_links(sink_node=node) if link.sink_channel.name == input_name]
    visited_nodes = set()
    while links:
        link = links.pop(0)
        if link.enabled and link.source_node not in visited_nodes:
            visited_nodes.add(link.source_node)
            yield scheme.widget_for_node(link.source_node)
            links += scheme.find_links(sink_node=link.source_node)
