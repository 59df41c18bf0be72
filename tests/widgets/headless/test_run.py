"""``orange-ischemia run``, as a user calls it."""

import base64
import csv
import inspect
import pickle
import re
import signal
import socket
from fractions import Fraction
from itertools import pairwise
from pathlib import PurePosixPath

import pytest
from Orange.classification import KNNLearner
from Orange.data import ContinuousVariable, Table
from Orange.evaluation import CA, CrossValidation
from Orange.widgets.data.owrank import OWRank
from Orange.widgets.model.owknn import OWKNNLearner
from orangewidget.report import Report
from orangewidget.utils.filedialogs import RecentPath

from orangecontrib.ischemia import simulate
from orangecontrib.ischemia.cli import main
from orangecontrib.ischemia.tutorials.recipes.builder import Workflow
from orangecontrib.ischemia.widgets.headless.loading import load_workflow
from orangecontrib.ischemia.widgets.headless.trust import restrict_untrusted_workflow


def make_small_workflow():
    """File, which starts with iris, feeds Rank, Test and Score, and a plot."""
    workflow = Workflow("small.ows", "Iris <i>study</i>", "a & b")
    file = workflow.add("Orange.widgets.data.owfile.OWFile", "File", (0, 0))
    rank = workflow.add("Orange.widgets.data.owrank.OWRank", "../Rank <b>", (1, 0))
    knn = workflow.add("Orange.widgets.model.owknn.OWKNNLearner", "kNN", (0, 1))
    test = workflow.add("Orange.widgets.evaluate.owtestandscore.OWTestAndScore", "Test", (1, 1))
    plot = workflow.add("Orange.widgets.visualize.owboxplot.OWBoxPlot", "Plot", (1, 2))
    for node in (rank, test, plot):
        workflow.link(file, "Data", node, "Data")
    workflow.link(knn, "Learner", test, "Learner")
    return workflow.to_bytes().decode()


def set_pickled_settings(source, node, settings):
    payload = base64.b64encode(pickle.dumps(settings)).decode()
    pattern = rf'<properties node_id="{node}" format="literal">[^<]*'
    return re.sub(pattern, f'<properties node_id="{node}" format="pickle">{payload}', source)


def make_workflow_reading(name):
    recent = RecentPath(f"/elsewhere/{name}", "basedir", name)
    return set_pickled_settings(make_small_workflow(), 0, {"recent_paths": [recent]})


@pytest.fixture
def run(tmp_path, capsys):
    def run(source, *options):
        (tmp_path / "study.ows").write_text(source, encoding="utf-8")
        status = main(["run", str(tmp_path / "study.ows"), "--out", str(tmp_path / "out"), *options])
        return status, capsys.readouterr().err

    return run


def read_report(directory):
    return (directory / "out" / "report.html").read_text(encoding="utf-8")


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_report_has_every_widget_with_its_tables_and_figures(run, tmp_path):
    assert run(make_small_workflow()) == (0, "")
    page = read_report(tmp_path)
    assert page.count("<section") == 5
    assert "Iris &lt;i&gt;study&lt;/i&gt;" in page
    assert "../Rank &lt;b&gt;" in page
    assert 'src="data:image/png' in page
    links = re.findall(r'class="file" href="([^"]+)"', page)
    written = [path.relative_to(tmp_path / "out").as_posix() for path in tmp_path.glob("out/*/*")]
    assert set(links) == {name.removesuffix(".header") for name in written}
    assert {"tables/02-rank-b-scores.csv", "figures/05-plot.png", "figures/05-plot.svg"} <= set(links)

    expected = CA(CrossValidation(k=5, random_state=42)(Table("iris"), [KNNLearner()]))[0]
    [scores] = read_csv_rows(tmp_path / "out/tables/04-test-evaluation-results.csv")
    assert (scores["Model"], float(scores["CA"])) == ("kNN", pytest.approx(expected, abs=1e-3))


def test_names_stay_text_and_a_second_run_leaves_nothing_stale(run, tmp_path):
    names = ["<script>x</script>", "<i>V1</i>", "=1+1"]
    rows = "".join(f"{index}.5,{index % 7}.5,{index % 3}.5,{'ab'[index % 2]}\n" for index in range(20))
    (tmp_path / "data.csv").write_text(",".join([*names, "cD#class"]) + "\n" + rows)
    assert run(make_workflow_reading("data.csv")) == (0, "")
    page = read_report(tmp_path)
    assert "&lt;script&gt;x" in page and "<script" not in page
    assert "&lt;i&gt;V1" in page and "<i>V1" not in page
    assert not any(
        row["Feature"].startswith("=") for row in read_csv_rows(tmp_path / "out/tables/02-rank-b-scores.csv")
    )

    (tmp_path / "data.csv").unlink()
    (tmp_path / "out/tables/mine.csv").touch()
    status, errors = run(make_workflow_reading("data.csv"))
    assert status == 1 and "File: File not found" in errors
    assert [path.name for path in tmp_path.glob("out/tables/*")] == ["mine.csv"]


@pytest.mark.parametrize(
    ("widget", "method", "title"),
    [
        (OWKNNLearner, "add_main_layout", "kNN"),
        (OWRank, "on_done", "../Rank <b>"),
        (OWRank, "send_report", "../Rank <b>"),
    ],
)
def test_a_widget_that_raises_fails_the_run_and_is_named(run, tmp_path, monkeypatch, widget, method, title):
    monkeypatch.setattr(widget, method, lambda self, *_: Fraction(1, 0))
    status, errors = run(make_small_workflow())
    assert status == 1
    assert errors.startswith(f"orange-ischemia: {title}: ZeroDivisionError")
    assert "ZeroDivisionError" in read_report(tmp_path)
    assert (tmp_path / "out/figures/05-plot.png").exists()


def test_ctrl_c_inside_a_widget_ends_the_run(run, tmp_path, monkeypatch):
    monkeypatch.setattr(OWRank, "on_done", lambda self, _: signal.default_int_handler(signal.SIGINT, None))
    assert run(make_small_workflow()) == (130, "")
    assert not (tmp_path / "out/report.html").exists()


def test_a_learner_that_fails_in_test_and_score_fails_the_run(run):
    status, errors = run(
        make_small_workflow().replace('"2" format="literal">{', '"2" format="literal">{\'n_neighbors\': 0, ')
    )
    assert status == 1 and "Test: kNN failed" in errors


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda source: "", "is not an Orange workflow"),
        (lambda source: "a,b\n1,2\n", "is not an Orange workflow"),
        (lambda source: "<html/>", "is not an Orange workflow"),
        (lambda source: source[: len(source) // 2], "is not an Orange workflow"),
        (lambda source: '<scheme version="2.0"/>', "has no widgets"),
        (
            lambda source: source.replace("owknn.", "owgone."),
            "'kNN' needs the widget Orange.widgets.model.owgone",
        ),
        (lambda source: source.replace('source_node_id="2"', 'source_node_id="9"'), "is damaged"),
        (lambda source: source.replace("{'__version__': 4}", "{oops"), "is damaged"),
        (lambda source: source.replace("{'__version__': 4}", "4"), "are damaged"),
        (lambda source: source.replace("owrank.OWRank", "owpythonscript.OWPythonScript"), "runs a script"),
    ],
)
def test_a_bad_file_gets_a_clear_error_and_no_report(run, tmp_path, damage, message):
    status, errors = run(damage(make_small_workflow()))
    assert status == 2 and message in errors
    assert not (tmp_path / "out").exists()


def test_a_missing_file_is_named(tmp_path, capsys):
    assert main(["run", str(tmp_path / "nowhere.ows"), "--out", str(tmp_path)]) == 2
    assert "nowhere.ows" in capsys.readouterr().err


def test_pickled_settings_need_trust_unless_they_are_plain_columns(run, tmp_path):
    source = set_pickled_settings(make_small_workflow(), 2, {"other": PurePosixPath("x")})
    status, errors = run(source)
    assert status == 2 and re.search("'kNN' hold a pickled pathlib.*--trust", errors)
    assert load_workflow(tmp_path / "study.ows", trust=True).nodes[2].properties == {
        "other": PurePosixPath("x")
    }

    plain = {"other": ContinuousVariable("V1")}
    (tmp_path / "study.ows").write_text(set_pickled_settings(make_small_workflow(), 2, plain))
    assert load_workflow(tmp_path / "study.ows").nodes[2].properties == plain


def test_a_pickled_table_needs_trust(run, tmp_path):
    Table("iris").save(str(tmp_path / "iris.pkl"))
    status, errors = run(make_workflow_reading("iris.pkl"))
    assert status == 1 and re.search("reads the pickle .*iris.pkl.*--trust", errors)
    assert run(make_workflow_reading("iris.pkl"), "--trust") == (0, "")


def test_the_simulators_own_cache_needs_no_trust():
    simulate(1)
    with restrict_untrusted_workflow() as refusals:
        simulate(1)
    assert refusals == []


def test_a_workflow_does_not_go_online(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/data.csv"
        status, errors = run(
            set_pickled_settings(make_small_workflow(), 0, {"source": 1, "url": url, "recent_urls": [url]})
        )
        with pytest.raises(BlockingIOError):
            server.accept()
    assert status == 1 and "connects to 127.0.0.1" in errors


@pytest.mark.parametrize("setting", ["stored_searches", "savedWidgetGeometry"])
def test_finished_searches_and_window_sizes_are_dropped(tmp_path, setting):
    path = tmp_path / "study.ows"
    path.write_text(set_pickled_settings(make_small_workflow(), 2, {setting: b"1", "n_neighbors": 3}))
    assert load_workflow(path).nodes[2].properties == {"n_neighbors": 3}


def make_chain_workflow(*widgets, **settings):
    """Each widget's Data goes to the next. The last gets the settings."""
    workflow = Workflow("chain.ows", "Chain", "")
    nodes = [
        workflow.add(f"Orange.widgets.{name}", name.rpartition("OW")[2], (index, 0))
        for index, name in enumerate(widgets)
    ]
    for source, sink in pairwise(nodes):
        workflow.link(source, "Data", sink, "Data")
    source = workflow.to_bytes().decode()
    return set_pickled_settings(source, len(nodes) - 1, settings) if settings else source


FILE, SAVE, PLOT = "data.owfile.OWFile", "data.owsave.OWSave", "visualize.owboxplot.OWBoxPlot"


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_an_edited_table_and_one_that_is_read_are_kept(run, tmp_path):
    first, second = (tmp_path / f"out/tables/01-file-data{suffix}.csv" for suffix in ("", "-2"))
    assert run(make_chain_workflow(FILE)) == (0, "")
    first.write_text("my notes")
    assert run(make_chain_workflow(FILE)) == (0, "")
    assert second.name in read_report(tmp_path)
    before = read_all_files(tmp_path / "out/tables")
    assert run(make_chain_workflow(FILE, recent_paths=[RecentPath(str(second), None, None)])) == (0, "")
    assert run(make_chain_workflow(FILE)) == (0, "")
    assert (
        before.items() < read_all_files(tmp_path / "out/tables").items() and first.read_text() == "my notes"
    )


@pytest.mark.parametrize("edited", [False, True])
def test_a_report_that_is_not_ours_is_kept(run, tmp_path, edited):
    run(make_chain_workflow(FILE)) if edited else (tmp_path / "out").mkdir()
    (tmp_path / "out/report.html").write_text("mine")
    status, errors = run(make_chain_workflow(FILE))
    assert status == 2 and "would be lost" in errors and read_report(tmp_path) == "mine"


@pytest.mark.parametrize("directory", [".", "out"])
def test_save_data_replaces_a_users_file_only_with_trust(run, tmp_path, directory):
    (tmp_path / "out").mkdir()
    (path := tmp_path / directory / "mine.tab").write_text("mine")
    source = make_chain_workflow(
        FILE, SAVE, stored_path=directory, stored_name=path.name, auto_save=True, __version__=3
    )
    status, errors = run(source)
    assert status == 1 and "--trust" in errors and path.read_text() == "mine"
    assert run(source, "--trust") == (0, "") and len(Table(str(path))) == 150


def test_save_data_replaces_its_own_file_in_the_directory(run, tmp_path):
    source = make_chain_workflow(
        FILE, SAVE, stored_path="out", stored_name="saved.tab", auto_save=True, __version__=3
    )
    assert run(source) == run(source) == (0, "")
    assert len(Table(str(tmp_path / "out/saved.tab"))) == 150


def test_a_missing_file_is_not_replaced_by_one_beside_the_workflow(run, tmp_path):
    Table("iris").save(str(tmp_path / "study.tab"))
    status, errors = run(
        make_chain_workflow(FILE, recent_paths=[RecentPath("/site-b/study.tab", None, None)])
    )
    assert status == 1 and "File not found" in errors


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (make_chain_workflow(FILE, source=1, url=""), "File: It has nothing to send"),
        (make_chain_workflow("data.owcsvimport.OWCSVFileImport", PLOT), "Import: It has nothing to send"),
        (make_chain_workflow(FILE, "evaluate.owtestandscore.OWTestAndScore"), "Score: It computed nothing"),
    ],
    ids=["no address", "no file", "no learner"],
)
def test_a_workflow_that_lacks_its_input_fails(run, source, message):
    status, errors = run(source)
    assert status == 1 and message in errors


def test_a_full_disk_gets_one_line_and_leaves_the_earlier_report(run, tmp_path, disk_full_at):
    assert run(make_chain_workflow(FILE, PLOT)) == (0, "")
    before = read_all_files(tmp_path / "out")
    largest = {path.suffix: len(data) for path, data in sorted(before.items(), key=lambda item: len(item[1]))}
    for suffix in (".csv", ".png", ".html"):
        with disk_full_at(largest[suffix] - 100):
            status, errors = run(make_chain_workflow(FILE, PLOT))
        assert status == 2 and errors.count("\n") == 1 and ".staging" not in errors
        assert read_all_files(tmp_path / "out") == before


def test_orange_still_asks_for_its_report_window_by_the_name_that_we_replace():
    assert "_get_designated_report_view" in inspect.getsource(Report.report_table)
