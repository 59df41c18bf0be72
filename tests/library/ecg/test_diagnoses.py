import zipfile

import pandas as pd

from orangecontrib.ischemia.ecg.diagnoses import (
    OTHER_DIAGNOSIS,
    classify_header_fields,
    classify_scp_statements,
)
from orangecontrib.ischemia.ecg.record_index import index_records


def test_scp_classes_match_the_publishers_subclasses(real_data):
    statements = pd.read_csv(real_data / "ptbxl" / "scp_statements.csv", index_col=0)
    classes_by_subclass = {
        "AMI": "anterior infarction",
        "IMI": "inferior infarction",
        "LMI": "lateral infarction",
        "PMI": "posterior infarction",
        "ISCA": "anterior ischemia",
        "ISCI": "inferior ischemia",
        "NORM": "normal",
    }
    for code, subclass in statements["diagnostic_subclass"].fillna("NORM").items():
        expected = classes_by_subclass.get(subclass, OTHER_DIAGNOSIS)
        assert classify_scp_statements(str({"NORM": 50.0, code: 0.0})) == expected, code


def test_infarction_of_two_walls_takes_priority_over_ischemia():
    assert classify_scp_statements("{'AMI': 15.0, 'IMI': 50.0, 'ISCIN': 100.0}") == "multiple infarction"


def test_sinus_rhythm_alone_is_not_called_normal():
    codes = ("426783006", "426783006,55930002", "425419005,425623009", "")
    expected = ["no ischemia", OTHER_DIAGNOSIS, "inferior and lateral ischemia", ""]
    assert [classify_header_fields({"dx": text}) for text in codes] == expected


def test_ptb_headers_give_patients_and_walls(real_data, tmp_path):
    with zipfile.ZipFile(real_data / "ptbdb" / "records.zip") as archive:
        archive.extractall(tmp_path)
    entries = index_records(tmp_path).entries
    labels = {entry.patient.name: entry.label for entry in entries}
    assert (len(entries), len(labels)) == (25, 16)
    expected = [
        "inferolateral infarction",
        "inferior infarction",
        "anteroseptal infarction",
        "normal",
        OTHER_DIAGNOSIS,
    ]
    assert [labels[f"patient{number:03}"] for number in (1, 205, 223, 229, 202)] == expected
