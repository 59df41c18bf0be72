"""The progress callback type, an estimate of the remaining time, and a progress bar for terminals."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from .streams import open_missing_streams

MIN_ELAPSED_SECONDS = 1  # an estimate from a shorter time is too noisy to show

# Called repeatedly with the completed fraction, from 0 to 1. An exception that it raises cancels the work.
ProgressCallback = Callable[[float], object]


def ignore_progress(fraction: float) -> None:
    """The default ``ProgressCallback``, which does nothing."""


class RemainingTimeEstimator:
    """Extrapolates from the progress made since its first call, so it also suits a resumed search."""

    def __init__(self) -> None:
        self._start_time: float | None = None
        self._start_fraction = 0.0

    def format_remaining_time(self, fraction: float) -> str:
        """Return a text such as "01:30 left", or an empty string if there is no estimate yet."""
        if self._start_time is None:
            self._start_time = time.monotonic()
            self._start_fraction = fraction
        elapsed = time.monotonic() - self._start_time
        progress = fraction - self._start_fraction
        if progress <= 0 or elapsed < MIN_ELAPSED_SECONDS:
            return ""
        return f"{tqdm.format_interval(elapsed * (1 - fraction) / progress)} left"


@contextmanager
def show_progress_bar(enabled: bool | None) -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar. If ``enabled`` is None, only a terminal gets the bar."""
    open_missing_streams()
    estimator = RemainingTimeEstimator()
    disable = None if enabled is None else not enabled
    with tqdm(total=1, disable=disable, leave=False, bar_format="{percentage:3.0f}% |{bar}| {desc}") as bar:

        def update_bar(fraction: float) -> None:
            bar.n = fraction
            bar.set_description_str(estimator.format_remaining_time(fraction))

        yield update_bar
