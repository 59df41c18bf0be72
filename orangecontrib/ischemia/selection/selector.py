"""The search as a scikit-learn feature selector."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.base import Learner
from Orange.data import ContinuousVariable, DiscreteVariable, Variable
from Orange.modelling import Fitter
from Orange.regression.base_regression import LearnerRegression, SklLearnerRegression
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_regressor
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_random_state, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, get_routing_for_object
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from ..errors import InputError
from ..migrations.fields import migrate_fields
from ..model_selection.fitting import clone_with_seed
from ..parallel.executor import Workers
from ..parallel.progress import show_progress_bar
from ..study.duplicates import merge_duplicate_rows
from .dataframes import ColumnCategories, encode_categories, make_feature_groups
from .feature_groups import FeatureGroups
from .one_hot import check_encoded_size
from .options import NUMERIC_METRICS, Options
from .pipeline_decomposition import decompose_learner
from .search.data import SearchData
from .search.loop import estimate_progress, iterate_search
from .search.path import SearchPath
from .search.problem import SearchProblem


class BackwardElimination(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Wrapper feature selection for any classifier or regressor. It searches on all the rows it is given.

    Parameters
    ----------
    estimator : scikit-learn estimator or Orange learner
        If it has no seed, it gets ``random_state``. A ColumnTransformer in it loses the columns that a
        candidate lacks. Without one, a DataFrame's text columns are one-hot encoded.
    search : {"screened", "exhaustive"}, default="screened"
        "exhaustive" refits every candidate of every round, and chooses the size with the best score.
        "screened" drops several features at once while many remain, refits only the most promising
        candidates, and chooses the smallest size that is about as good as the best.
    scoring : "smooth", or any scikit-learn scoring, default="smooth"
        The score that ranks the candidates. "smooth" is a surrogate loss: the Brier score, an SVM's squared
        hinge loss, or the squared error. None is the estimator's own ``score`` method.
    cv : int, splitter or list of splits, optional
        By default, the screened search uses four folds, and the exhaustive one a new 3:1 split in each round.
        Copies of a row are always kept on one side of a split.
    n_jobs : int, default=-1
        The number of cores. The result does not depend on it.
    random_state : int, RandomState or None, default=0
    feature_groups : list of lists of column indices or names, optional
        Columns that are kept or dropped together. A group counts as one in every size.
    keep : list of column indices or names, optional
        Columns that are in every subset, with their groups. They count in every size.
    metric : str, optional
        With "smooth", the metric that is reported and helps to choose the size: "balanced_accuracy" (the
        default), "accuracy", "roc_auc" or "f1_macro"; for a regressor, "r2" (the default), "mae" or "rmse".
        Every classification metric but accuracy gives the classes equal weights in the surrogate loss.
    direction : {"backward", "forward"}, default="backward"
    size : int, optional
        The number of features or groups to select. The search ends there.
    min_size, max_size : int, optional
        Limits of the chosen size.
    cost : list of numbers, or dict by column index or name, optional
        A feature with a higher cost has to lower the loss more to be kept. The default cost is 1, and a group
        has the highest cost of its columns.
    pure : bool, default=False
        Whether to run only the elimination. Otherwise a prefilter first reduces a wide table, and with few
        rows, nested cross-validation chooses the size.
    swaps : bool, optional
        Whether a local search refines the 12 smallest subsets, by exchanging members for excluded features.
        By default it does not.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    verbose : bool, default=False
        Whether to show a progress bar with the remaining time.

    Attributes
    ----------
    elimination_order_ : array of int
        All column indices, in the order in which they were dropped.
    size_ : int
        The size of the selected subset.
    method_ : str
        The method that ordered the features, which is "elimination".
    search_scores_ : dict
        The search score of each size that was scored. It is optimistic, since its rows selected the subsets.
    path_ : SearchPath
        The state of the search. It is also set after an interrupted ``fit``, for ``resume``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> BackwardElimination(LinearRegression(), size=2).fit(X, y).get_feature_names_out()
    array(['bmi', 's5'], dtype=object)
    """

    __metadata_request__fit = {"callback": UNUSED}

    def __init__(
        self,
        estimator: Any,
        search: str = "screened",
        scoring: Any = "smooth",
        cv: Any = None,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
        feature_groups: Sequence[Sequence[int | str]] | None = None,
        keep: Sequence[int | str] | None = None,
        *,
        metric: str | None = None,
        direction: str = "backward",
        size: int | None = None,
        min_size: int | None = None,
        max_size: int | None = None,
        cost: Sequence[float] | Mapping[int | str, float] | None = None,
        pure: bool = False,
        swaps: bool | None = None,
        scheduler: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.search = search
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.feature_groups = feature_groups
        self.keep = keep
        self.metric = metric
        self.direction = direction
        self.size = size
        self.min_size = min_size
        self.max_size = max_size
        self.cost = cost
        self.pure = pure
        self.swaps = swaps
        self.scheduler = scheduler
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        callback: Callable[[SearchPath], object] | None = None,
        sample_weight: Any = None,
        **parameters: Any,
    ) -> Self:
        """Run the search.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns)
        y : array of shape (rows,)
        groups : array of shape (rows,), optional
            Rows with equal values, such as a patient's, stay together in every split.
        callback : callable, optional
            It is called with the ``SearchPath`` after each round.
        sample_weight : array of shape (rows,), optional
            It applies to every score, and to the fits of an estimator that takes weights.
        **parameters
            Passed to the estimator's ``fit``; for a Pipeline, as ``step__parameter``. A parameter with one
            value per row is reduced to the rows of each fit.
        """
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        self.seed_ = seed
        return self._run_search(self._make_problem(X, y, groups, sample_weight, parameters), callback, None)

    def resume(
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, **parameters: Any
    ) -> Self:
        """Finish an interrupted ``fit`` of the same data, with the result of an uninterrupted one."""
        check_is_fitted(self, "path_")
        return self._run_search(self._make_problem(X, y, groups, sample_weight, parameters), None, self.path_)

    def subset(self, size: int) -> np.ndarray:
        """Return the column indices of the best subset of ``size`` features or groups that was found."""
        check_is_fitted(self, "path_")
        return self.feature_groups_.get_feature_indices(self.path_.get_subset(size))

    def _run_search(self, problem: SearchProblem, callback: Any, start_path: SearchPath | None) -> Self:
        self.feature_groups_ = problem.data.groups
        with (
            Workers(self.n_jobs, self.scheduler, short_tasks=problem.has_short_tasks) as workers,
            show_progress_bar(self.verbose) as update_progress,
        ):
            for path in iterate_search(problem, workers, start_path):
                self.path_ = path
                update_progress(estimate_progress(path))
                if callback:
                    callback(path)
        self.size_ = self.path_.chosen_size
        self.method_ = self.path_.winning_ranker or "elimination"
        self.search_scores_ = {size: score.value for size, score in sorted(self.path_.scores.items())}
        group_positions = np.argsort(self.path_.order)
        self.elimination_order_ = np.argsort(
            group_positions[self.feature_groups_.group_indices], kind="stable"
        )
        return self

    def _make_problem(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, fit_parameters: dict[str, Any]
    ) -> SearchProblem:
        X, categories = encode_categories(X) if isinstance(X, pd.DataFrame) else (X, None)
        X, y = validate_data(
            self, X, y, dtype=float, accept_sparse="csr", ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        if not get_tags(self).input_tags.allow_nan:
            check_array(X, accept_sparse=True, input_name="X", estimator=self.estimator)
        groups = _check_row_values("groups", groups, len(y))
        sample_weight = _check_row_values("sample_weight", sample_weight, len(y), float)

        names = list(categories or range(X.shape[1]))
        feature_groups = make_feature_groups(names, self.feature_groups, self.keep, self.cost)
        options = self._make_options(feature_groups)
        features = _make_variables(categories or dict.fromkeys(names))
        check_encoded_size(len(y), features, options.screened and not options.forward)
        target, y = self._encode_target(y)
        is_regression = isinstance(target, ContinuousVariable)
        X = X.toarray() if sp.issparse(X) else X
        data = SearchData.from_arrays(
            X,
            y,
            features,
            feature_groups,
            is_regression=is_regression,
            row_groups=merge_duplicate_rows(X, groups),
            sample_weight=sample_weight,
            fit_parameters=fit_parameters,
        )
        estimator = clone_with_seed(self.estimator, options.random_state, is_regression)
        learner = decompose_learner(
            estimator,
            features,
            target,
            options.uses_sklearn_scorer,
            categories,
            keep_pipeline=bool(fit_parameters),
        )
        return SearchProblem.create(data, learner, options, patients=groups)

    def _make_options(self, feature_groups: FeatureGroups) -> Options:
        values = {field.name: getattr(self, field.name) for field in fields(Options)}
        values["random_state"] = self.seed_
        if self.size is not None:
            feature_groups.check_size(self.size)
            values["min_size"] = values["max_size"] = self.size
        if self.scoring is None and not isinstance(self.estimator, Learner):
            values["scoring"] = _call_score_method
        return Options(**values)

    def _encode_target(self, y: np.ndarray) -> tuple[Variable | None, np.ndarray]:
        """Return the target's variable, which a scikit-learn classifier does not need, and its values."""
        estimator = self.estimator
        if isinstance(estimator, Fitter):  # It can do both classification and regression.
            is_regression = self.metric in NUMERIC_METRICS or type_of_target(y) == "continuous"
        elif isinstance(estimator, Learner):
            is_regression = isinstance(estimator, LearnerRegression | SklLearnerRegression)
        else:
            is_regression = is_regressor(estimator)
        if is_regression:
            return ContinuousVariable("target"), y.astype(float)
        check_classification_targets(y)
        if not isinstance(estimator, Learner):
            return None, y
        labels, y = np.unique(y, return_inverse=True)
        return DiscreteVariable("class", [str(label) for label in labels]), y

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "size_")
        return np.isin(np.arange(self.n_features_in_), self.subset(self.size_))

    def get_metadata_routing(self) -> MetadataRouter:
        """Request the metadata of ``set_fit_request``, and also the metadata that the estimator requests."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if isinstance(self.estimator, Learner):
            return router
        # It is enough to request sample_weight on the selector: the estimator need not declare it too.
        estimator_routing = get_routing_for_object(self.estimator)
        if router.consumes("fit", ["sample_weight"]) and not estimator_routing.consumes(
            "fit", ["sample_weight"]
        ):
            return router
        return router.add(
            estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        # An Orange Fitter's get_params has another meaning, which also breaks scikit-learn's clone.
        return super().get_params(deep and not isinstance(self.estimator, Learner))

    def __sklearn_clone__(self) -> Self:
        if not isinstance(self.estimator, Learner):
            return super().__sklearn_clone__()
        without_estimator = copy.copy(self)
        without_estimator.estimator = None
        return clone(without_estimator).set_params(estimator=copy.copy(self.estimator))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        # A Pipeline's tags do not say whether it imputes, and an Orange learner has none.
        has_tags = isinstance(self.estimator, BaseEstimator) and not isinstance(self.estimator, Pipeline)
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan if has_tags else True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate_fields(BackwardElimination, state))


def _check_row_values(
    parameter: str, values: Any, row_count: int, dtype: type | None = None
) -> np.ndarray | None:
    if values is None:
        return None
    array = np.asarray(values, dtype)
    if array.shape != (row_count,):
        raise InputError(
            f"{parameter} must have the shape ({row_count},), one value per row, not {array.shape}."
        )
    return array


def _make_variables(categories: ColumnCategories) -> list[Variable]:
    return [
        ContinuousVariable(f"x{index}")
        if values is None
        else DiscreteVariable(f"x{index}", map(str, range(len(values.categories))))
        for index, values in enumerate(categories.values())
    ]


def _call_score_method(estimator: Any, X: Any, y: np.ndarray, **parameters: Any) -> float:
    """The scorer for ``scoring=None``."""
    return estimator.score(X, y, **parameters)
