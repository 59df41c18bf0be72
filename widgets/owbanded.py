"""The Banded Ensemble widget."""

from AnyQt.QtCore import QModelIndex
from AnyQt.QtWidgets import QTableView, QTabWidget
from Orange.data import Table
from Orange.tree import TreeModel
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Output

from orangecontrib.ischemia.learners.interpretable.banded import BandedLearner

from .interpretable.base import OWInterpretableLearner, format_count

_DEFAULTS = BandedLearner()


class OWBanded(OWInterpretableLearner):
    name = "Banded Ensemble"
    description = (
        "Logistic regression, with a C4.5 tree in each band of its probability where that does as well."
    )
    icon = "icons/banded-symbolic.svg"
    priority = 120
    keywords = "banded ensemble, logistic regression, c4.5, tree, chi-squared, odds ratio, interpretable"

    LEARNER = BandedLearner

    class Outputs(OWInterpretableLearner.Outputs):
        tree = Output("Tree", TreeModel, dynamic=False)
        bands = Output("Bands", Table, dynamic=False, explicit=True, default=True)
        odds_ratios = Output("Odds Ratios", Table, dynamic=False, explicit=True)
        screen = Output("Screen", Table, dynamic=False, explicit=True)

    alpha: float = Setting(_DEFAULTS.alpha)
    lower_edge: float = Setting(_DEFAULTS.lower_edge)
    upper_edge: float = Setting(_DEFAULTS.upper_edge)
    min_leaf: int = Setting(_DEFAULTS.min_leaf)
    n_folds: int = Setting(_DEFAULTS.n_folds)
    random_state: int = Setting(_DEFAULTS.random_state)
    band: int = Setting(1, schema_only=True)  # The index of the band whose tree is sent.

    def add_main_layout(self) -> None:
        self.add_box("Screen")
        self.add_spin_box(
            "Keep if p is at most",
            "alpha",
            (0.001, 1.0, 0.005),
            "The p-value of a chi-squared test of the feature against the class. 1 keeps every feature.",
        )
        self.add_box("Bands")
        edge_tooltip = "The bands divide the probability that the regression predicts."
        self.add_spin_box("Middle band from", "lower_edge", (0.01, 0.98, 0.05), edge_tooltip)
        self.add_spin_box("Middle band up to", "upper_edge", (0.02, 0.99, 0.05), edge_tooltip)
        self.add_spin_box(
            "Minimum rows in a branch",
            "min_leaf",
            (1, 1000, 1),
            "At least two branches of each split must have this many rows.",
        )
        self.add_spin_box(
            "Folds",
            "n_folds",
            (2, 20, 1),
            "Cross-validation chooses each band's tree, and whether it replaces the regression.",
        )
        self.add_seed_control()

        self.bands_view = self.create_table_view(
            "Bands",
            columns=("Band", "Uses", "Rows", "Trees tried", "Leaves", "Tree CA", "Regression CA"),
            stretch_column="Band",
        )
        self.bands_view.setSortingEnabled(False)
        self.bands_view.setSelectionMode(QTableView.SingleSelection)
        self.bands_view.setFixedHeight(4 * (self.fontMetrics().height() + 14))  # the header and three rows
        self.bands_view.selectionModel().currentRowChanged.connect(self._on_band_selected)
        self.odds_view = self.create_table_view(
            "Odds ratios", columns=("Feature", "Odds of", "Odds ratio", "Per SD"), stretch_column="Feature"
        )
        self.screen_view = self.create_table_view(
            "Screen",
            columns=("Feature", "Kept", "Chi-squared", "df", "p"),
            stretch_column="Feature",
            bar_column="Chi-squared",
        )
        tabs = QTabWidget()
        tabs.addTab(self.odds_view, "Odds ratios")
        tabs.addTab(self.screen_view, "Screen")
        self.mainArea.layout().addWidget(self.bands_view)
        self.mainArea.layout().addWidget(tabs, 1)

    def show_model(self) -> str:
        model = self.model
        for view, output, table in (
            (self.bands_view, self.Outputs.bands, model and model.describe()),
            (self.odds_view, self.Outputs.odds_ratios, model and model.odds_ratios()),
            (self.screen_view, self.Outputs.screen, model and model.screen()),
        ):
            view.show_table(table)
            output.send(table)
        self.bands_view.selectRow(self.band)
        self._send_tree()
        if model is None:
            return ""
        return (
            f"The screen keeps {len(model.features_read)} of "
            f"{format_count(len(model.domain.attributes), 'feature')}. "
            f"The bands divide {model.band_score_name}. Select a band to send its tree to the Tree output. "
            "The accuracies (CA) were used to choose the trees, "
            "so they are too high: score this learner with Validate."
        )

    def _on_band_selected(self, current: QModelIndex) -> None:
        if current.isValid() and current.row() != self.band:
            self.band = current.row()
            self._send_tree()

    def _send_tree(self) -> None:
        self.Outputs.tree.send(self.model and self.model.bands[self.band].tree)
