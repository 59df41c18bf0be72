"""The provenance record passes through Orange's own widgets."""

import numpy as np
from Orange.data import Table
from Orange.widgets.data.owconcatenate import OWConcatenate
from Orange.widgets.data.owdatasampler import OWDataSampler
from Orange.widgets.data.owpreprocess import OWPreprocess
from Orange.widgets.data.owselectcolumns import OWSelectAttributes
from Orange.widgets.data.owselectrows import OWSelectRows
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.ischemia.study.provenance import (
    find_selection_overlap,
    get_provenance,
    record_column_selection,
    update_provenance,
)


class TestProvenance(WidgetTest):
    def setUp(self):
        self.table = Table("iris")
        update_provenance(self.table, sources=("garden",), caveats=("A caveat.",))
        record_column_selection(self.table, "a search", self.table)

    def assert_record_is_kept(self, output):
        assert get_provenance(output) == get_provenance(self.table)
        assert find_selection_overlap(output).method == "a search"

    def test_select_columns(self):
        widget = self.create_widget(OWSelectAttributes)
        self.send_signal(widget.Inputs.data, self.table, widget=widget)
        del widget.used_attrs[:3]
        widget.commit.now()
        output = self.get_output(widget.Outputs.data, widget)
        assert len(output.domain.attributes) == 1
        self.assert_record_is_kept(output)

    def test_select_rows(self):
        widget = self.create_widget(OWSelectRows)
        self.send_signal(widget.Inputs.data, self.table, widget=widget)
        widget.conditions = [(self.table.domain["sepal length"], 2, ("5.5",))]
        widget.commit.now()
        output = self.get_output(widget.Outputs.matching_data, widget)
        assert 0 < len(output) < 150
        self.assert_record_is_kept(output)

    def test_data_sampler(self):
        widget = self.create_widget(OWDataSampler)
        self.send_signal(widget.Inputs.data, self.table, widget=widget)
        self.assert_record_is_kept(self.get_output(widget.Outputs.data_sample, widget))
        self.assert_record_is_kept(self.get_output(widget.Outputs.remaining_data, widget))

    def test_preprocess(self):
        steps = [("orange.preprocess.impute", {}), ("orange.preprocess.scale", {})]
        widget = self.create_widget(
            OWPreprocess, stored_settings={"storedsettings": {"preprocessors": steps}}
        )
        self.send_signal(widget.Inputs.data, self.table, widget=widget)
        output = self.get_output(widget.Outputs.preprocessed_data, widget, wait=20_000)
        np.testing.assert_allclose(output.X.mean(axis=0), 0, atol=1e-9)
        self.assert_record_is_kept(output)

    def test_concatenate_keeps_the_record_of_a_later_input(self):
        other = Table("iris")
        update_provenance(other, is_simulated=True)
        widget = self.create_widget(OWConcatenate)
        for index, table in enumerate((other, self.table)):
            self.send_signal(widget.Inputs.additional_data, table, index, widget=widget)
        output = self.get_output(widget.Outputs.data, widget)
        assert get_provenance(output).is_simulated
        assert get_provenance(output).caveats == ("A caveat.",)
        assert find_selection_overlap(output) is not None
