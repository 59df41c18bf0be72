import pytest
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from orangecontrib.ischemia.widgets.headless.loading import discover_widgets

pytestmark = pytest.mark.usefixtures("qapp")


def add_link(scheme, source, output, sink, input_name):
    return scheme.new_link(source, source.output_channel(output), sink, sink.input_channel(input_name))


def test_wrapper_warns_while_reduced_data_reaches_test_and_score(qtbot):
    descriptions = {description.name: description for description in discover_widgets().widgets()}
    scheme = WidgetsScheme()
    scheme.signal_manager.pause()
    names = ("Wrapper Backward Elimination", "Select Rows", "Test and Score")
    wrapper, select_rows, test_and_score = (scheme.new_node(descriptions[name]) for name in names)
    warning = scheme.widget_for_node(wrapper).Warning.selection_leak

    add_link(scheme, wrapper, "Learner", test_and_score, "Learner")
    add_link(scheme, wrapper, "Reduced Data", select_rows, "Data")
    qtbot.wait(10)
    assert not warning.is_shown()
    leaking_link = add_link(scheme, select_rows, "Matching Data", test_and_score, "Data")
    qtbot.waitUntil(warning.is_shown)
    scheme.remove_link(leaking_link)
    qtbot.waitUntil(lambda: not warning.is_shown())
    scheme.clear()
