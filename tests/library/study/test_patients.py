import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Domain, StringVariable, Table

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.io.columns import Column, pack_cells
from orangecontrib.ischemia.study.patients import (
    UNKNOWN_PATIENT,
    find_patient_variable,
    get_patient_codes,
    read_patient_ids,
)

PATIENTS = np.arange(60) // 5


def make_table(columns):
    metas = np.array([[str(cell) for cell in column] for column in columns.values()], dtype=object).T
    domain = Domain([], None, [StringVariable(name) for name in columns])
    return Table.from_numpy(domain, np.empty((len(metas), 0)), metas=metas)


def make_same_group_matrix(codes):
    return np.equal.outer(codes, codes)


def assert_same_partition(codes, expected):
    np.testing.assert_array_equal(make_same_group_matrix(codes), make_same_group_matrix(expected))


@pytest.mark.parametrize("name", ["ID", "Case ID", "Study ID", "Name", "dog_id", "record"])
def test_repeating_identifier_is_the_patient(name):
    table = make_table(
        {"Site ID": PATIENTS % 2, "Beat no": np.arange(60) % 5, "uid": range(60), name: PATIENTS}
    )
    assert find_patient_variable(table).name == name
    assert_same_partition(get_patient_codes(table), PATIENTS)
    assert get_patient_codes(table, "") is None


def test_patient_id_is_preferred_to_name_and_unknown_patients_are_one_group():
    table = make_table({"Patient name": ["Lee"] * 5, "patient_id": ["p1", "p2", "P1 ", "", ""]})
    assert find_patient_variable(table.domain).name == "patient_id"
    assert get_patient_codes(table).tolist() == [0, 1, 0, 2, 2]


def test_absent_patient_column_is_reported_with_the_parameter():
    with pytest.raises(InputError, match="patient='who' is not a column. Choose one of ID"):
        find_patient_variable(make_table({"ID": PATIENTS}), "who")


@given(st.integers(0, 1000), st.booleans())
def test_subset_or_bootstrap_sample_gets_the_patients_of_its_table(seed, is_bootstrap):
    rows = np.random.default_rng(seed).choice(60, 45, replace=is_bootstrap)
    assert get_patient_codes(make_table({"ID": range(60), "Study ID": ["A"] * 60})[rows]) is None
    assert_same_partition(get_patient_codes(make_table({"ID": PATIENTS})[rows]), PATIENTS[rows])

    first_rows_only = make_table({"Patient": np.where(np.arange(60) % 5, "", PATIENTS.astype(str))})
    assert_same_partition(get_patient_codes(first_rows_only), PATIENTS)
    is_same_code = make_same_group_matrix(get_patient_codes(first_rows_only[rows]))
    assert is_same_code[make_same_group_matrix(PATIENTS[rows])].all()


def read_ids(cells):
    return read_patient_ids(Column("Patient", range(2, len(cells) + 2), pack_cells(cells)), [])


def test_blank_ids_are_filled_and_spellings_unified():
    assert read_ids(["a", "", "", "b", ""]) == list("aaabb")
    assert read_ids(["p1", "", "P1", "NA", "007", "7.0"]) == ["p1", "p1", "p1", UNKNOWN_PATIENT, "007", "007"]
    with pytest.raises(InputError, match="no patient in rows 4, 7, 10"):
        read_ids([cell for name in "abcd" for cell in (name, name, "")])
