import shutil
from dataclasses import replace

import pytest

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.ecg.record_index import index_records


def index_with_labels(directory, label_text):
    """Return the entries, without the demographics that extra columns give."""
    (directory / "labels.csv").write_text(label_text, encoding="utf-8")
    return [replace(entry, demographics={}) for entry in index_records(directory).entries]


@pytest.mark.parametrize(
    "label_text",
    [
        "My labels\n\nFile;Patient ID;Label\n"
        "ward\\001.hea;a;normal\n002.HEA;a;anterior\n3;b;Normal\n10.0;c;anterior.\n",
        "age,name,subject,wall\n10,ward/001,a,normal\n3,002,a,anterior\n2,003,b,normal\n1,010,c,anterior\n",
        ",ecg_id,patient,class\n1,1,a,normal\n2,2,a,anterior\n3,3,b,normal\n10,10,c,anterior\n10,10,c,anterior\n",
    ],
)
def test_label_file_variants_give_the_same_entries(directory, clean_labels, label_text):
    assert index_with_labels(directory, label_text) == index_with_labels(directory, clean_labels)


@pytest.mark.parametrize(
    ("label_text", "message"),
    [
        ("record,diagnosis\n1,x\n2,x\n001,y\n", "Row 4, column record: record ward/001 is listed twice"),
        ("record,diagnosis\nx,normal\n", "No column of the label file names a record"),
        ("record,mi,rhythm\n1,no,sinus\n", r"column of diagnoses \(label\), from mi, rhythm"),
        ("record,weight\n1,70.5\n2,81\n", r"column of diagnoses \(label\), from weight"),
        ("record,start,end,label\n1,0,20,x\n1,10,30,y", "listed twice"),
        ("record,start,end,label\n1,20,10,x", "must end after"),
        ("record,start,end,label\n1,soon,10,x", "is not a time"),
        ("record,patient,diagnosis\n1,a,x\n2,,y\n3,b,x\n10,,y\n4,a,y\n", "names no patient in rows 3, 5"),
    ],
)
def test_invalid_label_file_raises_input_error_with_the_cause(directory, label_text, message):
    with pytest.raises(InputError, match=message):
        index_with_labels(directory, label_text)


def test_record_name_in_two_subdirectories_is_ambiguous(directory, clean_labels):
    shutil.copytree(directory / "ward", directory / "clinic")
    with pytest.raises(InputError, match="may be clinic/001, ward/001"):
        index_with_labels(directory, clean_labels)


def test_single_record_is_indexed_if_the_label_file_omits_it(directory):
    (directory / "ward" / "labels.csv").write_text("record,diagnosis\n1,normal\n")
    assert [
        (entry.record, entry.label) for entry in index_records(directory / "ward" / "002.hea").entries
    ] == [("002", "")]
    assert index_records(directory / "ward" / "001.hea").entries[0].label == "normal"


def test_blank_and_respelt_patient_ids_are_merged(directory):
    entries = index_with_labels(directory, "record,patient,diagnosis\n1,Ab,x\n2,,y\n3,AB ,x\n10,c,y\n")
    assert [entry.patient.name for entry in entries] == ["Ab", "Ab", "Ab", "c"]


def test_condition_column_of_patient_groups_is_not_a_phase(directory):
    entries = index_with_labels(directory, "record,condition\n1,healthy control\n2,ischemia\n")
    assert [entry.label for entry in entries] == ["healthy control", "ischemia"]


def test_ptbxl_file_is_found_above_the_records_and_one_rate_is_indexed(write_ecg, tmp_path):
    low_rate, high_rate = "records100/00000/00001_lr", "records500/00000/00001_hr"
    for name in (low_rate, high_rate):
        write_ecg(tmp_path / name, seconds=3)
    (tmp_path / "ptbxl_database.csv").write_text(
        "ecg_id,patient_id,sex,scp_codes,strat_fold,filename_lr,filename_hr\n"
        f"1,15709.0,0,\"{{'ISCIN': 100.0, 'SR': 0.0}}\",3,{low_rate},{high_rate}\n"
    )
    records_by_source = {
        tmp_path: high_rate,
        tmp_path / "records100": "00000/00001_lr",
        tmp_path / f"{low_rate}.hea": "00001_lr",
    }
    for source, record in records_by_source.items():
        index = index_records(source)
        (entry,) = index.entries
        assert (entry.record, entry.label, entry.patient.name, entry.fold) == (
            record,
            "inferior ischemia",
            "15709",
            "3",
        )
        assert entry.demographics == {"SEX": "male"}
        assert not index.notes


def test_own_label_file_takes_priority_over_ptbxl_file_above(directory, clean_labels):
    (directory.parent / "ptbxl_database.csv").write_text("ecg_id,scp_codes\n1,\"{'IMI': 100.0}\"\n")
    assert [entry.label for entry in index_with_labels(directory, clean_labels)] == ["normal", "anterior"] * 2
