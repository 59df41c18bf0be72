"""The five interpretable learners' widgets: Orange's own checks, what they share, and what each shows."""

import pickle
from threading import Event

import numpy as np
from Orange.classification import KNNLearner, MajorityLearner, NaiveBayesLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.tests import base
from Orange.widgets.tests.utils import simulate
from Orange.widgets.visualize.owtreeviewer import OWTreeGraph

from orangecontrib.ischemia.learners.base import make_description_table
from orangecontrib.ischemia.widgets.headless.application import wait_while
from orangecontrib.ischemia.widgets.interpretable.model_table import ModelTableView
from orangecontrib.ischemia.widgets.owbanded import OWBanded
from orangecontrib.ischemia.widgets.owfoldstack import OWFoldStack
from orangecontrib.ischemia.widgets.owfuzzyrules import OWFuzzyRules
from orangecontrib.ischemia.widgets.owhyperplane import OWHyperplane
from orangecontrib.ischemia.widgets.owlad import OWLAD

IRIS = Table("iris")
HEART = Table("heart_disease")


class TestLearnerBase(base.WidgetTest, base.WidgetLearnerTestMixin):
    """Orange's checks of a learner widget. They test only the base class, so one widget suffices."""

    def setUp(self):
        self.widget = self.create_widget(OWHyperplane, stored_settings={"auto_apply": False})
        self.init()


class TestModelTableView(base.GuiTest):
    def test_rows_grow_when_the_stretch_column_narrows(self):
        view = ModelTableView(("If", "Rows"), stretch_column="If")
        view.resize(600, 300)
        view.show()
        view.show_table(
            make_description_table("rules", {"If": ["age is high and cholesterol is low"], "Rows": [1]})
        )
        wait_while(lambda: False)
        one_line = view.rowHeight(0)
        view.setColumnWidth(1, 450)
        wait_while(lambda: False)
        assert view.rowHeight(0) > one_line
        view.close()


class LearnerWidgetTests:
    FAST_SETTINGS = {}
    NON_DEFAULT_VALUES = {}

    def setUp(self):
        self.widget = self.create_widget(
            self.WIDGET, stored_settings={"auto_apply": False, **self.FAST_SETTINGS}
        )

    def click_apply(self):
        self.widget.apply_button.button.clicked.emit()

    def fit_model(self, data):
        self.send_signal(self.widget.Inputs.data, data, widget=self.widget)
        return self.get_output(self.widget.Outputs.model, wait=30_000)

    def test_default_settings_match_the_learners_defaults(self):
        assert self.create_widget(self.WIDGET).create_learner().params == self.WIDGET.LEARNER().params

    def test_controls_set_the_learners_parameters_and_are_saved(self):
        for name, value in self.NON_DEFAULT_VALUES.items():
            control = getattr(self.widget.controls, name)
            (control.setChecked if isinstance(value, bool) else control.setValue)(value)
        self.click_apply()
        params = self.get_output(self.widget.Outputs.learner).params
        assert self.NON_DEFAULT_VALUES.items() <= params.items()
        stored = self.widget.settingsHandler.pack_data(self.widget)
        assert self.create_widget(self.WIDGET, stored_settings=stored).create_learner().params == params

    def test_pickled_model_works_in_predictions(self):
        model = self.fit_model(IRIS[::2])
        predictions = self.create_widget(OWPredictions)
        self.send_signal(predictions.Inputs.data, IRIS[1::2], widget=predictions)
        self.send_signal(
            predictions.Inputs.predictors, pickle.loads(pickle.dumps(model)), 0, widget=predictions
        )
        results = self.get_output(predictions.Outputs.evaluation_results, widget=predictions)
        assert np.mean(results.predicted[0] == results.actual) > 0.8

    def test_leaking_feature_is_named_in_a_warning(self):
        domain = Domain([*IRIS.domain.attributes, ContinuousVariable("ZONE")], IRIS.domain.class_var)
        self.fit_model(Table.from_numpy(domain, np.c_[IRIS.X, IRIS.Y], IRIS.Y))
        assert "ZONE" in str(self.widget.Warning.left_out)
        self.fit_model(IRIS)
        assert not self.widget.Warning.left_out.is_shown()

    def test_report_escapes_names(self):
        domain = Domain([ContinuousVariable("<b>x")], DiscreteVariable("<i>y", ("<u>a", "<u>b", "<u>c")))
        self.widget.name_line_edit.setText("<s>name")
        self.fit_model(Table.from_numpy(domain, IRIS.X[:, 3:], IRIS.Y))
        self.widget._get_designated_report_view = lambda: self.widget
        self.widget.report_html = ""
        self.widget.send_report()
        html = self.widget.report_html
        assert "&lt;i&gt;y" in html and "<table" in html
        assert not any(markup in html for markup in ("<b>x", "<i>y", "<u>a", "<s>name"))


class TestHyperplane(LearnerWidgetTests, base.WidgetTest):
    WIDGET = OWHyperplane
    NON_DEFAULT_VALUES = {"m": 3.0, "ridge": 0.5, "standardize": False}

    def test_predictions_widget_shows_an_off_scale_row_without_probabilities(self):
        y = np.arange(60) % 2
        X = np.random.default_rng(0).normal(100, 20, (60, 12)) + 20 * y[:, None]
        X[-1] /= 1000
        names = [f"V{index}" for index in range(12)]
        training, test = (
            Table.from_numpy(
                Domain([*map(ContinuousVariable, names)], DiscreteVariable("y", "01")), X[rows], y[rows]
            )
            for rows in (slice(50), slice(50, 60))
        )
        model = self.fit_model(training)
        predictions = self.create_widget(OWPredictions)
        self.send_signal(predictions.Inputs.data, test, widget=predictions)
        self.send_signal(predictions.Inputs.predictors, model, 0, widget=predictions)
        results = self.get_output(predictions.Outputs.evaluation_results, widget=predictions)
        assert np.isnan(results.probabilities[0, :, 0]).nonzero()[0].tolist() == [9]

    def test_each_class_pair_has_a_plot_and_weights(self):
        widget = self.widget
        self.fit_model(IRIS)
        assert len(self.get_output(widget.Outputs.weights)) == 12 and widget.pair_combo.count() == 3
        widget.pair_combo.activated.emit(2)
        first, second = widget.plot.projections
        assert (first.name, second.name) == ("Iris-versicolor", "Iris-virginica")
        assert first.distances.mean() < 0 < second.distances.mean()
        assert widget.view.get_displayed_rows()[1][0] == "petal width"
        self.fit_model(IRIS[::2])
        assert widget.pair_combo.currentIndex() == 2
        self.fit_model(None)
        assert not widget.plot.projections and len(widget.view.get_displayed_rows()) == 1


class TestLAD(LearnerWidgetTests, base.WidgetTest):
    WIDGET = OWLAD
    NON_DEFAULT_VALUES = {"d": 2, "max_other": 0, "n_max": 4, "min_gain": 0.05, "random_state": 7}

    def test_patterns_are_shown_and_sorted_numerically(self):
        self.fit_model(HEART)
        patterns = self.get_output(self.widget.Outputs.patterns)
        view = self.widget.view
        assert [row[1] for row in view.get_displayed_rows()[1:]] == list(patterns.get_column("Pattern"))
        view.model().sort(5)
        assert [int(row[5]) for row in view.get_displayed_rows()[1:]] == sorted(patterns.get_column("Other"))

    def test_pattern_type_is_automatic_by_default_and_named_in_the_headline(self):
        assert self.fit_model(IRIS).diverse and "diverse patterns" in self.widget.headline.text()
        simulate.combobox_activate_item(self.widget.pattern_type_combo, "Plain")
        self.click_apply()
        assert self.get_output(self.widget.Outputs.learner).diverse is False
        assert not self.fit_model(IRIS).diverse and "plain patterns" in self.widget.headline.text()

    def test_class_without_patterns_is_named_in_a_warning(self):
        self.widget.controls.max_degree.setValue(1)
        self.click_apply()
        self.fit_model(IRIS)
        assert "Iris-versicolor" in str(self.widget.Warning.no_pattern)


class TestBanded(LearnerWidgetTests, base.WidgetTest):
    WIDGET = OWBanded
    FAST_SETTINGS = {"n_folds": 2}
    NON_DEFAULT_VALUES = {"alpha": 0.1, "lower_edge": 0.3, "upper_edge": 0.7, "min_leaf": 5, "n_folds": 3}

    def test_each_bands_tree_opens_in_tree_viewer(self):
        model = self.fit_model(HEART)
        viewer = self.create_widget(OWTreeGraph)
        for band in (0, 2, 1):
            self.widget.bands_view.selectRow(band)
            tree = self.get_output(self.widget.Outputs.tree, widget=self.widget)
            assert tree is model.bands[band].tree
            self.send_signal(viewer.Inputs.tree, tree, widget=viewer)
            assert len(viewer.scene.nodes()) == tree.node_count()
            viewer.root_node.setSelected(True)
            assert len(self.get_output(viewer.Outputs.selected_data, widget=viewer)) == len(tree.instances)

    def test_crossed_band_edges_give_an_error(self):
        self.widget.controls.lower_edge.setValue(0.8)
        self.click_apply()
        assert self.fit_model(IRIS) is None
        assert "middle band" in str(self.widget.Error.fitting_failed)


class BlockingLearner(MajorityLearner):
    """Blocks its fit until ``release`` is set."""

    release = Event()

    def fit_storage(self, data):
        self.release.wait(30)
        return super().fit_storage(data)


class TestFoldStack(LearnerWidgetTests, base.WidgetTest):
    WIDGET = OWFoldStack
    FAST_SETTINGS = {"n_folds": 2}
    NON_DEFAULT_VALUES = {"n_folds": 3, "random_state": 4}

    def test_base_learners_can_be_added_and_removed(self):
        inputs = self.widget.Inputs
        self.send_signal(inputs.learners, KNNLearner(), 0)
        self.send_signal(inputs.learners, NaiveBayesLearner(), 1)
        assert self.fit_model(IRIS).learner_names == ["knn", "naive bayes"]
        self.send_signal(inputs.learners, inputs.learners.closing_sentinel, 0)
        assert list(self.get_output(self.widget.Outputs.weights).get_column("Learner")) == ["naive bayes"]

    def test_stopped_fit_can_be_restarted(self):
        widget = self.widget
        self.send_signal(widget.Inputs.learners, BlockingLearner(), 0)
        self.send_signal(widget.Inputs.data, IRIS, wait=-1)
        assert widget.isInvalidated()
        widget.stop_button.click()
        BlockingLearner.release.set()
        assert widget.Warning.stopped.is_shown() and self.get_output(widget.Outputs.model) is None
        widget.stop_button.click()
        assert self.get_output(widget.Outputs.model).learner_names == ["blocking"]
        assert not widget.Warning.stopped.is_shown() and not widget.stop_button.isEnabled()


class TestFuzzyRules(LearnerWidgetTests, base.WidgetTest):
    WIDGET = OWFuzzyRules
    FAST_SETTINGS = {"generations": 10, "population": 20}
    NON_DEFAULT_VALUES = {"max_rules": 4, "max_conditions": 3, "select_inputs": False, "mutation": 0.2}

    def test_inputs_kept_are_the_features_in_the_rules(self):
        self.fit_model(HEART)
        antecedents = [row[0] for row in self.widget.rules_view.get_displayed_rows()[1:-1]]
        feature_names = {
            condition.partition(" is ")[0] for rule in antecedents for condition in rule.split(" and ")
        }
        assert feature_names == set(self.get_output(self.widget.Outputs.inputs_kept).get_column("Feature"))
