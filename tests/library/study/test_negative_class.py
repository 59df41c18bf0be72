import pytest
from Orange.data import DiscreteVariable

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.study.negative_class import find_positive_index, resolve_healthy_value


def resolve_healthy(*values):
    return resolve_healthy_value(DiscreteVariable("wall", values))


@pytest.mark.parametrize(
    "name",
    ["no ischemia", "Non-ischaemic", "Normal ECG", "healthy_control", "NORM", "0 - normal", "no MI", "0"],
)
def test_healthy_name_is_recognised(name):
    assert resolve_healthy("anterior", name, "inferior") == name


@pytest.mark.parametrize(
    "name",
    [
        *("abnormal", "not normal", "Abnormal ECG", "unhealthy", "non-STEMI"),
        *("poor control", "no data", "10", "sinus rhythm"),
    ],
)
def test_three_classes_without_a_healthy_name_need_a_choice(name):
    with pytest.raises(InputError, match="Which value of wall is healthy"):
        resolve_healthy(name, "anterior", "inferior")


def test_error_lists_several_healthy_names():
    with pytest.raises(InputError, match=r"healthy: normal, control\?"):
        resolve_healthy("anterior", "normal", "control")


def test_negation_of_a_word_in_all_other_classes_is_healthy():
    assert resolve_healthy("CAD, one vessel", "no CAD", "CAD, two vessels") == "no CAD"


@pytest.mark.parametrize("name", ["abnormal", "Ischemia", "not normal"])
def test_disease_name_is_never_assumed_healthy(name):
    assert resolve_healthy(name, "other") == "other"


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("CAD", "no CAD"),
        ("ACS", "non-ACS"),
        ("LVH", "LVH absent"),
        ("with scar", "without scar"),
        ("notching", "no notching"),
        ("non-sinus", "sinus"),
        ("ischemia", "rest"),
        ("ischemia", "sinus rhythm"),
        ("exercise", "baseline"),
        ("occlusion", "other"),
        ("malignant", "benign"),
        ("not normal", "normal"),
        ("1", "-1"),
        ("+1", "-1.0"),
        ("1", "0"),
        ("MI+", "MI-"),
        ("+", "-"),
        ("TRUE", "FALSE"),
    ],
)
def test_positive_class_is_found_in_either_order(positive, negative):
    assert find_positive_index(DiscreteVariable("outcome", (positive, negative))) == 0
    assert find_positive_index(DiscreteVariable("outcome", (negative, positive))) == 1


@pytest.mark.parametrize(
    "values", [("A", "B"), ("1", "2"), ("LAD", "RCA"), ("STEMI", "NSTEMI"), ("no", "a", "b")]
)
def test_unclear_positive_class_is_none(values):
    assert find_positive_index(DiscreteVariable("outcome", values)) is None
