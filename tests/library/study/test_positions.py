import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES, LIMB_SITES, Site
from orangecontrib.ischemia.anatomy.torso import Anatomy
from orangecontrib.ischemia.study.positions import (
    make_layout_table,
    match_sites,
    read_positions,
    read_positions_with_notes,
)
from orangecontrib.ischemia.study.writing import write_table

EXPECTED = {"Node 471": (9, 0), "LL": (55.5, -29), "502": (-160, 7.5)}


def read_text(tmp_path, text):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    return read_positions(tmp_path / "p.csv")


@pytest.mark.parametrize(
    "text",
    [
        "name,angle,height\nNode 471,9,0\nLL,55.5,-29\n502,-160,7.5\n",
        "Electrode;Angle (°);Height (cm)\r\nNode 471;9;0\r\n;;\r\nll;55,5;-29\r\n502;200;7,5\r\n",
        "\ufeffVest\n\nHEIGHT\tnote\tNAME\tangle_deg\n0\ta\tNode 471\t9\n-29\t\tLL\t55.5\n7.5\t\t502\t-160",
        "name,angle,height\n,-,-\nNode 471,9°,0 cm\nLL,55.5°,\u221229 cm\n502,-160°,7.5 cm\n",
    ],
)
def test_delimiters_units_and_letter_case_give_the_same_layout(tmp_path, text):
    assert read_text(tmp_path, text) == EXPECTED


def test_a_workbook_gives_the_same_layout(tmp_path):
    rows = [["Node 471", 9, 0], ["LL", 55.5, -29], [502, 200, 7.5]]
    pd.DataFrame(rows, columns=["name", "angle", "height"]).to_excel(tmp_path / "p.xlsx", index=False)
    assert read_positions(tmp_path / "p.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,left,up\nA,1,2", "no angle column"),
        ("name,x,y\nA,1,2", "no z column"),
        ("name,row,column\nA,1,2\nB,1,", "Row 3, column column: the number is missing"),
        ("name,angle,height (mm)\nA,1,2", "no height column"),
        ("name,angle,height\nA,1,2 mm", "must be in cm"),
        ("name,angle,height\nA,1,2\nB,1,120", "Row 3: 'B' needs a height"),
        ("name,angle,height\nA,1,2\nB,,1", "Row 3: 'B' needs an angle"),
        ("name,angle,height\nA,1,2\nB,left,1", "Row 3, column angle"),
        ("name,angle,height\nA,1,2\na,3,4", "already in row 2"),
        ("name,angle,height\nA,1,2\n,3,4", "no name"),
        ("name,angle,height\nA,1,2\nZone,3,4", "rename"),
        ("name,angle,height\nA,0.1,2\nB,1.5,4\nC,3.1,4\nD,-2,4", "radians"),
        ("name,angle,height\nA,0,0\nB,90,0.1\nC,30,-0.2\nD,20,0.05", "metres"),
        (
            "name,angle,height\n" + "".join(f"E{index},{index % 90},0\n" for index in range(1001)),
            "up to 1,000",
        ),
    ],
    ids=lambda value: value[-20:],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)


@given(
    name=st.sampled_from(["=1+1", "a,b", "Node 7", "Ä"]),
    angle=st.integers(-1799, 1799),
    height=st.floats(-30, 17),
)
def test_a_written_layout_reads_back(tmp_path_factory, name, angle, height):
    path = tmp_path_factory.mktemp("layout") / "p.csv"
    sites = {name: Site(angle / 10, height)}
    write_table(make_layout_table([name, "aVF"], sites), path)
    assert read_positions(path) == LIMB_SITES | sites


def write_and_read(tmp_path, names, **columns):
    pd.DataFrame({"name": names, **columns}).to_csv(tmp_path / "p.csv", index=False)
    return read_positions_with_notes(tmp_path / "p.csv")


@pytest.mark.parametrize("front_only", [False, True])
def test_points_on_the_simulators_torso_are_recovered_in_any_axes_and_unit(tmp_path, front_only):
    sites = {name: site for name, site in HUNDRED_SITES.items() if abs(site.angle) <= 90 or not front_only}
    true_sites = np.array(list(sites.values()))
    x, y, z = Anatomy().locate_sites(true_sites).T
    for columns in ({"x": x, "y": y, "z": z}, {"X (m)": z / 1e3 + 1, "Y (m)": -x / 1e3, "Z (m)": -y / 1e3}):
        layout, notes = write_and_read(tmp_path, list(sites), **columns)
        assert (
            not notes and (np.abs(np.array(list(layout.values())) - true_sites).mean(axis=0) < (5, 1)).all()
        )
    layout, notes = write_and_read(tmp_path, range(len(x)), x=x, y=y, z=z)
    assert "patient's left" in notes[0]
    assert np.abs(np.array(list(layout.values()))[:, 0] - true_sites[:, 0]).mean() < 5
    if not front_only:
        with pytest.raises(InputError, match="round a chest"):
            write_and_read(tmp_path, range(len(x)), x=x, y=z, z=y)


def test_rows_and_columns_are_spread_evenly(tmp_path):
    grid = {"row": [1, 2, 1, 1], "col": [1, 1, 2, 3]}
    assert list(write_and_read(tmp_path, list("abcd"), **grid)[0].values()) == [
        (-60, 2.5),
        (-60, -2.5),
        (0, 2.5),
        (60, 2.5),
    ]
    sites, _ = write_and_read(tmp_path, list("abcd"), **grid, side=["front", "front", "Front", "back"])
    assert [abs(site.angle) for site in sites.values()] == [45, 45, 45, 180]


def test_channels_match_however_they_are_numbered():
    sites = {"7": Site(1, 1), "A01": Site(2, 2)}
    assert match_sites(["Lead 7", "a1", "V7"], sites) == {"Lead 7": (1, 1), "a1": (2, 2)}
