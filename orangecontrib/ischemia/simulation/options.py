"""The simulator's defaults and limits, which the command line and the canvas read without loading it."""

LESION_TYPES = ("subendocardial", "transmural", "subepicardial")
LAYOUTS = ("100", "12-lead")

DEFAULT_LESION_SIZES = (15.0, 30.0)  # range of radii, mm
DEFAULT_NOISE = 10.0  # SD at each electrode, µV
DEFAULT_MISPLACEMENT = 10.0  # SD of each electrode's shift along the skin in either direction, mm

MIN_LESION_RADIUS = 5.0
MAX_LESION_RADIUS = 50.0
MAX_NOISE = 1000.0
MAX_MISPLACEMENT = 50.0
MAX_BASELINE_BEATS = 1000
MAX_PATIENTS = 2000
MAX_CELLS = 150_000_000
