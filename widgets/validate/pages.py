"""The Validate widget's tabs."""

from html import escape

from AnyQt.QtCore import Qt
from AnyQt.QtGui import QTextOption
from AnyQt.QtWidgets import QFrame, QLabel, QSizePolicy, QTabBar, QTextBrowser, QVBoxLayout, QWidget

from orangecontrib.ischemia.validation.document import Document
from orangecontrib.ischemia.validation.writing import render_paragraphs_html, render_table_html

from ..plots.charts import ChartView

# Each tab's title, by the name under which the widget's settings store it.
TABS = {
    "scores": "Scores",
    "classes": "Classes",
    "comparison": "Comparison",
    "forest": "Subgroups",
    "roc": "ROC",
    "calibration": "Calibration",
    "decision": "Decision",
    "cohort": "Cohort",
    "electrodes": "Electrodes",
    "methods": "Methods",
}
# Any other tab shows the document's table and figure of its own name.
_TABLES_BY_TAB = {"comparison": ("differences",), "cohort": ("cohort", "flow")}
_EMPTY_TAB_TEXTS = {
    "comparison": "Connect a second learner to compare with.",
    "electrodes": "Connect the wrapper's Electrode Selection output to report which electrodes to wear.",
}


class DocumentView(QWidget):
    """Shows one part of a document at a time."""

    def __init__(self, tab: str) -> None:
        super().__init__()
        self.document: Document | None = None
        self.tabs = QTabBar(expanding=False, drawBase=False)
        for title in TABS.values():
            self.tabs.addTab(title)
        self.tabs.setCurrentIndex(list(TABS).index(tab) if tab in TABS else 0)
        self.tabs.currentChanged.connect(self._show_current_tab)

        self.empty_label = QLabel(alignment=Qt.AlignCenter)
        self.chart_view = ChartView()
        self.text_view = QTextBrowser(openLinks=False, frameShape=QTextBrowser.NoFrame)
        self.text_view.setWordWrapMode(QTextOption.WordWrap)  # By default, a wide table splits its words.
        self.text_view.document().setDocumentMargin(12)
        frame = QFrame(frameShape=QFrame.StyledPanel)
        frame_layout = QVBoxLayout(frame, spacing=0)
        frame_layout.setContentsMargins(0, 0, 0, 0)
        for view in (self.empty_label, self.chart_view, self.text_view):
            view.setSizePolicy(QSizePolicy.Expanding, QSizePolicy.Ignored)
            frame_layout.addWidget(view, 1)

        layout = QVBoxLayout(self, spacing=0)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.tabs)
        layout.addWidget(frame, 1)

    @property
    def current_tab(self) -> str:
        return list(TABS)[self.tabs.currentIndex()]

    def set_document(self, document: Document | None) -> None:
        self.document = document
        scroll_bar = self.text_view.verticalScrollBar()
        position = scroll_bar.value()
        self._show_current_tab()
        scroll_bar.setValue(position)

    def _show_current_tab(self) -> None:
        document = self.document
        html = _render_tab(document, self.current_tab) if document else ""
        chart = document.figures.get(self.current_tab) if document else None
        self.text_view.setHtml(html)
        self.text_view.setVisible(bool(html))
        self.chart_view.setVisible(chart is not None)
        self.empty_label.setText(_EMPTY_TAB_TEXTS.get(self.current_tab, ""))
        self.empty_label.setVisible(document is not None and not html and chart is None)
        self.chart_view.show_chart(chart)


def _render_tab(document: Document, tab: str) -> str:
    if tab == "methods":
        return render_paragraphs_html(document.methods)
    tables = [document.tables[name] for name in _TABLES_BY_TAB.get(tab, (tab,)) if name in document.tables]
    return "".join(f"<h3>{escape(table.title)}</h3>{render_table_html(table)}" for table in tables)
