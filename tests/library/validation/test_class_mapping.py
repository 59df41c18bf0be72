import pytest
from Orange.data import DiscreteVariable

from orangecontrib.ischemia.study.schema import HEALTHY, ZONE_LABELS
from orangecontrib.ischemia.validation.class_mapping import suggest_class_mapping

WALL_CLASSES = ("normal", "anterior infarction", "inferior infarction", "multiple infarction")


@pytest.mark.parametrize(
    ("name", "model_classes", "expected"),
    [
        ("Anterior Infarction", WALL_CLASSES, "anterior infarction"),
        ("healthy control", WALL_CLASSES, "normal"),
        ("anteroseptal infarction", WALL_CLASSES, "anterior infarction"),
        ("antero-lateral MI", WALL_CLASSES, "anterior infarction"),
        ("septal infarction", WALL_CLASSES, "anterior infarction"),
        ("inferoposterolateral infarction", WALL_CLASSES, "inferior infarction"),
        ("anterior and inferior infarction", WALL_CLASSES, "multiple infarction"),
        ("RCA occlusion", WALL_CLASSES, "inferior infarction"),
        ("lateral infarction", WALL_CLASSES, "lateral infarction"),
        ("infarction", WALL_CLASSES, "infarction"),
        ("other diagnosis", WALL_CLASSES, "other diagnosis"),
        ("anterior ischemia", WALL_CLASSES, None),
        ("bundle branch block", WALL_CLASSES, None),
        ("inferolateral infarction", ("no MI", "MI"), "MI"),
        ("anterior", (HEALTHY, *ZONE_LABELS), "anterior"),
    ],
)
def test_a_class_is_matched_by_name_condition_and_wall(name, model_classes, expected):
    target = DiscreteVariable("diagnosis", (name, "unrelated 1", "unrelated 2"))
    assert suggest_class_mapping(target, DiscreteVariable("y", model_classes))[name] == expected
