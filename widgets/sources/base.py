"""The base class of the widgets that read files."""

from collections.abc import Mapping, Sequence

from AnyQt.QtWidgets import QFormLayout
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin
from Orange.widgets.widget import OWWidget

from ..controls import ValueComboBox, format_automatic_choice, make_setting_combo
from ..threads import StopButton


class ReaderWidget(OWWidget, ConcurrentWidgetMixin, openclass=True):  # type: ignore[call-arg]
    """Reads in a background thread, and has a Stop or Reload button and combo boxes for columns.

    A subclass defines ``read``, ``on_stopped`` and the message ``Information.stopped``.
    """

    def __init__(self) -> None:
        OWWidget.__init__(self)
        ConcurrentWidgetMixin.__init__(self)
        self.combos: dict[str, ValueComboBox] = {}  # by the name of the setting
        self.stop_button = StopButton(
            self, self.Information.stopped, self.on_stopped, ("Reload", self.read), always=True
        )

    def read(self) -> None:
        """Start reading with the current settings."""
        raise NotImplementedError

    def on_stopped(self) -> None:
        """Clear the outputs after the user has stopped the reading."""
        raise NotImplementedError

    def add_column_combos(self, form: QFormLayout, labels: Mapping[str, str]) -> None:
        """Add a labelled combo box for each setting in ``labels``. The settings hold names of columns."""
        for setting, label in labels.items():
            self.combos[setting] = make_setting_combo(self, setting, self.read)
            form.addRow(label, self.combos[setting])

    def populate_combo(self, setting: str, names: Sequence[str], used_name: str | None) -> None:
        """List ``names`` after the automatic choice, which resolved to ``used_name``.

        The user's choice stays in the list even if the file no longer has it.
        """
        chosen_name = getattr(self, setting)
        items = {"": format_automatic_choice(None if chosen_name else used_name)}
        items |= {name: name for name in (*names, chosen_name) if name}
        self.combos[setting].set_items(items, chosen_name)
        self.combos[setting].setEnabled(len(items) > 1)
