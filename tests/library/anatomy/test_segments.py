import pytest

from orangecontrib.ischemia.anatomy.segments import SEGMENTS, get_segment, parse_segment


def test_orientation_is_the_standard_bullseye():
    angles = {segment.name: segment.angle for segment in SEGMENTS}
    walls = ("anterior", "septal", "inferior", "lateral")
    assert [angles[f"apical {wall}"] for wall in walls] == [90, 180, 270, 0]
    assert angles["basal anteroseptal"] == 150
    assert [get_segment(n).label for n in (1, 11, 17)] == [
        "1 basal anterior",
        "11 mid inferolateral",
        "17 apex",
    ]


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        (1, {2, 6, 7}),
        (7, {1, 8, 12, 13}),
        (8, {2, 7, 9, 13, 14}),
        (14, {8, 9, 13, 15, 17}),
        (17, {13, 14, 15, 16}),
    ],
)
def test_adjacent_segments_share_an_edge(number, expected):
    assert {s.number for s in SEGMENTS if s.is_adjacent_to(get_segment(number))} == expected


def test_apical_segments_have_their_standard_arteries():
    assert [get_segment(n).artery for n in (17, 15, 16)] == ["LAD", "RCA", "LCX"]


@pytest.mark.parametrize("text", ["7", "7.0", "Zone 7", " Mid-Anterior ", "7 mid anterior"])
def test_parse_segment_accepts_numbers_and_names(text):
    assert parse_segment(text) == get_segment(7)


@pytest.mark.parametrize("text", ["0", "18", "-7", "anterior", ""])
def test_parse_segment_returns_none_for_other_text(text):
    assert parse_segment(text) is None
