"""The Ischemia category of the canvas."""

from pathlib import Path

NAME = "Ischemia"
DESCRIPTION = "Choose ECG electrodes that detect and locate myocardial ischemia."
ICON = "icons/category-symbolic.svg"
BACKGROUND = "#f9c9c4"
PRIORITY = 100

WIDGET_HELP_PATH = ((str(Path(__file__).parent / "help" / "index.html"), None),)
