"""The methods text. Each sentence is included only if what it describes was done."""

from collections import Counter

import numpy as np

from ..io.names import format_list
from ..study.baseline import is_baseline_subtracted
from ..study.schema import PATIENT
from .class_mapping import EXCLUDED
from .cohort import Cohort
from .cross_validation import LearnerResult
from .evaluation import Evaluation
from .external import ModelClasses
from .split_plan import SplitMethod, SplitPlan

_MAX_LISTED_CLASSES = 20
_MAX_LISTED_FEATURES = 12


def format_methods(evaluation: Evaluation) -> str:
    """Return three paragraphs, separated by blank lines: the data, the learners and the statistics."""
    paragraphs = [
        _describe_data(evaluation),
        _describe_learners(evaluation),
        _describe_statistics(evaluation),
    ]
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs)


def _describe_data(evaluation: Evaluation) -> list[str]:
    plan = evaluation.plan
    table = plan.training.table
    features = table.domain.attributes
    changes = ", as changes from each patient's baseline," if is_baseline_subtracted(features) else ""
    training_steps = _describe_processing(plan.training)
    sentences = [
        *_describe_cohort("The data", plan.training),
        *training_steps,
    ]
    if _has_learners(evaluation):
        sentences.append(
            f"The {len(features):,} features{changes} were used to predict {evaluation.target.name}: "
            f"{_format_class_counts(plan.training)}."
        )
    else:
        sentences.append(f"Its classes were {_format_class_counts(plan.training)}.")
    if plan.test is not plan.training:
        sentences += _describe_cohort("The test data", plan.test)
        sentences.append(f"Its classes were {_format_class_counts(plan.test)}.")
        test_steps = _describe_processing(plan.test)
        sentences += (
            ["It was processed in the same way."]
            if test_steps and test_steps == training_steps
            else test_steps
        )
    return sentences + (_describe_class_mapping(plan.model_classes) if plan.model_classes else [])


def _has_learners(evaluation: Evaluation) -> bool:
    """Return whether anything was fitted, as opposed to only applying fitted models."""
    return not all(result.is_prefitted for result in evaluation.successful_results)


def _describe_class_mapping(model_classes: ModelClasses) -> list[str]:
    sentences = []
    renamings = [
        f"{name} as {model_class}"
        for name, model_class in model_classes.mapping.items()
        if model_class not in (name, EXCLUDED)
    ]
    if renamings:
        sentences.append(f"To match the model's classes, these were counted: {'; '.join(renamings)}.")
    if unmodelled_names := [model_classes.target.values[label] for label in model_classes.unmodelled_classes]:
        sentences.append(
            f"The model has no class for {format_list(unmodelled_names, _MAX_LISTED_CLASSES)}. Those rows "
            "counted in the diagnostic measures, but not in accuracy or balanced accuracy."
        )
    return sentences


def _format_class_counts(cohort: Cohort) -> str:
    names = cohort.table.domain.class_var.values
    counts = np.bincount(cohort.table.Y.astype(int))
    return format_list(
        [f"{names[label]} ({count:,})" for label, count in enumerate(counts) if count], _MAX_LISTED_CLASSES
    )


def _describe_cohort(subject: str, cohort: Cohort) -> list[str]:
    table = cohort.table
    name = "" if table.name in ("", "untitled") else f" (“{table.name}”)"
    verb = "was simulated, and had" if cohort.is_simulated else "had"
    start = f"{subject}{name} {verb} {len(table):,} rows"
    unit_count = cohort.count_patients()
    if cohort.unit_name == "row":
        sentences = [f"{start}. No patient was identified, so the rows were taken to be independent."]
    elif cohort.unit_name == "record":
        sentences = [
            f"{start} of {unit_count:,} records. The records had no patient IDs, so they were taken to be "
            "independent, although several may be of one person."
        ]
    elif cohort.has_substitute_ids:
        sentences = [
            f"{start} of at most {unit_count:,} patients. Some records had no patient ID, and each of those "
            "was counted as a separate patient."
        ]
    else:
        sentences = [f"{start} of {unit_count:,} patients."]

    if cohort.row_groups.is_patient_inferred:
        sentences.append(f"The column {cohort.patient_column} was inferred to identify the patients.")
    elif cohort.unit_name == "patient" and cohort.patient_column == PATIENT:
        sentences += cohort.provenance.patient_id_sources
    if duplicate_count := cohort.row_groups.duplicate_count:
        sentences.append(f"Copies of another row ({duplicate_count:,}) were grouped with their original.")
    for stage in cohort.flow:
        if stage.exclusions:
            reasons = "; ".join(f"{reason}: {count:,}" for reason, count in stage.exclusions.items())
            sentences.append(f"Of {stage.input_count:,} {stage.unit}, some were left out ({reasons}).")
    return sentences


def _describe_processing(cohort: Cohort) -> list[str]:
    """Describe how the recordings became rows: sampling rates, filters, measures and baselines."""
    provenance = cohort.provenance
    sentences = []
    if provenance.sampling_rates_hz:
        rates = format_list([f"{rate:g}" for rate in sorted(provenance.sampling_rates_hz)])
        sentences.append(f"The recordings were sampled at {rates} Hz.")
    return [*sentences, *provenance.processing_steps, *provenance.baseline_steps]


def _describe_learners(evaluation: Evaluation) -> list[str]:
    plan = evaluation.plan
    fold_count = evaluation.finished_fold_count
    sentences = _describe_splits(plan) if _has_learners(evaluation) else []
    if fold_count < len(plan.splits):
        sentences.append(f"Only {fold_count} of the {len(plan.splits)} folds were completed.")
    if plan.training.table.has_weights() and _has_learners(evaluation):
        sentences.append("The rows' weights were passed to the learners, but not used in the scores.")
    for result in evaluation.successful_results:
        sentences.append(f"“{result.name}” was {result.description}.")
        sentences += _describe_subsets(result, fold_count)
        sentences += result.fitting_notes
    return sentences


def _describe_splits(plan: SplitPlan) -> list[str]:
    match plan.method:
        case SplitMethod.TEST_DATA | SplitMethod.EXTERNAL:
            return [
                "Each learner was fitted once on the data, with its preprocessing, and scored on the test "
                "data."
            ]
        case SplitMethod.RANDOM_FOLDS:
            method = f"stratified {plan.describe()}"
        case SplitMethod.FOLD_COLUMN:
            method = f"cross-validation over the {plan.fold_count} folds in the column {plan.column}"
        case SplitMethod.LEAVE_ONE_GROUP_OUT:
            method = f"leaving out each of the {plan.fold_count} values of {plan.column} in turn"
    cohort = plan.training
    separation = ""
    if cohort.patient_column:
        is_partly_identified = cohort.has_substitute_ids and cohort.unit_name == "patient"
        unit = "identified patient" if is_partly_identified else cohort.unit_name
        separation = f", with no {unit} on both sides of a split"
    return [
        f"The learners were scored by {method}{separation}.",
        "Each learner was fitted anew in every fold, with its preprocessing.",
    ]


def _describe_subsets(result: LearnerResult, fold_count: int) -> list[str]:
    """Describe what each wrapper in the learner selected."""
    sentences = []
    for subsets in zip(*(fold.subsets for fold in result.folds[:fold_count]), strict=False):
        name_counts = Counter(name for subset in subsets for name in subset.names).most_common()
        remark_counts = Counter(subset.remark for subset in subsets if subset.remark)
        if fold_count == 1:
            names = format_list([name for name, _ in name_counts], _MAX_LISTED_FEATURES)
            sentences.append(f"The search chose {names}.")
            sentences += [f"In that search, {remark}." for remark in remark_counts]
        else:
            names = format_list([f"{name} ({count})" for name, count in name_counts], _MAX_LISTED_FEATURES)
            sentences.append(f"Over the {fold_count} folds, the search chose {names}.")
            sentences += [f"In {count} of the folds, {remark}." for remark, count in remark_counts.items()]
    return sentences


def _describe_statistics(evaluation: Evaluation) -> list[str]:
    plan = evaluation.plan
    scores = evaluation.scores
    unit = plan.test.unit_name
    sentences = []
    if evaluation.unpredicted_count:
        sentences.append(
            f"Rows for which a learner gave no prediction ({evaluation.unpredicted_count:,}) were not scored."
        )
    if evaluation.by_patient and plan.test.patient_column:
        sentences.append(
            f"A {unit}'s rows of one diagnosis counted as one case, with their most frequent prediction and "
            "their mean probability."
        )
    sentences.append(
        f"The diagnostic measures are for {evaluation.contrast.describe()}, at each learner's own decision "
        "threshold."
    )
    if plan.is_cross_validation:
        has_auc = scores[scores.measure == "auc"].value.notna().any()
        exception = ", except that the AUC compares cases only within a fold" if has_auc else ""
        sentences.append(f"The held-out predictions were pooled{exception}.")
    if evaluation.prevalence:
        sentences.append(
            f"Predictive values were also computed for a prevalence of {100 * evaluation.prevalence:g}%."
        )
    sentences += _describe_intervals(evaluation)
    releases = dict.fromkeys(
        release for result in evaluation.successful_results for release in result.software.split(", ")
    )
    if _has_learners(evaluation):
        sentences.append(f"The seed was {plan.seed}.")
    return [*sentences, f"The software was {', '.join(releases)}."]


def _describe_intervals(evaluation: Evaluation) -> list[str]:
    plan = evaluation.plan
    units = f"{plan.test.unit_name}s"
    metrics = set(evaluation.scores.dropna(subset="low").measure)
    if not metrics:
        return [f"No confidence intervals were computed, since there were too few {units}."]
    inflation = ""
    if plan.is_cross_validation:
        inflation = f", multiplied by {plan.variance_inflation:.2f} to allow for overlapping training sets"
    sentences = [
        f"The 95% confidence intervals use jackknife variances over {units}{inflation}, and are not adjusted "
        "for multiple comparisons.",
        f"Intervals of proportions{' and of the AUC' if 'auc' in metrics else ''} are Wilson's, at the "
        "effective sample size.",
    ]
    if metrics & {"lr_positive", "lr_negative"}:
        sentences.append("Intervals of likelihood ratios are Donner and Zou's.")
    if metrics & {"calibration_slope", "calibration_intercept"}:
        sentences.append("Calibration was assessed by logistic recalibration, with Student's intervals.")
    if evaluation.differences.low.notna().any():
        sentences.append(
            f"Differences between learners are paired, and have Tango's score interval with {units} as the "
            "sampling units."
        )
    return sentences
