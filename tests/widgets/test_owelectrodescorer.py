import numpy as np
from AnyQt.QtCore import Qt
from Orange.data import Table
from Orange.widgets.data.owrank import CLS_SCORES, OWRank
from Orange.widgets.tests.base import WidgetTest

from orangecontrib.ischemia import MDL, Relief
from orangecontrib.ischemia.widgets.owelectrodescorer import SCORE_DESCRIPTIONS, OWElectrodeScorer


class TestOWElectrodeScorer(WidgetTest):
    def setUp(self):
        self.widget = self.create_widget(OWElectrodeScorer)

    def test_each_output_is_a_named_column_in_rank(self):
        rank = self.create_widget(OWRank)
        heart = Table("heart_disease")
        rank.selected_methods = {
            method.id for method in CLS_SCORES if method.shortname in ("ReliefF", "Info. gain", "Gini")
        }
        scorers = [self.get_output(name, self.widget) for name in SCORE_DESCRIPTIONS]
        for index, scorer in enumerate(scorers):
            self.send_signal(rank.Inputs.scorer, scorer, index, widget=rank)
        self.send_signal(rank.Inputs.data, heart, widget=rank)
        self.wait_until_finished(rank, timeout=60000)
        scores = self.get_output(rank.Outputs.scores, rank)
        assert len(scores.domain.attributes) == 3 + 8
        for scorer in scorers:
            np.testing.assert_allclose(scores.get_column(scorer.name), scorer(heart))

    def test_settings_reach_the_outputs_and_the_report(self):
        self.widget.controls.neighbours.setValue(7)
        self.widget.controls.triangle_width.setValue(3)
        assert self.get_output(self.widget.Outputs.relieff).k == 7
        assert self.get_output(self.widget.Outputs.relief).k == 1
        assert self.get_output(self.widget.Outputs.triangle).width == 3
        self.widget.report_html = ""
        self.widget.send_report()
        assert "3 SD" in self.widget.report_html

    def compute_scores(self, data):
        self.send_signal(self.widget.Inputs.data, data)
        self.wait_until_finished(timeout=60000)
        return self.get_output(self.widget.Outputs.scores)

    def test_scores_are_output_and_shown_in_descending_order(self):
        heart = Table("heart_disease")
        model = self.widget.view.model()
        names = np.array([var.name for var in heart.domain.attributes])
        np.testing.assert_allclose(self.compute_scores(heart).get_column("MDL"), MDL()(heart))
        assert [model.index(row, 0).data() for row in range(13)] == list(names[np.argsort(-Relief()(heart))])

        column = 1 + list(SCORE_DESCRIPTIONS).index("MDL")
        self.widget.view.sortByColumn(column, Qt.DescendingOrder)
        self.widget.controls.neighbours.setValue(3)
        self.wait_until_finished(timeout=60000)
        assert model.index(0, column).data() == f"{MDL()(heart).max():.3f}"
        scores = self.get_output(self.widget.Outputs.scores)
        np.testing.assert_allclose(scores.get_column("ReliefF"), Relief(3)(heart))

    def test_a_numeric_target_is_refused(self):
        assert self.compute_scores(Table("housing")) is None
        assert "categorical target" in str(self.widget.Error.failed)
