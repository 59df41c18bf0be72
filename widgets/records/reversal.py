"""The question that ECG Records asks about a record whose limb electrodes seem to be reversed."""

from collections.abc import Callable

from AnyQt.QtWidgets import QHBoxLayout, QLabel, QWidget

from ..controls import ValueComboBox

# The values of the widget's setting for each record.
UNDECIDED = ""
CORRECT = "correct"
KEEP = "keep"

_DECISION_TEXTS = {
    UNDECIDED: "Undecided: do not learn from it",
    CORRECT: "Correct the reversal",
    KEEP: "Keep as recorded",
}


class ReversalBar(QWidget):
    """Calls `on_decision` with UNDECIDED, CORRECT or KEEP."""

    def __init__(self, parent: QWidget, on_decision: Callable[[str], None]) -> None:
        super().__init__(parent)
        self.label = QLabel(wordWrap=True)
        self.combo = ValueComboBox(on_decision, _DECISION_TEXTS)
        self.combo.setMinimumContentsLength(max(map(len, _DECISION_TEXTS.values())))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.combo)
        self.hide()

    def show_reversal(self, electrodes: str, decision: str) -> None:
        """Ask about a pair of electrodes such as ``RA/LA``. With no pair, hide the bar."""
        self.label.setText(
            f"<b>The electrodes {electrodes.replace('/', ' and ')} seem to have been exchanged.</b> "
            "Dextrocardia and some infarctions look alike."
        )
        self.combo.set_items(_DECISION_TEXTS, decision)
        self.setVisible(bool(electrodes))
