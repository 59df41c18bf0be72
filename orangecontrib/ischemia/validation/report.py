"""``validate``, and the report that it returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from Orange.base import Learner, Model
from Orange.data import Table

from ..errors import InputError
from ..model_selection.fitting import iterate_components
from ..parallel.progress import ProgressCallback, ignore_progress
from ..parallel.task_warnings import mask_numbers
from ..selection.wrapper import WrapperLearner
from .cross_validation import LearnerResult, fit_remaining_folds, make_empty_results
from .electrode_selection import ReportableSelection
from .evaluation import Evaluation
from .methods import format_methods
from .split_plan import make_split_plan


@dataclass(frozen=True, eq=False)
class Report(Evaluation):
    """The result of `validate`. In each data frame, ``low`` and ``high`` are NaN if patients are too few.

    Attributes
    ----------
    scores : DataFrame
        The columns are learner, measure, value, low and high.
    per_class : DataFrame
        The same for each class against the rest, with the additional column class.
    differences : DataFrame
        The columns are first, second, measure, value, low and high. The value is the first learner's score
        minus the second's.
    results : Orange.evaluation.Results
    methods : str
        What was done, for the methods section of a paper.
    notes : list of str
        What a reader should be warned of.
    electrode_selection : ElectrodeSelection or None
        The parameter of `validate`.
    """

    electrode_selection: ReportableSelection | None = None

    @property
    def methods(self) -> str:
        return "\n\n".join([format_methods(self), *self.selection_paragraphs])

    @property
    def selection_paragraphs(self) -> list[str]:
        """The methods paragraph of ``electrode_selection``, or an empty list if that is None."""
        return [] if self.electrode_selection is None else [self.electrode_selection.describe_methods()]

    @property
    def notes(self) -> list[str]:
        notes = self.plan.notes
        contrast = self.contrast
        if self.positive is None and contrast.positive_classes is not None and not contrast.is_evident:
            notes.append(
                f"The class names do not say which class is the condition, so {contrast.positive_name} was "
                "taken as positive. To swap sensitivity and specificity, choose the other class as positive."
            )
        if self.unpredicted_count:
            notes.append(
                f"Rows for which a learner gave no prediction: {self.unpredicted_count:,}. They are left out "
                "of every learner's scores."
            )
        for result in self.successful_results:
            notes += _format_learner_warnings(result)
        return notes + self.failure_messages


def _format_learner_warnings(result: LearnerResult) -> list[str]:
    """Report each warning once. Messages that differ only in their numbers count as the same warning."""
    first_messages: dict[str, str] = {}
    fold_counts: Counter[str] = Counter()
    for fold in result.folds:
        messages = {mask_numbers(message): message for message in fold.warnings}
        first_messages = messages | first_messages
        fold_counts.update(list(messages))
    return [
        f"{result.name} warned in {count} of {len(result.folds)} fits: {first_messages[key]}"
        for key, count in fold_counts.items()
    ]


def validate(
    data: Table,
    learners: Sequence[Learner | Model],
    test: Table | None = None,
    folds: int | None = None,
    repeats: int = 1,
    *,
    leave_out: str | None = None,
    patient: str | None = None,
    positive: str | None = None,
    class_mapping: Mapping[str, str] | None = None,
    by_patient: bool = False,
    prevalence: float | None = None,
    electrode_selection: ReportableSelection | None = None,
    random_state: int = 0,
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> Report:
    """Score learners on patients that they have not seen, with 95% intervals.

    Every learner, with its preprocessors and wrappers, is fitted anew in each fold.

    Parameters
    ----------
    data : Table
        Any table with a categorical target. Labels and identifiers among its features are left out.
    learners : sequence of Orange learners or fitted models
        One that fails or warns is named in ``report.notes``. A model is not refitted, and the rows that it
        was trained on are left out. With only models, all remaining rows are scored once.
    test : Table, optional
        Fit on all of ``data``, and score on this table without the patients and rows that ``data`` has too.
    folds : int, optional
        The number of stratified folds. Each patient's rows, and all copies of a row, are in one fold. By
        default the table's FOLD column is used, or else 10 folds, or fewer if some would have only one class.
    repeats : int
        How many times the folds are drawn.
    leave_out : str, optional
        A column, such as SITE, each of whose values is the test set in turn.
    patient : str, optional
        The patient column. None searches for one, and "" means that there is none.
    positive : str, optional
        The class that sensitivity and related metrics refer to. The default is every class but the healthy
        one. If no class name means healthy, it is the second of two classes, or the mean over three or more.
    class_mapping : mapping, optional
        For fitted models: the model's class for each of the data's classes whose name, or wall, does not
        settle it. "other diagnosis" is a negative class with its own specificity, and "" leaves a class out.
    by_patient : bool
        Whether each patient's rows are combined into one case by majority vote.
    prevalence : float, optional
        A prevalence between 0 and 1 at which the predictive values are also computed.
    electrode_selection : ElectrodeSelection, optional
        The result of `select_electrodes`. Its paragraph is added to ``report.methods``. The learners are
        still fitted on all the features of ``data``.
    random_state : int
        The seed of the folds, and of every learner that has none.
    n_jobs : int, optional
        The number of cores; -1 for all.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    progress : callable, optional
        Called often with the completed fraction. It may raise an exception to stop the work.

    Returns
    -------
    Report

    Raises
    ------
    InputError
        If a parameter is invalid, if every learner fails, or if the features were selected on the rows that
        would be scored.

    Examples
    --------
    >>> from Orange.classification import LogisticRegressionLearner, NaiveBayesLearner
    >>> report = validate(Table("heart_disease"), [LogisticRegressionLearner(), NaiveBayesLearner()])
    >>> list(report.scores.columns)
    ['learner', 'measure', 'value', 'low', 'high']
    """
    learners = [learners] if isinstance(learners, Learner | Model) else list(learners)
    if not learners or not all(isinstance(learner, Learner | Model) for learner in learners):
        raise InputError(
            "learners must be one or more Orange learners or models, such as "
            f"Orange.classification.SVMLearner(), not {learners!r}."
        )
    if not isinstance(electrode_selection, ReportableSelection | None):
        raise InputError(
            f"electrode_selection must be the result of select_electrodes, not {electrode_selection!r}."
        )
    patient = find_wrapper_patient_column(learners) if patient is None else patient
    plan = make_split_plan(
        data, test, folds, repeats, leave_out, patient, random_state, learners, class_mapping
    )
    # The report checks its parameters, so it is created before the fits.
    report = Report(
        plan, make_empty_results(learners, plan), positive, by_patient, prevalence, electrode_selection
    )
    results = fit_remaining_folds(
        plan, learners, report.learner_results, n_jobs, scheduler, progress or ignore_progress
    )
    return replace(report, learner_results=results)


def find_wrapper_patient_column(learners: Sequence[Learner | Model]) -> str | None:
    """Return the patient column that was set in a wrapper among ``learners``, if any."""
    wrappers = (part for part in iterate_components(list(learners)) if isinstance(part, WrapperLearner))
    return next((wrapper.patient for wrapper in wrappers if wrapper.patient), None)
