import copy

import pytest


@pytest.fixture
def assert_settings_are_kept():
    """Checks that a widget has every stored value, under the name that its migration gives it."""

    def assert_kept(widget, stored_settings):
        migrated = copy.deepcopy(stored_settings)
        widget.migrate_settings(migrated, migrated.pop("__version__", 0))
        assert len(migrated) >= len(stored_settings) - 1
        assert migrated.items() <= widget.settingsHandler.pack_data(widget).items()

    return assert_kept
