import pytest
from Orange.classification import KNNLearner, LogisticRegressionLearner, MajorityLearner, RandomForestLearner
from Orange.data import Domain
from Orange.preprocess import Normalize, SklImpute

from orangecontrib.ischemia import WrapperLearner
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.study.provenance import update_provenance
from orangecontrib.ischemia.validation.document import compose_document
from orangecontrib.ischemia.validation.learner_description import describe_learner


def test_methods_mention_only_what_ran(make_cohort, run_validation):
    methods = run_validation(
        make_cohort(), [RandomForestLearner(n_estimators=3)], folds=2, random_state=7
    ).methods
    for text in ("60 patients", "2-fold", "n_estimators=3", "seed was 7", "scikit-learn 1", "within a fold"):
        assert text in methods
    for text in ("simulated", "search", "paired", "prevalence", "left out", "Hz"):
        assert text not in methods


def test_simulated_data_is_called_simulated_without_its_metas(run_validation):
    study = bundled_study()[::10]
    reduced = study.transform(Domain(study.domain.attributes[:3], study.domain.class_var))
    assert "was simulated" in run_validation(reduced, [MajorityLearner()], folds=2).methods


def test_a_wrapper_is_described_with_its_selection_in_each_fold(make_cohort, run_validation):
    wrapper = WrapperLearner(KNNLearner(), size=1)
    methods = run_validation(make_cohort(signal=4), [wrapper], folds=3).methods
    assert "Over the 3 folds, the search chose e1 (3)." in methods
    assert "on 1 feature, chosen within the training rows" in methods
    assert wrapper.n_jobs == -1


def test_a_learner_is_described_with_its_class_weights_and_preprocessing():
    preprocessors = [SklImpute(strategy="median"), Normalize(norm_type=Normalize.NormalizeBySpan)]
    learner = LogisticRegressionLearner(class_weight={0: 1, 1: 5}, preprocessors=preprocessors)
    description = describe_learner(learner, "feature")
    assert "class_weight={0: 1, 1: 5}" in description
    assert description.endswith("after median imputation, scaling (norm_type=NormalizeBySpan)")


def test_no_interval_method_is_named_if_no_interval_was_computed(make_cohort, run_validation):
    methods = run_validation(make_cohort(4, 20), [LogisticRegressionLearner(), MajorityLearner()]).methods
    assert "No confidence intervals were computed" in methods
    assert not any(name in methods for name in ("Wilson", "Tango", "Donner", "jackknife"))


@pytest.mark.parametrize(
    ("coverage", "size", "separation"),
    [
        ("all", "180 rows of 60 patients", "no patient on both sides"),
        ("some", "180 rows of at most 60 patients", "no identified patient on both sides"),
        ("none", "180 rows of 60 records", "no record on both sides"),
    ],
)
def test_records_without_ids_are_not_called_patients(coverage, size, separation, make_cohort, run_validation):
    data = make_cohort()
    update_provenance(data, patient_id_coverage=coverage)
    report = run_validation(data, folds=2)
    assert size in report.methods
    assert separation in report.methods
    assert compose_document(report).headline.startswith(size)


def test_the_provenance_of_both_tables_reaches_the_methods_and_notes(make_cohort, run_validation):
    data = make_cohort()
    update_provenance(
        data,
        sampling_rates_hz=(500,),
        processing_steps=("Beats were averaged.",),
        baseline_steps=("Baselines were subtracted.",),
        caveats=("One lead was noisy.",),
    )
    test = make_cohort(seed=1, first_id=100)
    update_provenance(test, sampling_rates_hz=(100,), caveats=("Two records were short.",))
    report = run_validation(data, test=test)
    assert "sampled at 500 Hz. Beats were averaged. Baselines were subtracted." in report.methods
    assert "sampled at 100 Hz" in report.methods
    assert report.notes == ["One lead was noisy.", "Test data: Two records were short."]
