"""A list of names with check boxes."""

from collections.abc import Collection, Mapping

from AnyQt.QtCore import QSize, Qt, pyqtSignal
from AnyQt.QtWidgets import QListWidget, QListWidgetItem


class CheckList(QListWidget):
    toggled = pyqtSignal(str, bool)  # the name, and whether it is now checked

    def __init__(self) -> None:
        super().__init__(uniformItemSizes=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        self.itemChanged.connect(self._emit_toggled)

    def sizeHint(self) -> QSize:
        return QSize(220, 140)

    def set_items(self, texts: Mapping[str, str], checked: Collection[str]) -> None:
        """Show the text of each name in ``texts``, and keep the scroll position."""
        scroll_position = self.verticalScrollBar().value()
        self.clear()
        for name, text in texts.items():
            item = QListWidgetItem(text)
            item.setData(Qt.UserRole, name)
            item.setCheckState(Qt.Checked if name in checked else Qt.Unchecked)
            self.addItem(item)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scroll_position)

    def _emit_toggled(self, item: QListWidgetItem) -> None:
        self.toggled.emit(item.data(Qt.UserRole), item.checkState() == Qt.Checked)
