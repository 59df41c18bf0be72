import numpy as np
import pytest
from Orange import modelling
from Orange.classification import LogisticRegressionLearner, NaiveBayesLearner
from Orange.data import Table
from Orange.preprocess import Discretize, Impute, Normalize, PreprocessorList
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from orangecontrib.ischemia import WrapperLearner
from orangecontrib.ischemia.model_selection.fitting import clone_with_seed, fit_learner, get_fitting_notes
from orangecontrib.ischemia.selection.adapters import TableEstimator
from orangecontrib.ischemia.selection.evaluators.forest.evaluator import RandomForestEvaluator
from orangecontrib.ischemia.selection.evaluators.refit import RefitEvaluator
from orangecontrib.ischemia.selection.evaluators.svm.evaluator import SVMEvaluator
from orangecontrib.ischemia.selection.options import Options
from orangecontrib.ischemia.selection.pipeline_decomposition import decompose_learner
from orangecontrib.ischemia.study.tasks import select_features

HEART = Table("heart_disease")  # has categorical features and missing values
TRAIN = np.arange(200)
TEST = np.arange(200, 303)


def make_learner_with_preprocessor(learner_class, preprocessor):
    learner = learner_class(preprocessors=PreprocessorList([preprocessor]))
    learner.use_default_preprocessors = True  # as Orange's widgets do
    return learner


def create_first_evaluator(learner, data=HEART, **options):
    wrapper = WrapperLearner(learner)
    return wrapper.make_problem(
        data, wrapper.get_candidates(data), Options(cv=[(TRAIN, TEST)], **options)
    ).get_evaluators()[0]


@pytest.mark.parametrize(
    ("learner", "is_decomposed"),
    [
        (modelling.SVMLearner(), True),
        (modelling.SVMLearner(kernel="poly"), True),
        (modelling.KNNLearner(), True),
        (modelling.KNNLearner(metric="cosine"), False),
        (modelling.RandomForestLearner(), True),
        (modelling.XGBLearner(n_estimators=5), True),
        (LogisticRegressionLearner(solver="newton-cholesky", tol=1e-10), True),
        (
            make_learner_with_preprocessor(
                modelling.KNNLearner, Normalize(norm_type=Normalize.NormalizeBySpan)
            ),
            True,
        ),
        (make_learner_with_preprocessor(modelling.KNNLearner, Discretize()), False),
        (modelling.TreeLearner(), False),
        (NaiveBayesLearner(), False),
    ],
)
def test_a_candidate_scores_like_the_orange_learner(learner, is_decomposed):
    evaluator = create_first_evaluator(learner, search="exhaustive", scoring="accuracy")
    assert isinstance(evaluator.learner.estimator, TableEstimator) != is_decomposed
    subsets = np.random.default_rng(0).random((3, 13)) < 0.7
    expected = []
    for subset in subsets:
        data = select_features(
            HEART,
            [var for var, is_selected in zip(HEART.domain.attributes, subset, strict=True) if is_selected],
        )
        expected.append(np.mean(clone_with_seed(learner, 0)(data[TRAIN])(data[TEST]) == data.Y[TEST]))
    assert evaluator.confirm(np.ones(13, bool), subsets).score == pytest.approx(expected)


def test_imputation_and_scaling_become_per_fold_steps():
    data = select_features(HEART, [var for var in HEART.domain.attributes if var.is_continuous])
    learner = make_learner_with_preprocessor(modelling.KNNLearner, PreprocessorList([Impute(), Normalize()]))
    evaluator = create_first_evaluator(learner, data, metric="accuracy")
    all_features = np.ones((1, 6), bool)
    assert np.isnan(data.X).any()
    assert not isinstance(evaluator.learner.estimator, TableEstimator)
    expected = np.mean(learner(data[TRAIN])(data[TEST]) == data.Y[TEST])
    assert evaluator.refit(all_features[0], all_features).score == pytest.approx([expected])


def test_widget_defaults_get_the_fast_evaluators():
    assert type(create_first_evaluator(modelling.SVMLearner(probability=True, max_iter=100))) is SVMEvaluator
    assert type(create_first_evaluator(modelling.RandomForestLearner())) is RandomForestEvaluator
    assert (
        type(create_first_evaluator(modelling.RandomForestLearner(), search="exhaustive")) is RefitEvaluator
    )


def test_row_weights_reach_the_learner():
    data = HEART.copy()
    with data.unlocked():
        data.set_weights()
        data.W[:] = np.where(data.Y == 1, 1e4, 1)
    all_features = np.ones((1, 13), bool)
    learner = LogisticRegressionLearner(solver="newton-cholesky", tol=1e-10)
    score = create_first_evaluator(learner, data).confirm(all_features[0], all_features).score
    weighted, unweighted = (
        balanced_accuracy_score(data.Y[TEST], learner(table[TRAIN])(data[TEST])) for table in (data, HEART)
    )
    assert score == pytest.approx(weighted)
    assert weighted < unweighted - 0.1


def test_seeding_copies_and_respects_a_given_seed():
    unseeded = modelling.RandomForestLearner()
    seeded = modelling.RandomForestLearner(random_state=7)
    assert [clone_with_seed(learner, 3).params["random_state"] for learner in (unseeded, seeded)] == [3, 7]
    assert unseeded.get_params("classification")["random_state"] is None


@pytest.mark.parametrize(("keep_pipeline", "step_count"), [(False, 1), (True, 0)])
def test_keep_pipeline_leaves_the_steps_in_the_estimator(keep_pipeline, step_count):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    learner = decompose_learner(pipeline, HEART.domain.attributes, None, False, keep_pipeline=keep_pipeline)
    assert len(learner.steps) == step_count
    assert learner.weight_parameter == (
        "logisticregression__sample_weight" if keep_pipeline else "sample_weight"
    )


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("max_iter", "expected"), [(100, 10_000), (99, 99)])
def test_only_the_default_max_iter_of_logistic_regression_is_raised(max_iter, expected):
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=max_iter))
    assert decompose_learner(pipeline, HEART.domain.attributes, None, False).estimator.max_iter == expected
    learner = LogisticRegressionLearner(max_iter=max_iter)
    assert fit_learner(learner, Table("iris"), 0).skl_model.max_iter == expected
    assert learner.params["max_iter"] == max_iter
    assert bool(get_fitting_notes(learner)) == (expected != max_iter)
