import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable

from orangecontrib.ischemia import HyperplaneLearner, WrapperLearner, including, read_study, read_table
from orangecontrib.ischemia.study.roles import find_leaking_features

GENERATOR = np.random.default_rng(0)
NOISE = GENERATOR.normal(size=200)
DAYS = pd.Timestamp("2021-03-01") + pd.to_timedelta(GENERATOR.integers(0, 60, 200), "D")


def find_leak_names(columns, rows=slice(None)):
    domain = Domain([ContinuousVariable(name) for name in columns])
    table = Table.from_numpy(domain, np.column_stack(list(columns.values())).astype(float))
    return [variable.name for variable in find_leaking_features(table[rows])]


def get_feature_names(table):
    return [variable.name for variable in table.domain.attributes]


@pytest.fixture
def write_csv(tmp_path):
    def write(**columns):
        pd.DataFrame({"V1": NOISE, "V2": NOISE[::-1], **columns}).to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize(
    "name",
    [
        "zone",
        " Ischaemia",
        "is_ischemic",
        "ID",
        "ecg_id",
        "PatientID",
        "Subject No.",
        "strat_fold",
        "Unnamed: 0",
    ],
)
def test_labels_and_identifiers_are_found_by_name(name):
    assert find_leak_names({"V1": NOISE, name: NOISE}) == [name]


@pytest.mark.parametrize(
    "name",
    [
        "lipid",
        "uric acid",
        "LIPID",
        "ozone",
        "ischemic_time",
        "fold_change",
        "V1__id",
        "index",
        "x",
        "Feature 1",
    ],
)
def test_measurement_with_a_similar_name_is_kept(name):
    assert find_leak_names({name: NOISE}) == []


@given(st.integers(0, 1000), st.sampled_from(["Feature 1", "X", "Measurement"]), st.booleans())
def test_shuffled_subset_gets_the_result_of_its_table(seed, name, is_bootstrap):
    generator = np.random.default_rng(seed)
    rows = generator.choice(200, 180, replace=is_bootstrap)
    serial_columns = {name: np.arange(1, 201), "V1": NOISE}
    age_columns = {name: generator.integers(20, 90, 200)}
    assert find_leak_names(serial_columns) == find_leak_names(serial_columns, rows) == [name]
    assert find_leak_names(age_columns) == find_leak_names(age_columns, rows) == []


SERIAL_NUMBERS_AND_DATES = {
    "with gaps": GENERATOR.permutation(400)[:200],
    "shuffled": GENERATOR.permutation(200) + 5000,
    "in steps of ten": GENERATOR.permutation(200) * 10,
    "numbered by site": GENERATOR.permutation(np.r_[1001:1101, 9001:9101]),
    "sparse and increasing": GENERATOR.integers(1, 900, 200).cumsum(),
    "with repeats and blanks": GENERATOR.permutation(np.r_[1:191, 1:6, [np.nan] * 5]),
    "20210301": DAYS.strftime("%Y%m%d").astype(int),
    "spreadsheet days": (DAYS - pd.Timestamp("1899-12-30")).days,
    "Unix seconds": (DAYS - pd.Timestamp("1970-01-01")).total_seconds(),
}


@pytest.mark.parametrize("form", SERIAL_NUMBERS_AND_DATES)
def test_serial_number_or_date_is_found_in_any_column(form):
    assert find_leak_names({"V1": NOISE, "V2": SERIAL_NUMBERS_AND_DATES[form], "V3": -NOISE}) == ["V2"]


@given(st.integers(0, 1000), st.sampled_from([20, 200, 2000]), st.sampled_from([3, 100, 10_000]))
def test_whole_number_measurement_is_no_serial_number(seed, row_count, scale):
    generator = np.random.default_rng(seed)
    columns = {name: generator.gamma(3, scale, row_count).round() for name in ("a", "b", "c")}
    assert find_leak_names(columns) == []


def test_serial_number_of_patients_is_found():
    patients = np.arange(200) // 2
    screening_numbers = np.random.default_rng(0).permutation(100)[patients]
    ages = np.random.default_rng(0).integers(30, 90, 100)[patients]
    columns = {"V1": NOISE, "patient": patients, "screening": screening_numbers, "age": ages}
    assert find_leak_names(columns) == ["patient", "screening"]


def test_time_variable_and_categorical_dates_are_found():
    features = [ContinuousVariable("V1"), TimeVariable("seen"), DiscreteVariable("day", ("1/3/21", "2/3/21"))]
    table = Table.from_numpy(Domain(features), np.column_stack([NOISE, NOISE, NOISE > 0]))
    assert find_leaking_features(table) == features[1:]


@pytest.mark.parametrize("date_format", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y %H:%M", "%d %b %Y", "%Y%m%d"])
def test_reader_makes_dates_metas_unless_included(write_csv, date_format):
    path = write_csv(seen=DAYS.strftime(date_format), outcome=NOISE > 0)
    assert get_feature_names(read_table(path, "outcome")) == ["V1", "V2"]
    assert get_feature_names(read_table(path, "outcome", include=["seen"])) == ["V1", "V2", "seen"]


@pytest.mark.filterwarnings("ignore")
def test_readers_and_learners_apply_the_same_rule(write_csv):
    is_ischemic = np.arange(200) % 2
    path = write_csv(ISCHEMIA=is_ischemic, Segment=is_ischemic * 7, Beat=np.arange(200) % 3)
    assert (
        get_feature_names(read_study(path)) == get_feature_names(read_table(path, "ISCHEMIA")) == ["V1", "V2"]
    )
    table = Table.from_file(str(path))
    features = [variable for variable in table.domain.attributes if variable.name != "ISCHEMIA"]
    table = table.transform(Domain(features, table.domain["ISCHEMIA"]))
    assert [variable.name for variable in find_leaking_features(table)] == ["Segment", "Beat"]


@pytest.mark.parametrize("name", ["lesion size", "zone", "diagnosis"])
def test_feature_named_like_a_label_can_be_included(write_csv, name):
    outcome = np.arange(200) % 2
    path = write_csv(outcome=outcome, **{name: NOISE / 9 + outcome})
    assert name not in get_feature_names(read_table(path, "outcome"))
    table = read_table(path, "outcome", include=[name])
    assert name in get_feature_names(HyperplaneLearner()(table))

    table.domain[name].attributes.clear()
    assert name in get_feature_names(HyperplaneLearner()(including(table, [name])))
    assert [variable.name for variable in find_leaking_features(table)] == [name]
    wrapper = WrapperLearner(HyperplaneLearner(), size=1, include=[name], cv=2, n_jobs=1)
    assert get_feature_names(wrapper(table).model) == [name]
