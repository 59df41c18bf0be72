"""Serialises a search as JSON values, for files and for the settings of a saved workflow."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from Orange.misc import environ

from ..errors import InputError
from ..io.atomic_write import attribute_errors_to, write_atomically
from ..metrics.intervals import Estimate
from ..migrations import search_format1
from ..migrations.fields import migrate_fields
from ..model_selection.fingerprint import compute_digest, parameters_match, serialize_parameters
from ..model_selection.fitting import clone_with_seed
from ..selection.options import Options
from ..selection.search.path import SearchPath, SearchScore
from .experiment import Experiment
from .results import Curves, Trial

FORMAT_NAME = "orange-ischemia search"
FORMAT_VERSION = 3

_NOT_A_SEARCH_MESSAGE = "This is not a saved search. Choose another file name."
_DAMAGED_MESSAGE = "This saved search is damaged, or was edited. Delete it to search again."
_MISMATCH_MESSAGE = (
    "This search was made with other data, other settings or another learner. "
    "Delete it, or choose another file name."
)


class SearchSerializer:
    """Converts the curves of one experiment to a JSON record, and back.

    Attributes
    ----------
    identity : dict
        The data digest, the learner and the settings. A record must match these to be loaded.
    key : str
        A digest of ``identity``. Experiments with equal keys give equal curves.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        groups = experiment.candidates.groups
        learner = clone_with_seed(experiment.wrapper.learner, 0, experiment.is_regression)
        self.identity: dict[str, Any] = {
            "data": compute_digest(experiment.input_data, groups.group_indices, groups.cost),
            "keep": [experiment.candidates.names[group] for group in groups.required_groups],
            "repeats": experiment.repeats,
            "learner": serialize_parameters(learner),
            "settings": self._serialize_settings(experiment.options),
        }
        self.key = compute_digest(self.identity)

    def serialize(self, curves: Curves) -> dict[str, Any]:
        """Return the record of ``curves``."""
        trials = [_convert_to_json(trial) for trial in curves.trials]
        return {
            "format": FORMAT_NAME,
            "version": FORMAT_VERSION,
            **self.identity,
            "settings": self._serialize_settings(curves.options),
            "features": list(curves.candidates.names),
            "trials": trials,
            "check": compute_digest(trials),
        }

    def deserialize(self, record: Any) -> Curves:
        """Return the curves in ``record``, with the settings that they were made with.

        Raises
        ------
        InputError
            If the record is invalid, or belongs to another experiment.
        """
        if not isinstance(record, dict) or record.get("format") != FORMAT_NAME:
            raise InputError(_NOT_A_SEARCH_MESSAGE)
        version = record.get("version")
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"This search has format {version}. Install a newer Orange3-Ischemia to open it."
            )
        # Format 1 has no digest. In the others it covers the stored field names, so it precedes migration.
        if version != 1 and record.get("check") != compute_digest(record.get("trials")):
            raise InputError(_DAMAGED_MESSAGE)
        try:
            curves = self._parse_curves(record)
            is_valid = not curves or (len(curves.trials) == self.experiment.repeats and curves.is_consistent)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(_DAMAGED_MESSAGE) from error
        if not is_valid:
            raise InputError(_DAMAGED_MESSAGE)
        if curves is None:
            raise InputError(_MISMATCH_MESSAGE)
        return curves

    def _serialize_settings(self, resolved_options: Options) -> dict[str, Any]:
        """Return the values of ``resolved_options``, and the names of the options left unset."""
        parameters = serialize_parameters(resolved_options)["parameters"]
        return serialize_parameters(self.experiment.wrapper.options) | {"parameters": parameters}

    def _parse_curves(self, record: dict[str, Any]) -> Curves | None:
        """Return the curves in ``record``, or None if it belongs to another experiment."""
        trials = tuple(trial and _parse_trial(trial, record["version"]) for trial in record["trials"])
        if record["version"] == 1:
            options = self._match_format1_options(record["fingerprint"])
        else:
            options = self._match_options(record, all(trial and trial.finished for trial in trials))
        return None if options is None else Curves(self.experiment.candidates, options, trials)

    def _match_options(self, record: dict[str, Any], finished: bool) -> Options | None:
        """Return the options of the stored search, if it is this experiment's.

        An unfinished search can resume with its old options, but not with a learner whose defaults changed.
        """
        for name, current_value in self.identity.items():
            if not parameters_match(record[name], current_value, name == "learner" and not finished):
                return None
        stored_values = record["settings"]["parameters"]
        unset_names = self.identity["settings"]["defaults"]
        return replace(self.experiment.options, **{name: stored_values[name] for name in unset_names})

    def _match_format1_options(self, fingerprint: Any) -> Options | None:
        """Return the options of the format 1 search with this fingerprint, if it is this experiment's."""
        experiment = self.experiment
        for options in (search_format1.restore_old_defaults(experiment.wrapper.options), experiment.options):
            # Format 1 had no ``pure`` option, and every search was pure.
            inputs = (
                experiment.wrapper.learner,
                replace(options, pure=False),
                experiment.candidates.groups,
                experiment.repeats,
                experiment.input_data,
            )
            if search_format1.matches_fingerprint(fingerprint, inputs):
                return replace(options, pure=True)
        return None


class CheckpointFile[State]:
    """Keeps the state of a computation in a JSON file, so that an interrupted run can resume.

    ``deserialize`` raises an InputError for a record that does not belong to this computation.
    """

    def __init__(
        self,
        path: str | Path,
        serialize: Callable[[State], Any],
        deserialize: Callable[[Any], State],
        initial_state: State,
    ) -> None:
        self.path = Path(path)
        self._serialize = serialize
        self._deserialize = deserialize
        self._initial_state = initial_state
        self._last_written = b""

    def load(self) -> State:
        """Return the stored state, or the initial state if the file does not exist."""
        if not self.path.exists():
            return self._initial_state
        try:
            return self._deserialize(json.loads(self.path.read_bytes()))
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path}: {_NOT_A_SEARCH_MESSAGE}") from error

    def save(self, state: State) -> None:
        """Write ``state`` atomically. A file that holds anything but this computation is never replaced."""
        content = json.dumps(self._serialize(state), allow_nan=False).encode()
        with write_atomically(self.path) as temporary_path:
            temporary_path.write_bytes(content)
            if self.path.exists() and self.path.read_bytes() != self._last_written:
                self.load()  # Raises unless the file holds this computation.
        self._last_written = content


class SearchFile(CheckpointFile[Curves]):
    """Keeps an experiment's curves in a JSON file, so that an interrupted run can resume.

    Parameters
    ----------
    experiment : Experiment
        The experiment whose curves are stored.
    path : str or Path
        The file. One that was made with other data, other settings or another learner is refused.

    Examples
    --------
    >>> from Orange.data import Table
    >>> from Orange.modelling import KNNLearner
    >>> from orangecontrib.ischemia import WrapperLearner
    >>> experiment = Experiment(WrapperLearner(KNNLearner()), Table("iris"))
    >>> file = SearchFile(experiment, "search.json")
    >>> experiment.run(file.load(), on_update=file.save).finished
    True
    """

    def __init__(self, experiment: Experiment, path: str | Path) -> None:
        serializer = SearchSerializer(experiment)
        super().__init__(path, serializer.serialize, serializer.deserialize, experiment.create_empty_curves())


@contextmanager
def resolve_checkpoint_path(path: Path | None, key: str) -> Iterator[Path]:
    """Yield ``path`` or, if it is None, a file in Orange's cache that is deleted once the work succeeds.

    The directory is checked first, so that no work is lost to an unwritable destination.
    """
    if path is not None:
        if not path.exists():
            with attribute_errors_to(path):
                TemporaryFile(dir=path.parent).close()
        yield path
        return
    cached_path = Path(environ.cache_dir(), f"ischemia-{key}.json")
    cached_path.parent.mkdir(parents=True, exist_ok=True)
    yield cached_path
    cached_path.unlink(missing_ok=True)


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, Trial | SearchPath):
        return {field.name: _convert_to_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {str(size): _convert_to_json(item) for size, item in value.items()}
    if isinstance(value, Estimate):
        return [number for number in value if not math.isnan(number)]  # JSON has no NaN for missing bounds.
    if isinstance(value, tuple):
        return [_convert_to_json(item) for item in value]
    return value


def _convert_from_json(value: Any) -> Any:
    """Return ``value`` with tuples for lists, and with integer keys: every stored mapping is by size."""
    if isinstance(value, dict):
        return {int(size): _convert_from_json(item) for size, item in value.items()}
    if isinstance(value, list):
        return tuple(map(_convert_from_json, value))
    return value


def _parse_fields(cls: type, stored_fields: dict[str, Any], version: int) -> dict[str, Any]:
    if version < FORMAT_VERSION:
        stored_fields = migrate_fields(cls, stored_fields)
    return {name: _convert_from_json(value) for name, value in stored_fields.items()}


def _parse_trial(stored_trial: dict[str, Any], version: int) -> Trial:
    path_fields = _parse_fields(SearchPath, stored_trial["path"], version)
    path_fields["scores"] = {size: SearchScore(*score) for size, score in path_fields["scores"].items()}
    trial_fields = _parse_fields(Trial, stored_trial | {"path": None}, version)
    trial_fields["path"] = SearchPath(**path_fields)
    trial_fields["test_scores"] = {
        size: score and Estimate(*score) for size, score in trial_fields["test_scores"].items()
    }
    return Trial(**trial_fields)
