import pytest

from orangecontrib.ischemia import InputError, read_ecg
from orangecontrib.ischemia.study.provenance import get_provenance

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["normal", "anterir"]}, "classes includes 'anterir'.*Choose from anterior, normal"),
        ({"classes": ["normal", "healthy"]}, "classes includes 'healthy'"),
        ({"classes": "normal"}, "classes must be a list"),
        ({"leave_out": ["ward/01"]}, "leave_out must .* no record ward/01"),
        ({"correct_reversal": ["001"]}, "correct_reversal must .* no record 001"),
        ({"correct_reversal": ["ward/001"], "keep_as_recorded": ["ward/001"]}, "in both"),
        ({"window": 1}, "window must .* got 1"),
    ],
)
def test_invalid_parameter_is_named_with_its_value(directory, clean_labels, options, message):
    (directory / "labels.csv").write_text(clean_labels)
    with pytest.raises(InputError, match=message):
        read_ecg(directory, n_jobs=1, **options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["normal", "inferior infarction", "?", "anterior ischemia"]),
        (
            {"keep_other_diagnoses": True},
            ["normal", "inferior infarction", "other diagnosis", "anterior ischemia"],
        ),
        ({"keep_other_diagnoses": True, "classes": ["normal"]}, ["normal", "other diagnosis"]),
        ({"classes": ["normal", "other diagnosis"]}, ["normal", "other diagnosis"]),
    ],
)
def test_other_diagnoses_become_a_class_on_request(directory, options, expected):
    rows = [
        f"{ecg_id},{{'{code}': 100.0}}"
        for ecg_id, code in {1: "NORM", 2: "IMI", 3: "LVH", 10: "ISCAN"}.items()
    ]
    (directory / "labels.csv").write_text("\n".join(["ecg_id,scp_codes", *rows]))
    table = read_ecg(directory, n_jobs=1, **options)
    assert [str(row.get_class()) for row in table] == expected
    assert any("another heart diagnosis" in caveat for caveat in get_provenance(table).caveats) == (
        not options
    )
