from orangecontrib.ischemia.widgets.sources.paths import rebase_path, resolve_path, serialize_path


def test_missing_file_does_not_resolve_to_another_with_its_name(tmp_path):
    (tmp_path / "study.csv").touch()
    expected = tmp_path / "site-b" / "study.csv"
    for basedir in (str(tmp_path), None):
        assert resolve_path(serialize_path(expected, basedir), str(tmp_path)) == expected


def test_path_is_unchanged_after_the_workflow_is_saved_elsewhere(tmp_path):
    (tmp_path / "study.csv").touch()
    old_basedir = str(tmp_path / "site-b")
    new_basedir = str(tmp_path)
    expected = tmp_path / "site-b" / "study.csv"
    setting = rebase_path(serialize_path(expected, old_basedir), old_basedir, new_basedir)
    assert resolve_path(setting, new_basedir) == expected
