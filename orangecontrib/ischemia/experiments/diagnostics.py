"""Warnings and information about a search, worded identically for the widget and the command line."""

from ..metrics.intervals import TOO_FEW_PATIENTS_MESSAGE
from ..metrics.scores import ERROR_METRICS
from ..model_selection.fitting import get_fitting_notes
from ..study.roles import format_leak_note
from .experiment import Experiment
from .results import Curves

# A search score that exceeds the test score by more than this indicates an overfitted search.
OVERFITTING_GAP = 0.1


def get_warnings(experiment: Experiment, curves: Curves) -> list[str]:
    """Return the problems that the user should act on."""
    learner_name = experiment.wrapper.learner.name
    trials = [trial for trial in curves.trials if trial]
    messages = []
    if any(trial.hit_iteration_limit for trial in trials):
        messages.append(
            f"{learner_name}: the SVM stopped at its iteration limit, which lowers its scores. "
            "Raise or remove the limit in the learner's settings."
        )
    failures = [failure for trial in trials if (failure := trial.path.failure or trial.failure)]
    if failures:
        messages.append(f"{learner_name}: some fits failed, so their subsets were skipped: {failures[0]}")
    if overfitting := _describe_overfitting(experiment, curves):
        messages.append(f"{learner_name}: {overfitting}")
    if trials and any(score and not score.has_interval for score in trials[0].test_scores.values()):
        messages.append(TOO_FEW_PATIENTS_MESSAGE)
    if experiment.test_note:
        messages.append(experiment.test_note)
    searched = set(experiment.candidates.variables)
    if excluded := [var.name for var in experiment.data.domain.attributes if var not in searched]:
        messages.append(format_leak_note(excluded))
    return messages


def get_info_messages(experiment: Experiment, curves: Curves) -> list[str]:
    """Return the decisions that the search made automatically. They need no action."""
    learner = experiment.wrapper.learner
    path = curves.first_trial.path
    messages = [] if curves.first_trial.hit_iteration_limit else get_fitting_notes(learner)
    messages += experiment.row_groups.notes
    if path.class_weighted:
        messages.append(
            f"{learner.name} hardly ever predicts the rare class, so the search weighted the classes equally."
        )
    if path.winning_ranker:
        messages.append(
            f"{learner.name}: the features are ordered by their {path.winning_ranker} ranking, because that "
            "order scored better in cross-validation than removing them one by one."
        )
    elif path.prefilter_size:
        messages.append(
            f"{learner.name}: fast filter rankings reduced the {path.group_count:,} candidates to "
            f"{path.prefilter_size} before the search."
        )
    return messages


def _describe_overfitting(experiment: Experiment, curves: Curves) -> str:
    """Return a warning if the search score of the selected size is far above its test score, else ""."""
    if not (curves.has_started and curves.first_trial.finished) or curves.metric in ERROR_METRICS:
        return ""
    size = curves.selection.get_nearest_size(experiment.wrapper.size)
    search_score = curves.search_score(size)
    test_score = curves.test_score(size)
    upper_bound = test_score.high if test_score.has_interval else 0
    if not search_score > max(test_score.value + OVERFITTING_GAP, upper_bound):
        return ""
    return (
        f"the search score, {search_score:.2f}, is far above the test score, {test_score.value:.2f}. "
        "Report the test score, and use repeats to see how much the subset depends on the split."
    )
