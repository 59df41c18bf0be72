"""The validate command, whose figures need Qt."""

import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from orangecontrib.ischemia import HyperplaneLearner, read_table
from orangecontrib.ischemia.cli import main


def write_cohort(path, seed=0, classes=("normal", "ill")):
    rng = np.random.default_rng(seed)
    patients = np.arange(60).repeat(3)
    X = rng.normal(size=(180, 3)) + 2 * (patients % 2)[:, None]
    frame = pd.DataFrame(X, columns=["e1", "e2", "e3"])
    frame.assign(patient=patients + 100 * seed, state=np.array(classes)[patients % 2]).to_csv(
        path, index=False
    )
    return str(path)


def run_command(path, *options):
    return main(["validate", path, "--target", "state", "--jobs", "1", *map(str, options)])


def test_a_second_run_replaces_all_output_of_the_first(tmp_path, capsys):
    training = write_cohort(tmp_path / "training.csv")
    test = write_cohort(tmp_path / "test.csv", seed=1)
    output_directory = tmp_path / "out"
    options = ["--learner", "svm", "rf", "--test", test, "--margin", "0.2", "--json"]
    assert run_command(training, *options, "--out", output_directory) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["scores"][0]["value"] > 0.7
    assert "180 rows of 60 patients" in result["methods"]
    assert (output_directory / "comparison.pdf").read_bytes().startswith(b"%PDF")

    assert run_command(training, "--folds", "2", "--out", output_directory) == 0
    assert "Sensitivity" in capsys.readouterr().out
    assert not list(output_directory.glob("comparison.*"))


def test_output_keeps_the_input_and_the_users_files_and_is_valid_svg(tmp_path):
    path = write_cohort(tmp_path / "scores.csv", classes=("normal", "\x1b[32mMI\x1b[0m"))
    for name in ("roc.svg", "subgroups.csv"):
        (tmp_path / name).write_text("user content")
    expected = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert run_command(path, "--folds", "2", "--out", tmp_path) == 0
    assert {file: file.read_bytes() for file in expected} == expected
    assert 'src="roc-2.svg"' in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert any("MI" in text for text in ElementTree.parse(tmp_path / "roc-2.svg").getroot().itertext())


def test_a_saved_model_is_scored_with_a_class_mapping(tmp_path, capsys):
    training = read_table(write_cohort(tmp_path / "training.csv"), "state")
    model_path = tmp_path / "model.pkcls"
    model_path.write_bytes(pickle.dumps(HyperplaneLearner()(training)))
    test = write_cohort(tmp_path / "test.csv", seed=1, classes=("control", "group B"))
    assert run_command(test, "--model", model_path, "--map", "group B", "ill", "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert result["scores"][0]["value"] > 0.85
    assert "control as normal; group B as ill" in result["methods"]
    assert run_command(test, "--model", test) == 2
    assert "Save Model" in capsys.readouterr().err


@pytest.mark.parametrize(("column", "expected"), [("patient", "180 rows of 60 patients;"), ("", "180 rows;")])
def test_the_patient_option_decides_the_groups(column, expected, tmp_path, capsys):
    assert run_command(write_cohort(tmp_path / "table.csv"), "--folds", "2", "--patient", column) == 0
    assert capsys.readouterr().out.startswith(expected)


def test_an_invalid_margin_gives_exit_status_2(tmp_path, capsys):
    assert run_command(write_cohort(tmp_path / "table.csv"), "--margin", "5") == 2
    assert "margin must be between 0 and 1" in capsys.readouterr().err
