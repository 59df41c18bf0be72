import csv
import io
import json
import re
from collections import Counter

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table

from orangecontrib.ischemia import InputError, ischemia_task, read_study, read_table, zone_task
from orangecontrib.ischemia.anatomy.segments import get_segment
from orangecontrib.ischemia.cli import main
from orangecontrib.ischemia.io import limits
from orangecontrib.ischemia.study.patients import find_patient_variable

ELECTRODES = ["Node 471", "Node 12", "V1"]
X = (np.random.default_rng(0).normal(size=(24, 3)) * (2000, 1, 30)).round(2)
ZONES = np.array([0, 7, 0, 10] * 6)
HEADER = [*ELECTRODES, "ISCHEMIA", "ZONE"]


def make_rows(
    format_number=str,
    format_ischemia=lambda is_ischemic: str(int(is_ischemic)),
    format_zone=lambda zone: str(zone or ""),
):
    return [
        [*map(format_number, values.tolist()), format_ischemia(zone > 0), format_zone(zone)]
        for values, zone in zip(X, ZONES, strict=True)
    ]


def format_csv(rows=None, header=HEADER, delimiter=",", lineterminator="\n"):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter, lineterminator=lineterminator)
    writer.writerows([header, *(make_rows() if rows is None else rows)])
    return stream.getvalue()


def format_csv_with_cell(row_index, column_index, cell):
    rows = make_rows()
    rows[row_index][column_index] = cell
    return format_csv(rows)


def format_csv_with_row_numbers(first_number, header):
    rows = make_rows(format_zone=lambda zone: str(zone or "NA"))
    return format_csv([[number, *row] for number, row in enumerate(rows, first_number)], header)


def format_decimal_comma(value):
    return str(value).replace(".", ",")


@pytest.fixture
def write_file(tmp_path):
    def write(content):
        path = tmp_path / "study.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def assert_equals_clean_study(study):
    assert [variable.name for variable in study.domain.attributes] == ELECTRODES
    np.testing.assert_array_equal(study.X, X)
    np.testing.assert_array_equal(study.Y, ZONES)
    np.testing.assert_array_equal(ischemia_task(study).Y, ZONES > 0)
    np.testing.assert_array_equal(zone_task(study).Y + 1, ZONES[ZONES > 0])


VARIANTS = {
    "clean": format_csv(),
    "semicolons and decimal commas": format_csv(make_rows(format_decimal_comma), delimiter=";"),
    "quoted decimal commas": format_csv(make_rows(format_decimal_comma)),
    "tabs and decimal commas": format_csv(make_rows(format_decimal_comma), delimiter="\t"),
    "thousands commas": format_csv(make_rows("{:,.2f}".format)),
    "thousands points": format_csv(
        make_rows(lambda value: f"{value:_.2f}".replace(".", ",").replace("_", ".")), delimiter=";"
    ),
    "spaces": format_csv(make_rows(format_zone=str), delimiter=" "),
    "padded": format_csv().replace(",", " , "),
    "exponents": format_csv(make_rows("{:.18e}".format, "{:.18e}".format, "{:.18e}".format)),
    "units in cells": format_csv(make_rows("{} µV".format)),
    "byte-order mark and CRLF": format_csv(lineterminator="\r\n").encode("utf-8-sig"),
    "CR": format_csv(lineterminator="\r"),
    "UTF-16": format_csv(delimiter="\t").encode("utf-16"),
    "Windows code page": ("Étude µV\n" + format_csv()).encode("cp1252"),
    "title": "Ischemia study, 2024\n\n" + format_csv(),
    "title with a comma above semicolons": "Ischemia study, 2024\n\n" + format_csv(delimiter=";"),
    "padded title": "Ischemia,,,,\nExported,2024,,,\n,,,,\n" + format_csv(),
    "groups above the header": "Front,Front,Back,Labels,Labels\n" + format_csv(),
    "Excel's sep": "sep=;\n" + format_csv(delimiter=";"),
    "empty rows": format_csv().replace("\n", "\n\n,,,,\n"),
    "margins": "".join(f",{line},,\n" for line in format_csv().splitlines()),
    "no trailing commas": format_csv().replace(",\n", "\n"),
    "no trailing tabs": format_csv(delimiter="\t").replace("\t\n", "\n"),
    "units row": format_csv([["µV", "mV", "(uV)", "0/1", "-"], *make_rows()]),
    "dashes for units": format_csv([["-", "-", "-", "", ""], *make_rows()]),
    "totals and a source": format_csv([*make_rows(), ["Total", "1", "2", "12", ""], ["Source: our lab"]]),
    "two files joined": format_csv(make_rows()[:9]) + format_csv(make_rows()[9:]),
    "R's write.csv": format_csv_with_row_numbers(1, ["", *HEADER]),
    "R's write.table": format_csv_with_row_numbers(1, HEADER),
    "pandas, twice": format_csv_with_row_numbers(0, ["Unnamed: 0", *HEADER]),
    "a counter": format_csv_with_row_numbers(1, ["Measurement", *HEADER]),
    "header spellings": format_csv(header=[" Node  471", "Node 12 ", "V1", " ischaemia", "Zone (1-17)"]),
    "labels first": format_csv(
        [[row[4], row[3], *row[:3]] for row in make_rows()], ["ZONE", "ISCHEMIA", *ELECTRODES]
    ),
    "zone alone": format_csv([row[:3] + row[4:] for row in make_rows()], [*ELECTRODES, "ZONE"]),
    "a copy of the label": format_csv([[*row, row[3]] for row in make_rows()], [*HEADER, "y"]),
    "age and a serial date": format_csv(
        [[*row, 40 + index % 7, 45000 + index % 3] for index, row in enumerate(make_rows())],
        [*HEADER, "Age", "Date"],
    ),
    "yes and no": format_csv(make_rows(format_ischemia=lambda is_ischemic: "Yes" if is_ischemic else "no")),
    "TRUE and FALSE": format_csv(make_rows(format_ischemia=lambda is_ischemic: str(is_ischemic).upper())),
    "7.0 and 0": format_csv(make_rows(format_zone="{:.1f}".format)),
    "Zone 7": format_csv(make_rows(format_zone=lambda zone: f"Zone {zone:02}" if zone else "")),
    "mid anterior": format_csv(
        make_rows(format_zone=lambda zone: get_segment(zone).name.title() if zone else "none")
    ),
    "7 (mid-anterior)": format_csv(
        make_rows(
            format_zone=lambda zone: f"{zone} ({get_segment(zone).name.replace(' ', '-')})" if zone else "-"
        )
    ),
}


@pytest.mark.filterwarnings("ignore:Left out as")
@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variant_equals_the_clean_study(write_file, variant):
    assert_equals_clean_study(read_study(write_file(VARIANTS[variant])))


@pytest.mark.parametrize("variant", ["clean", "semicolons and decimal commas", "R's write.csv", "yes and no"])
def test_types_and_roles_from_the_file_widget_are_corrected(write_file, variant):
    assert_equals_clean_study(read_study(Table.from_file(str(write_file(VARIANTS[variant])))))


def test_title_read_as_header_by_the_file_widget_is_reported(write_file):
    with pytest.raises(InputError, match="title"):
        read_study(Table.from_file(str(write_file("My study,,,,\n" + format_csv()))))


@pytest.mark.parametrize("through_orange", [False, True])
def test_spreadsheet_error_is_one_missing_value(write_file, through_orange):
    path = write_file(format_csv_with_cell(4, 1, "#N/A"))
    with pytest.warns(match=f"1 value is missing, in row {5 if through_orange else 6}, column Node 12"):
        study = read_study(Table.from_file(str(path)) if through_orange else path)
    np.testing.assert_array_equal(study.get_column("Node 12"), np.where(np.arange(24) == 4, np.nan, X[:, 1]))


def test_workbook_with_a_cover_sheet_and_margins(tmp_path):
    path = tmp_path / "study.xlsx"
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Beats")
    sheet["C3"] = "Ischemia study"
    for row in [HEADER, *make_rows(float, bool, lambda zone: int(zone) or None)]:
        sheet.append([None, None, *row])
    workbook.save(path)
    with pytest.warns(match="only Beats was read"):
        assert_equals_clean_study(read_study(path))

    sheet["G6"] = 18
    workbook.save(path)
    with pytest.raises(InputError, match="Row 6, column ZONE"):
        read_study(path, sheet="Beats")

    sheet["XFD1000000"] = "stray"
    workbook.save(path)
    with pytest.raises(InputError, match="XFD1000000"):
        read_study(path)


INVALID_FILES = {
    "Row 3, column ZONE: '18' is not a zone": format_csv_with_cell(1, 4, "18"),
    "Row 5, column ZONE: '7.5' is not a zone": "Title\n\n" + format_csv_with_cell(1, 4, "7.5"),
    "Row 2, column ZONE: zone 3 is on a row that ISCHEMIA calls healthy": format_csv_with_cell(0, 4, "3"),
    "Row 4, column ISCHEMIA: '2'": format_csv_with_cell(2, 3, "2"),
    "Row 4, column V1: the value is infinite": format_csv_with_cell(2, 2, "-Inf"),
    "Row 4, column V1: '1_2' is not a number": format_csv_with_cell(2, 2, "1_2"),
    "Row 4, column V1: '3 mV' and .* not in the same unit": format_csv_with_cell(2, 2, "3 mV"),
    "Columns 1 and 3 are both named V1": format_csv(header=["V1", "V2", "V1", "ISCHEMIA", "ZONE"]),
    "v1 and V1 share a name": format_csv(header=["v1", "V2", "V1", "ISCHEMIA", "ZONE"]),
    "Row 3 has 6 cells": format_csv_with_cell(1, 0, "1;5").replace(";", ","),
    "Row 3 ends after 3 cells, before column V2": "ZONE,V0,V1,V2\n7,1.5,2,3\n7,1.5,3\n",
    "Row 3 has a quotation mark": format_csv_with_cell(1, 4, "@7").replace("@", '"'),
    "Row 2, column V1: '1.234' may be a decimal or a thousand": "V1;ZONE\n1.234;7\n987;0\n",
    "Add a header": format_csv().partition("\n")[2],
    "Transpose": "name,a,b,c\nV1,0.1,0.2,0.3\nISCHEMIA,0,1,1\nZONE,0,7,7\n",
    "no electrode columns": "ID,ISCHEMIA,ZONE\n1,0,\n2,1,7\n",
    "header but no rows": format_csv([]),
    "is empty": "\n \n",
    "not plain text": b"PK\x03\x04\0\0\xff",
}


@pytest.mark.parametrize("message", INVALID_FILES)
def test_error_names_the_cause(write_file, message):
    with pytest.raises(InputError, match=message):
        read_study(write_file(INVALID_FILES[message]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (format_csv(make_rows()[::2]), "One class only: every row is healthy"),
        (
            format_csv(make_rows()[:4]),
            "Too few rows to split into training and test: 2 healthy and 2 ischemic",
        ),
        (format_csv([row[:3] for row in make_rows()], ELECTRODES), "no ISCHEMIA or ZONE labels"),
        (format_csv([[*row[:3], "", ""] for row in make_rows()]), "no ISCHEMIA or ZONE labels"),
    ],
)
def test_study_without_enough_labels_is_read_with_a_warning(write_file, content, message):
    with pytest.warns() as caught:
        assert len(read_study(write_file(content)).domain.attributes) == 3
    assert message in str(caught[0].message)


def test_ischemic_row_without_a_zone_is_in_the_ischemia_task_only(write_file):
    with pytest.warns(match="detection only: row 3"):
        study = read_study(write_file(format_csv_with_cell(1, 4, "")))
    assert ischemia_task(study).Y.sum() == 12
    assert len(zone_task(study)) == 11


@pytest.mark.parametrize(
    ("healthy", "unknown"), [("", "#N/A"), ("", "NaN"), ("-", "#REF!"), ("0", ""), ("0", "NA")]
)
def test_unknown_zone_is_not_healthy(write_file, healthy, unknown):
    rows = [
        [*row[:3], zone] for row, zone in zip(make_rows(), [healthy, "7", "10", unknown] * 6, strict=True)
    ]
    with pytest.warns(match="No label"):
        study = read_study(write_file(format_csv(rows, [*ELECTRODES, "ZONE"])))
    np.testing.assert_array_equal(study.Y, [0, 7, 10, np.nan] * 6)


def test_parameters_choose_columns_with_other_names(write_file):
    rows = [[*row, f"0{index // 2}"] for index, row in enumerate(make_rows())]
    path = write_file(format_csv(rows, [*ELECTRODES, "Sick", "AHA", "Who"]))
    study = read_study(path, ischemia="sick", zone="AHA", patient="Who")
    assert_equals_clean_study(study)
    assert len(find_patient_variable(study.domain).values) == 12
    with pytest.raises(InputError, match="Did you mean ZONE"):
        read_study(write_file(format_csv()), ignore=["ZONES"])


def test_numeric_diagnosis_codes_are_not_zones(write_file):
    with pytest.warns(match="no ISCHEMIA or ZONE"):
        study = read_study(
            write_file(format_csv([row[:4] for row in make_rows()], [*ELECTRODES, "Diagnosis"]))
        )
    assert np.isnan(study.Y).all()
    assert len(study.domain.attributes) == 3


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("V1;V2;ZONE\n1,234;0,5;7\n987;2;0\n", [1.234, 987]),
        ("V1;V2;ZONE\n1.234;0,5;7\n987;2;0\n", [1234, 987]),
        ('V1,V2,ZONE\n"1,234",0.5,7\n987,2,0\n', [1234, 987]),
        ("V1,V2,ZONE\n1.234,5,7\n987,2,0\n", [1.234, 987]),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_other_cells_resolve_an_ambiguous_mark(write_file, content, expected):
    assert read_study(write_file(content)).X[:, 0].tolist() == expected


@pytest.mark.parametrize(
    ("delimiter", "cell"), [("\t", "1.020"), ("\t", "1.021"), (",", "1.020"), (";", "1,020")]
)
def test_ambiguous_mark_among_hundreds_is_refused(write_file, delimiter, cell):
    path = write_file(f"V1|ZONE\n950|0\n{cell}|7\n990|7\n".replace("|", delimiter))
    with pytest.raises(InputError, match="may be a decimal or a thousand"):
        read_study(path)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_file_over_a_limit_is_refused(write_file, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(InputError, match="the limit is"):
        read_study(write_file(format_csv()))


@pytest.mark.filterwarnings("ignore")
@given(
    st.lists(
        st.tuples(st.integers(1, 25), st.sampled_from(["", " ", ",,,,", "# a comment", ",".join(HEADER)]))
    )
)
def test_inserted_non_data_lines_never_change_the_study(tmp_path_factory, insertions):
    lines = format_csv().splitlines()
    for index, line in insertions[:8]:
        lines.insert(index, line)
    path = tmp_path_factory.mktemp("inserted") / "study.csv"
    path.write_text("\n".join(lines))
    assert_equals_clean_study(read_study(path))


@pytest.mark.filterwarnings("ignore")
def test_corrupted_line_is_reported_by_number_or_leaves_other_rows_intact(write_file):
    generator = np.random.default_rng(0)
    outcomes = Counter()
    for _ in range(150):
        lines = format_csv().splitlines()
        line_index = generator.integers(2, len(lines))
        line = lines[line_index]
        start = generator.integers(len(line))
        corruption = "".join(generator.choice(list(',;"\n\r\t #.-e1²Z'), generator.integers(3)))
        lines[line_index] = line[:start] + corruption + line[start + 1 :]
        try:
            study = read_study(write_file("\n".join(lines)))
        except InputError as error:
            outcomes["refused"] += 1
            # Line breaks in the corruption move the rest of the line to a later row.
            assert 0 <= int(re.match(r"Row (\d+)", str(error))[1]) - (line_index + 1) <= 2
        else:
            outcomes["read"] += 1
            intact_rows = np.delete(np.column_stack([X, ZONES]), line_index - 1, axis=0)
            assert set(map(tuple, intact_rows)) <= set(map(tuple, np.column_stack([study.X, study.Y])))
            assert not np.isinf(study.X).any()
    assert min(outcomes["read"], outcomes["refused"]) > 30


def test_read_table_keeps_categorical_features(write_file):
    rows = [
        [900 - 7 * i, i % 5 / 2, ["red", "Red", "blue"][i % 3], f"w{i // 2}", i % 2, "ab"[i % 2]]
        for i in range(12)
    ]
    path = write_file(format_csv(rows, ["case_id", "size", "colour", "ward", "late", "kind"]))
    table = read_table(path, "KIND", ["late"], "ward")
    assert [variable.name for variable in table.domain.attributes] == ["size", "colour"]
    assert table.domain["colour"].values == ("blue", "red")
    assert find_patient_variable(table.domain).name == "ward"
    assert table.Y.tolist() == [0, 1] * 6
    with pytest.raises(InputError, match="12 different values"):
        read_table(path, "case_id")


def test_column_beside_lead_groups_is_a_feature_only_if_included(write_file):
    path = write_file(format_csv(header=["I__st", "II__st", "rate", "ISCHEMIA", "ZONE"]))
    assert len(read_study(path).domain.attributes) == 2
    assert len(read_study(path, include=["rate"]).domain.attributes) == 3


@pytest.mark.filterwarnings("ignore:One class only")
def test_study_label_as_target_gives_that_task(write_file):
    path = write_file(VARIANTS["7.0 and 0"])
    assert [len(read_table(path, name)) for name in ("diagnosis", "ISCHEMIA", "zone")] == [24, 24, 12]
    with pytest.raises(InputError, match="one class only"):
        read_table(write_file(format_csv(make_rows()[::2])), "ISCHEMIA")


def test_inspect_command_prints_the_summary_or_the_error(write_file, capsys):
    assert main(["inspect", str(write_file(VARIANTS["R's write.csv"])), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["rows"] == 24
    assert summary["electrodes"] == ELECTRODES
    assert summary["ignored"] == {"Unnamed 1": "identifier"}
    assert summary["classes"] == {"healthy": 12, "7 mid anterior": 6, "10 mid inferior": 6}
    assert main(["inspect", str(write_file(format_csv()))]) == 0
    assert "6  7 mid anterior" in capsys.readouterr().out
    assert main(["inspect", str(write_file(format_csv_with_cell(1, 4, "18")))]) == 2
    assert "Row 3, column ZONE" in capsys.readouterr().err
    assert main(["inspect", str(write_file(format_csv())), "--target", "V1"]) == 0
