import json
from dataclasses import replace

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.preprocess import Discretize, Normalize

from orangecontrib.ischemia import InputError, read_table
from orangecontrib.ischemia.study.provenance import (
    Exclusion,
    Provenance,
    decode_provenance,
    find_selection_overlap,
    get_provenance,
    record_column_selection,
    set_provenance,
    update_provenance,
)
from orangecontrib.ischemia.study.tasks import drop_empty_classes, select_features
from orangecontrib.ischemia.study.writing import write_table

RECORD = Provenance(
    sources=("ecgs",),
    sampling_rates_hz=(500.0,),
    processing_steps=("=High-pass filtered at 0.5 Hz, in µV.",),
    patient_id_coverage="none",
    input_count=120,
    input_unit="records",
    exclusions=(Exclusion("unreadable", 20),),
    caveats=("V6 is\tflat.",),
)


def make_table(seed=0, row_count=100):
    features = [ContinuousVariable(f"V{index}") for index in range(12)]
    domain = Domain(features, DiscreteVariable("outcome", ("no", "yes", "unused")))
    X = np.random.default_rng(seed).normal(size=(row_count, 12))
    return Table.from_numpy(domain, X, np.arange(row_count) % 2)


def make_reduced_table(row_count=100):
    """Return a table whose three columns were selected on its first 80 rows."""
    table = make_table(row_count=row_count)
    reduced = select_features(table, table.domain.attributes[:3])
    record_column_selection(reduced, "a search", table[:80])
    return reduced


def test_record_is_json_and_does_not_change_tables_that_share_attributes():
    table = make_table()
    sibling = Table.from_numpy(table.domain, table.X, table.Y, attributes=table.attributes)
    set_provenance(table, RECORD)
    update_provenance(table, input_count=np.int64(121))
    assert json.loads(json.dumps(table.attributes)) == table.attributes
    assert get_provenance(drop_empty_classes(table)) == replace(RECORD, input_count=121)
    assert get_provenance(sibling) == Provenance()


def test_concatenation_merges_records_and_counts_each_input_once():
    real, simulated = make_table(0), make_table(1)
    set_provenance(real, RECORD)
    set_provenance(
        simulated, replace(RECORD, sources=("torso",), is_simulated=True, patient_id_coverage="all")
    )
    extra_rows = real[:10]
    update_provenance(extra_rows, caveats=("Another caveat.",))
    merged = get_provenance(Table.concatenate([real, simulated, extra_rows]))
    assert merged.is_simulated
    assert set(merged.sources) == {"ecgs", "torso"}
    assert set(merged.caveats) == {*RECORD.caveats, "Another caveat."}
    assert (merged.input_count, merged.exclusions) == (240, (Exclusion("unreadable", 40),))
    assert merged.patient_id_coverage == "some"


@pytest.mark.parametrize("suffix", [".csv", ".tab", ".xlsx"])
def test_record_and_selection_survive_a_file(tmp_path, suffix):
    table = make_reduced_table(row_count=5000)  # its fingerprints fill several cells
    set_provenance(table, replace(RECORD, selections=get_provenance(table).selections))
    write_table(table[70:90], tmp_path / f"table{suffix}")
    restored = read_table(tmp_path / f"table{suffix}", "outcome")
    assert get_provenance(restored) == get_provenance(table)
    assert find_selection_overlap(restored[:10]).method == "a search"
    assert find_selection_overlap(restored[10:]) is None


def test_damaged_record_is_an_input_error():
    with pytest.raises(InputError, match="provenance record is damaged"):
        decode_provenance(["provenance", 'json:{"sources": ['])


def test_selection_is_found_after_dropping_rows_and_columns():
    reduced = make_reduced_table()
    two_columns = select_features(reduced, reduced.domain.attributes[1:])
    assert find_selection_overlap(two_columns[79:]).column_names == ("V0", "V1", "V2")
    assert find_selection_overlap(two_columns[80:]) is None
    assert find_selection_overlap(make_table()) is None


@pytest.mark.parametrize("preprocessor", [Normalize(), Discretize()])
def test_transformed_rows_are_presumed_to_have_been_used(preprocessor):
    assert find_selection_overlap(preprocessor(make_reduced_table())) is not None


def test_selection_in_the_training_data_is_checked_against_test_data():
    training = make_reduced_table()[:40]
    assert find_selection_overlap(make_table()[40:], training) is not None
    assert find_selection_overlap(make_table(seed=1), training) is None
