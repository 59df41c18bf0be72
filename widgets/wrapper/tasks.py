"""The background tasks of the wrapper widget."""

from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from Orange.base import Model
from Orange.data import Table
from Orange.widgets.utils.concurrent import TaskState

from orangecontrib.ischemia.errors import InputError, format_error
from orangecontrib.ischemia.experiments.diagnostics import get_info_messages, get_warnings
from orangecontrib.ischemia.experiments.electrodes.result import ElectrodeSelection
from orangecontrib.ischemia.experiments.electrodes.state import (
    SelectionState,
    deserialize_state,
    serialize_state,
)
from orangecontrib.ischemia.experiments.experiment import Experiment
from orangecontrib.ischemia.experiments.results import Curves, LeadSetScore
from orangecontrib.ischemia.experiments.storage import SearchSerializer
from orangecontrib.ischemia.parallel.executor import Workers
from orangecontrib.ischemia.parallel.progress import RemainingTimeEstimator
from orangecontrib.ischemia.parallel.task_warnings import collect_warnings
from orangecontrib.ischemia.selection.wrapper import Selection, WrapperLearner

from ..threads import raise_if_cancelled


@dataclass(frozen=True)
class SearchUpdate:
    """The current state of one learner's search."""

    learner_index: int
    curves: Curves | None = None
    record: dict[str, Any] | None = None  # The serialised curves.
    record_key: str = ""  # The key of ``record`` among the widget's stored searches.
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    error: str = ""
    lead_set_scores: Mapping[str, LeadSetScore] = field(default_factory=dict)


def run_searches(
    wrappers: Sequence[WrapperLearner],
    data: Table,
    test: Table | None,
    repeats: int,
    stored_searches: Mapping[str, Any],
    state: TaskState,
) -> None:
    """Run or resume each wrapper's experiment, and send a `SearchUpdate` after each step."""
    searches = []
    for index, wrapper in enumerate(wrappers):  # All stored results are shown before any search runs.
        search = _LearnerSearch(index, Experiment(wrapper, data, test, repeats), stored_searches)
        if search.initial_curves.has_started:
            # The stored record is kept as it is, in its own format.
            update = search.make_update(search.initial_curves)
            state.set_partial_result(replace(update, record=stored_searches[search.record_key]))
        searches.append(search)
        raise_if_cancelled(state)
    for search in searches:
        try:
            search.run(state, len(searches))
        except CancelledError:
            raise
        except Exception as error:  # One learner's failure must not stop the others.
            state.set_partial_result(SearchUpdate(search.learner_index, error=format_error(error)))


@dataclass(frozen=True)
class ElectrodeUpdate:
    """A checkpoint of an electrode selection and, once it has finished, its result."""

    record_key: str
    record: dict[str, Any]
    selection: ElectrodeSelection | None = None
    notes: Sequence[str] = ()


def run_electrode_selection(
    parameters: Mapping[str, Any], scheduler: str | None, stored_searches: Mapping[str, Any], state: TaskState
) -> None:
    """Run or resume an `ElectrodeExperiment`, and send an `ElectrodeUpdate` after each step."""
    # Imported here, because the canvas imports every widget at startup and the learners are slow to load.
    from orangecontrib.ischemia.experiments.electrodes.experiment import ElectrodeExperiment

    experiment = ElectrodeExperiment(**parameters)
    key = experiment.key
    checkpoint = SelectionState()
    with suppress(InputError):  # There is no valid record.
        checkpoint = deserialize_state(stored_searches.get(key), key)
    time_estimator = RemainingTimeEstimator()

    def report_progress(fraction: float) -> None:
        raise_if_cancelled(state)
        state.set_progress_value(100 * fraction)

    def send_checkpoint(checkpoint: SelectionState) -> None:
        state.set_partial_result(ElectrodeUpdate(key, serialize_state(checkpoint, key)))
        state.set_status(time_estimator.format_remaining_time(experiment.estimate_progress(checkpoint)))

    with collect_warnings() as log:
        checkpoint = experiment.run(
            checkpoint, send_checkpoint, scheduler=scheduler, progress=report_progress
        )
    selection = ElectrodeSelection(experiment.design, checkpoint)
    selection.format_table()  # Caches the statistics, off the GUI thread.
    notes = [*experiment.design.notes, *log.get_messages()]
    state.set_partial_result(ElectrodeUpdate(key, serialize_state(checkpoint, key), selection, notes))


def fit_model(
    wrapper: WrapperLearner, data: Table, selection: Selection, size: int, state: TaskState
) -> Model:
    """Fit the output model. Most learners cannot be interrupted, so a cancelled fit's thread is abandoned."""
    with Workers(1, poll=partial(raise_if_cancelled, state)) as workers:
        return workers.map(wrapper.fit_subset, [(data, selection, size)])[0]


class _LearnerSearch:
    """One learner's experiment, starting from its stored search if there is one."""

    def __init__(
        self, learner_index: int, experiment: Experiment, stored_searches: Mapping[str, Any]
    ) -> None:
        self.learner_index = learner_index
        self.experiment = experiment
        self.serializer = SearchSerializer(experiment)
        self.record_key = self.serializer.key
        self.initial_curves = experiment.create_empty_curves()
        for key in reversed(list(stored_searches)):
            with suppress(InputError):  # The record belongs to another experiment.
                self.initial_curves = self.serializer.deserialize(stored_searches[key])
                self.record_key = key
                break

    def make_update(self, curves: Curves) -> SearchUpdate:
        return SearchUpdate(
            self.learner_index,
            curves,
            self.serializer.serialize(curves),
            self.record_key,
            get_warnings(self.experiment, curves),
            get_info_messages(self.experiment, curves),
        )

    def run(self, state: TaskState, learner_count: int) -> None:
        time_estimator = RemainingTimeEstimator()
        counter = f"({self.learner_index + 1} of {learner_count})" if learner_count > 1 else ""

        def send_update(curves: Curves) -> None:
            if curves.has_started:
                state.set_partial_result(self.make_update(curves))
            fraction = self.experiment.estimate_progress(curves)
            state.set_progress_value(100 * (self.learner_index + fraction) / learner_count)
            state.set_status(f"{time_estimator.format_remaining_time(fraction)} {counter}".strip())

        with collect_warnings() as log:
            curves = self.experiment.run(
                self.initial_curves, send_update, lambda _: raise_if_cancelled(state)
            )
            lead_set_scores = self.experiment.score_lead_sets(curves, partial(raise_if_cancelled, state))
        learner_name = self.experiment.wrapper.learner.name
        learner_warnings = [f"{learner_name}: {message}" for message in log.get_messages()]
        if lead_set_scores or learner_warnings:
            update = self.make_update(curves)
            notes = [*update.notes, *learner_warnings]
            state.set_partial_result(replace(update, notes=notes, lead_set_scores=lead_set_scores))
