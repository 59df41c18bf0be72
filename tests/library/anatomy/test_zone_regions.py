import pytest
from Orange.data import DiscreteVariable

from orangecontrib.ischemia.anatomy.regions import WALLS
from orangecontrib.ischemia.anatomy.zone_regions import get_class_regions, split_into_layers
from orangecontrib.ischemia.study.negative_class import find_negative_index
from orangecontrib.ischemia.study.schema import ZONE_LABELS

LAD_TERRITORY = [1, 2, 7, 8, 13, 14, 17]


def get_segment_numbers(target_name, *values):
    regions = get_class_regions(DiscreteVariable(target_name, values))
    return [region and [segment.number for segment in region.segments] for region in regions]


def test_the_walls_cover_each_segment_but_the_apex_once():
    assert sorted(number for wall in WALLS.values() for number in wall) == list(range(1, 17))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("7 mid anterior", [7]),
        ("Mid Anterior", [7]),
        ("Zone 17", [17]),
        ("anterior", [1, 7, 13]),
        ("Septal wall", [2, 3, 8, 9, 14]),
        ("inferior_infarction", [4, 10, 15]),
        ("lateral", [5, 6, 11, 12, 16]),
        ("anteroseptal", LAD_TERRITORY),
        ("Antero-septal MI", LAD_TERRITORY),
        ("anterior infarction", LAD_TERRITORY),
        ("anterior STEMI", LAD_TERRITORY),
        ("inferoseptal", [3, 4, 9, 10, 15]),
        ("antero-septo-lateral", [1, 2, 5, 6, 7, 8, 11, 12, 13, 14, 16, 17]),
        ("anterior+inferior", [1, 4, 7, 10, 13, 15]),
        ("posterior infarction", [5, 11]),
        ("LAD occlusion", LAD_TERRITORY),
        ("inferior (right coronary artery)", [3, 4, 9, 10, 15]),
        ("LCx", [5, 6, 11, 12, 16]),
        ("1+2+7", [1, 2, 7]),
        ("segments 7-9, 14", [7, 8, 9, 14]),
        ("basal anterior and apex", [1, 17]),
        ("segments 1, 18", None),
        ("non-LAD", None),
        ("healthy", None),
        ("bilateral", None),
    ],
)
def test_class_name_determines_the_segments(value, expected):
    assert get_segment_numbers("y", value) == [expected]


def test_variable_attributes_do_not_change_a_region():
    """Orange's Predictions widget drops them, so they would give one class two meanings."""
    annotated = DiscreteVariable("y", ("anterior", "anterior infarction"))
    annotated.attributes["anterior"] = "anterolateral"
    assert get_class_regions(annotated) == get_class_regions(DiscreteVariable("model", annotated.values))


def test_bare_numbers_are_segments_only_in_a_zone_column():
    assert get_segment_numbers("Zone", "0", "7", "18") == [None, [7], None]
    assert get_segment_numbers("arrhythmia class", "1", "7") == [None, None]


def test_normal_takes_precedence_over_none_as_the_negative_class():
    assert find_negative_index(DiscreteVariable("y", ("none", "anterior", " Normal"))) == 2
    assert find_negative_index(DiscreteVariable("y", ZONE_LABELS)) is None


def test_overlapping_regions_get_a_layer_for_each_condition():
    values = [
        "normal",
        "anterior ischemia",
        "anterior infarction",
        "inferior infarction",
        "inferior ischemia",
    ]
    assert split_into_layers(get_class_regions(DiscreteVariable("y", values))) == [[1, 4], [2, 3]]
    assert split_into_layers(get_class_regions(DiscreteVariable("y", ZONE_LABELS))) == [list(range(17))]
    assert split_into_layers([None]) == []
