"""The guarantees of the output writers: nothing is replaced but unmodified earlier output."""

import pytest

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.io.output_directory import MANIFEST_NAME, OutputDirectory
from orangecontrib.ischemia.io.output_files import guard_output_tables


def publish_files(path, contents, inputs=()):
    with OutputDirectory(path, inputs) as directory:
        for name, content in contents.items():
            directory.stage(name).write_text(content)
        directory.publish()


def read_files(path):
    return {file.name: file.read_text() for file in path.iterdir() if file.name != MANIFEST_NAME}


def test_a_second_run_replaces_all_files_of_the_first(tmp_path):
    publish_files(tmp_path, {"scores.csv": "first", "subgroups.csv": "first"})
    publish_files(tmp_path, {"scores.csv": "second"})
    assert read_files(tmp_path) == {"scores.csv": "second"}


def test_foreign_edited_and_input_files_are_kept(tmp_path):
    (tmp_path / "foreign.csv").write_text("foreign")
    publish_files(tmp_path, {"edited.csv": "first", "input.csv": "first"})
    (tmp_path / "edited.csv").write_text("edited")
    names = ["foreign.csv", "edited.csv", "input.csv"]
    publish_files(tmp_path, dict.fromkeys(names, "second"), inputs=[tmp_path / "input.csv"])
    assert read_files(tmp_path) == {
        "foreign.csv": "foreign",
        "edited.csv": "edited",
        "input.csv": "first",
        **dict.fromkeys(["foreign-2.csv", "edited-2.csv", "input-2.csv"], "second"),
    }


def test_an_interrupted_run_changes_nothing(tmp_path):
    publish_files(tmp_path, {"scores.csv": "first"})
    with pytest.raises(KeyboardInterrupt), OutputDirectory(tmp_path) as directory:
        directory.stage("scores.csv").write_text("second")
        raise KeyboardInterrupt
    assert read_files(tmp_path) == {"scores.csv": "first"}


def test_a_foreign_report_or_an_unwritable_directory_fails_before_the_work(tmp_path):
    (tmp_path / "report.html").write_text("foreign")
    with pytest.raises(InputError, match="would be lost"), OutputDirectory(tmp_path):
        pytest.fail("The work started.")
    with pytest.raises(OSError, match="report.html"), OutputDirectory(tmp_path / "report.html" / "out"):
        pytest.fail("The work started.")


def test_a_single_table_replaces_neither_a_foreign_file_nor_an_input(tmp_path):
    path = tmp_path / "table.csv"
    with guard_output_tables([path]):
        path.write_text("ours")
    with pytest.raises(InputError, match="is an input"), guard_output_tables([path], inputs=[path]):
        pytest.fail("The work started.")
    copy = tmp_path / "copy.csv"
    copy.write_text("ours")
    with pytest.raises(InputError, match="would be lost"), guard_output_tables([copy]):
        pytest.fail("The work started.")
    with pytest.raises(InputError, match="same file"), guard_output_tables([path, path]):
        pytest.fail("The work started.")
