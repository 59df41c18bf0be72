"""The table of stored names: what formats 1 and 2 call each class and field, and its current name.

Paths are ``module:class``, relative to ``orangecontrib.ischemia``. Keys never change.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

PACKAGE = "orangecontrib.ischemia"


class Renamed(NamedTuple):
    path: str
    # Stored field name to current field name. None discards a field that is no longer used.
    fields: Mapping[str, str | None] = MappingProxyType({})


_ALIGNED_MODEL_FIELDS = {"trained_on": "training_record"}

RENAMED = {
    "curves.results:Trial": Renamed(
        "experiments.results:Trial",
        {"tests": "test_scores", "stalled": "hit_iteration_limit"},
    ),
    "learners.automatic:AutomaticLearner": Renamed(
        "learners.two_stage.automatic:AutomaticLearner",
    ),
    "learners.banded:Band": Renamed(
        "learners.interpretable.banded:Band",
        {"rows": "row_count", "samples": "sample_count"},
    ),
    "learners.banded:BandedLearner": Renamed(
        "learners.interpretable.banded:BandedLearner",
    ),
    "learners.banded:BandedModel": Renamed(
        "learners.interpretable.banded:BandedModel",
        _ALIGNED_MODEL_FIELDS,
    ),
    "learners.banded:ScreenedRegression": Renamed(
        "learners.interpretable.banded:ScreenedRegression",
        {
            "design": "encoder",
            "fitted": "estimator",
            "freedom": "degrees_of_freedom",
            "kept": "selected_columns",
            "n_values": None,
            "p": "p_values",
            "shares": "class_priors",
            "statistic": "statistics",
        },
    ),
    "learners.blend:Blend": Renamed(
        "learners.two_stage.ensemble:Ensemble",
        {"offsets": "intercepts", "shares": "class_priors", "unseen": "out_of_fold_probabilities"},
    ),
    "learners.blend_learner:BlendModel": Renamed(
        "learners.two_stage.ensemble_learner:EnsembleModel",
        {**_ALIGNED_MODEL_FIELDS, "blend": "ensemble", "design": "encoder"},
    ),
    "learners.design:Design": Renamed(
        "learners.design_matrix:DesignMatrixEncoder",
        {"names": "column_names", "sources": "feature_indices", "spread": "std", "values": "category_codes"},
    ),
    "learners.detection:Detection": Renamed(
        "learners.two_stage.detection:DetectionStage",
        {"sigmoid": "calibration", "unseen": "out_of_fold_scores"},
    ),
    "learners.detection:Unseen": Renamed(
        "learners.two_stage.detection:OutOfFoldScores",
    ),
    "learners.fold_stack:FoldStackLearner": Renamed(
        "learners.interpretable.fold_stack:FoldStackLearner",
    ),
    "learners.fold_stack:FoldStackModel": Renamed(
        "learners.interpretable.fold_stack:FoldStackModel",
        {**_ALIGNED_MODEL_FIELDS, "briers": "brier_scores", "names": "learner_names"},
    ),
    "learners.fuzzy_rules:FuzzyRulesLearner": Renamed(
        "learners.interpretable.fuzzy_rules:FuzzyRulesLearner",
    ),
    "learners.fuzzy_rules:FuzzyRulesModel": Renamed(
        "learners.interpretable.fuzzy_rules:FuzzyRulesModel",
        {**_ALIGNED_MODEL_FIELDS, "concluded": "consequents", "shares": "class_proportions"},
    ),
    "learners.fuzzy_terms:Term": Renamed(
        "learners.interpretable.fuzzy_terms:Term",
        {"usual": "mean_membership"},
    ),
    "learners.guideline:GuidelineLearner": Renamed(
        "learners.guideline.learner:GuidelineLearner",
    ),
    "learners.guideline:GuidelineModel": Renamed(
        "learners.guideline.learner:GuidelineModel",
        _ALIGNED_MODEL_FIELDS,
    ),
    "learners.hyperplane:HyperplaneLearner": Renamed(
        "learners.interpretable.hyperplane:HyperplaneLearner",
    ),
    "learners.hyperplane:HyperplaneModel": Renamed(
        "learners.interpretable.hyperplane:HyperplaneModel",
        {**_ALIGNED_MODEL_FIELDS, "design": "encoder", "sides": "training_distances"},
    ),
    "learners.hyperplane:Plane": Renamed(
        "learners.interpretable.hyperplane:Plane",
        {"a": "position", "first": "class_a", "second": "class_b"},
    ),
    "learners.lad:LADLearner": Renamed(
        "learners.interpretable.lad:LADLearner",
    ),
    "learners.lad:LADModel": Renamed(
        "learners.interpretable.lad:LADModel",
        {**_ALIGNED_MODEL_FIELDS, "cuts": "cutpoints", "sizes": "class_sizes", "usual_vote": "mean_votes"},
    ),
    "learners.lad:Pattern": Renamed(
        "learners.interpretable.lad:Pattern",
        {"other": "other_count", "own": "own_count"},
    ),
    "learners.lesion_subspace:LesionSubspaceLearner": Renamed(
        "learners.two_stage.lesion_subspace:LesionSubspaceLearner",
    ),
    "learners.literals:Cuts": Renamed(
        "learners.interpretable.literals:Cutpoints",
        {"discrete": "is_discrete"},
    ),
    "learners.members:Boosting": Renamed(
        "learners.two_stage.base_estimators:BoostingClassifier",
        {"model": "estimator"},
    ),
    "learners.members:LesionBearings": Renamed(
        "learners.two_stage.base_estimators:DirectionKernelClassifier",
        {"model": "estimator"},
    ),
    "learners.members:LesionClouds": Renamed(
        "learners.two_stage.base_estimators:MixtureClassifier",
        {"clouds": "mixture", "columns": "class_columns"},
    ),
    "learners.members:Linear": Renamed(
        "learners.two_stage.base_estimators:LinearClassifier",
        {"model": "estimator", "tamed": "scaler"},
    ),
    "learners.members:SupportVectors": Renamed(
        "learners.two_stage.base_estimators:SupportVectorClassifier",
        {"model": "estimator", "n_classes": "class_count", "tamed": "scaler"},
    ),
    "learners.members:Tamed": Renamed(
        "learners.two_stage.base_estimators:ArcsinhScaler",
        {"centre": "median", "spread": "std", "width": "mean_deviation"},
    ),
    "learners.members:Trees": Renamed(
        "learners.two_stage.base_estimators:RandomizedTreesClassifier",
        {"model": "estimator"},
    ),
    "learners.two_stage:TwoStageLearner": Renamed(
        "learners.two_stage.learner:TwoStageLearner",
    ),
    "learners.two_stage:TwoStageModel": Renamed(
        "learners.two_stage.learner:TwoStageModel",
        {**_ALIGNED_MODEL_FIELDS, "detection": "detection_stage", "zones": "zone_indices"},
    ),
    "lesions.mixture:Clouds": Renamed(
        "preprocessing.lesion_mixture:StudentMixture",
        {"classes": "component_classes", "forms": "quadratic_forms", "offsets": "log_coefficients"},
    ),
    "lesions.subspace:Subspace": Renamed(
        "preprocessing.lesion_subspace:WhitenedSubspace",
    ),
    "selection.gapless:_Renumbered": Renamed(
        "model_selection.label_encoding:LabelEncodedModel",
        {"present": "class_indices"},
    ),
    "selection.options:Options": Renamed(
        "selection.options:Options",
    ),
    "selection.path:Score": Renamed(
        "selection.search.path:SearchScore",
    ),
    "selection.path:SearchPath": Renamed(
        "selection.search.path:SearchPath",
        {
            "n_units": "group_count",
            "kept": "required_groups",
            "parsimonious": "one_standard_error_rule",
            "moves": "moved_groups",
            "swapped": "swap_subsets",
            "to_refine": "pending_swap_sizes",
            "rounds": "round_count",
            "failed": "failed_sizes",
            "least": "min_size",
            "most": "max_size",
            "pool": "prefilter_size",
            "reweighed": "class_weighted",
            "doubting": "uses_soft_labels",
            "to_choose": "remaining_selection_rounds",
            "chosen": "final_size",
            "rival": "winning_ranker",
        },
    ),
    "selection.problem:Units": Renamed(
        "selection.feature_groups:FeatureGroups",
        {"of_feature": "group_indices", "kept": "required_groups"},
    ),
    "selection.selector:BackwardElimination": Renamed(
        "selection.selector:BackwardElimination",
        {"units_": "feature_groups_"},
    ),
    "selection.wrapper:Candidates": Renamed(
        "selection.wrapper:Candidates",
        {"units": "groups", "electrodes": "is_study"},
    ),
    "selection.wrapper:Selection": Renamed(
        "selection.wrapper:Selection",
    ),
    "selection.wrapper:WrapperLearner": Renamed(
        "selection.wrapper:WrapperLearner",
    ),
    "selection.wrapper:WrapperModel": Renamed(
        "selection.wrapper:WrapperModel",
        _ALIGNED_MODEL_FIELDS,
    ),
    "study.agreement:Agreement": Renamed(
        "preprocessing.imputation:FactorImputer",
        {"factors": "factor_model", "floor": "variance_intercept", "growth": "variance_slope"},
    ),
    "study.alignment:TrainingRecord": Renamed(
        "preprocessing.training_record:TrainingRecord",
        {
            "agreement": "imputer",
            "changes": "baseline_subtracted",
            "electrodes": "imputer_columns",
            "missing": "missing_fractions",
            "scale": "scale_statistics",
        },
    ),
    "study.factors:Factors": Renamed(
        "preprocessing.factor_analysis:FactorModel",
    ),
    "study.scale:Scale": Renamed(
        "preprocessing.scale_check:ScaleStatistics",
        {
            "freedom": "effective_rank",
            "huge": "upper_limits",
            "n_rows": "row_count",
            "names": "feature_indices",
            "tiny_share": "tiny_fractions",
            "usual": "typical_magnitudes",
            "zero_share": "zero_fractions",
        },
    ),
    "validation.class_gaps:RenumberedModel": Renamed(
        "model_selection.label_encoding:LabelEncodedModel",
        {"present": "class_indices"},
    ),
}

# Module paths that the manual names, with the module that each one resolves to.
MODULE_ALIASES = {"simulation.electrodes": "anatomy.electrodes"}
