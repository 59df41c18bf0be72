import pickle

import numpy as np
import pytest
from Orange.classification import NaiveBayesLearner
from Orange.data import Domain, Table
from Orange.evaluation import CrossValidation
from Orange.evaluation import TestOnTestData as OnTestData

from orangecontrib.ischemia import HyperplaneLearner, InputError, validate
from orangecontrib.ischemia.metrics.intervals import compute_cv_variance_inflation
from orangecontrib.ischemia.study.provenance import record_column_selection
from orangecontrib.ischemia.zones.predictions import from_results, from_table
from orangecontrib.ischemia.zones.scores import ZoneScores

HEART = Table("heart_disease")


@pytest.mark.parametrize(
    "options", [{"folds": 3}, {"folds": 2, "repeats": 2, "patient": "age"}, {"test": HEART[200:]}]
)
def test_intervals_equal_those_of_the_validation_that_made_the_results(options):
    report = validate(HEART[:200], [NaiveBayesLearner()], n_jobs=1, **options)
    stages = ZoneScores(from_results(report.results)[0]).stages()
    assert [score.name for score in stages] == ["Sensitivity", "Specificity"]
    for score in stages:
        assert score.estimate == pytest.approx(report.estimates["naive bayes"][score.name.lower()])


def test_orange_cross_validation_gets_the_allowance_for_overlapping_folds():
    results = CrossValidation(k=3, store_data=True)(HEART, [NaiveBayesLearner()])
    expected = compute_cv_variance_inflation(len(HEART))
    assert from_results(results)[0].variance_inflation == expected
    assert from_table(results.get_augmented_data(["model"]))[0].variance_inflation == expected


def test_a_case_with_missing_probabilities_is_not_scored():
    results = OnTestData(store_data=True)(HEART[:150], HEART[150:], [NaiveBayesLearner()])
    results.probabilities[0, :3] = np.nan
    scores = ZoneScores(from_results(results)[0])
    assert scores.unpredicted_count == 3
    assert scores.confusion.sum() == 150


def test_features_selected_on_the_tested_rows_are_refused():
    reduced = HEART.transform(Domain(HEART.domain.attributes[:5], HEART.domain.class_var))
    record_column_selection(reduced, "The wrapper", HEART)
    results = CrossValidation(k=3, store_data=True)(reduced, [NaiveBayesLearner()])
    with pytest.raises(InputError, match="The wrapper selected the features"):
        from_results(results)
    with pytest.raises(InputError, match="The wrapper selected the features"):
        from_table(results.get_augmented_data(["model"]))


def test_folds_that_separate_copies_of_a_row_are_refused():
    results = CrossValidation(k=3, store_data=True)(HEART[np.arange(200) % 100], [NaiveBayesLearner()])
    with pytest.raises(InputError, match="copies of one row"):
        from_results(results)


def test_predictions_for_training_rows_are_refused_also_from_a_saved_model():
    evaluate = OnTestData(store_data=True, store_models=True)
    overlapping = evaluate(HEART[:150], HEART[100:], [HyperplaneLearner()])
    independent = evaluate(HEART[:150], HEART[150:], [HyperplaneLearner()])
    saved_model = pickle.loads(pickle.dumps(overlapping.models[0, 0]))
    for model in (overlapping.models[0, 0], saved_model):
        overlapping.models[0, 0] = independent.models[0, 0] = model
        with pytest.raises(InputError, match="trained on 50 of these 203 rows"):
            from_results(overlapping)
        assert len(from_results(independent)) == 1
