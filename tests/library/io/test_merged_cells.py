import zipfile

import openpyxl
import pytest

from orangecontrib.ischemia import read_study
from orangecontrib.ischemia.study.patients import get_patient_codes

pytestmark = pytest.mark.filterwarnings("ignore")


def test_merged_cells_fill_their_rows_and_a_hidden_sheet_is_not_chosen(tmp_path):
    zones = [zone for zone in [0, 7, 0, 10] * 5 for _ in range(3)]
    workbook = openpyxl.Workbook()
    visible_sheet = workbook.active
    hidden_sheet = workbook.create_sheet("Old")
    hidden_sheet.sheet_state = "hidden"
    visible_sheet.append(["Our study"])
    visible_sheet.merge_cells("A1:D1")
    rows = [[f"P{index // 3}", index + 0.5, index % 7, zone or None] for index, zone in enumerate(zones)]
    for sheet, sheet_rows in ((visible_sheet, rows), (hidden_sheet, rows * 2)):
        for row in [["Patient", "V1", "V2", "ZONE"], *sheet_rows]:
            sheet.append(row)
    for first_row in range(3, 63, 3):
        for column in "AD":
            visible_sheet.merge_cells(f"{column}{first_row}:{column}{first_row + 2}")
    workbook.save(tmp_path / "study.xlsx")

    study = read_study(tmp_path / "study.xlsx")
    assert get_patient_codes(study).tolist() == [index // 3 for index in range(60)]
    assert study.Y.tolist() == zones


def format_ods_cell(text, attributes=""):
    content = f"<text:p>{text}</text:p>"
    return f'<table:table-cell office:value-type="string" {attributes}>{content}</table:table-cell>'


def test_merged_cells_in_an_open_document(tmp_path):
    rows = [
        [format_ods_cell(name) for name in ("V1", "V2", "ZONE")],
        [format_ods_cell(1.5), format_ods_cell(2.5), format_ods_cell(7, 'table:number-rows-spanned="2"')],
        [format_ods_cell(3.5), format_ods_cell(2.5), "<table:covered-table-cell/>"],
        [format_ods_cell(4.5), format_ods_cell(2.5)],
    ]
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(cells)}</table:table-row>" for cells in rows)
    with zipfile.ZipFile(tmp_path / "study.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {namespaces}><table:table table:name="S">{body}</table:table>'
            "</office:document-content>",
        )
    assert read_study(tmp_path / "study.ods").Y.tolist() == [7, 7, 0]
