import pytest

from orangecontrib.ischemia import read_ecg

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def occlusion(make_lead):
    """20 s with an ST level of 50 µV, 20 s with 250 and 8 s with 90."""
    return {"V2": [*make_lead(20, 50), *make_lead(20, 250), *make_lead(8, 90)]}


def get_labels(table):
    return [str(row.get_class()) for row in table]


@pytest.mark.parametrize(
    ("annotations", "label_text"),
    [
        ([(0, 20, "Baseline"), (20, 20, "LAD"), (5, 3, "Dr Secret enters")], None),
        ([(0, None, "rest"), (20, None, "balloon up"), (40, None, "balloon down")], "record,artery\np1,LAD"),
        (
            [
                (0, 20, "baseline"),
                (20, None, "LAD occlusion"),
                (25, None, "control angiogram"),
                (40, None, "end"),
            ],
            None,
        ),
        ([], "record,start,end,label\np1,0,20,baseline\np1,2.0E+01,40,LAD"),
        ([], "File;Onset (ms);Duration (ms);Label\np1.bdf;20000;20000;LAD\np1.bdf;0;20000;Baseline"),
        ([], "record,from,to,phase,dx\np1,,0:20,rest,LAD\np1,0:20,0:40,inflation,LAD\np1,40 s,,post,LAD"),
    ],
)
def test_annotations_and_label_files_mark_the_same_windows(
    occlusion, write_edf, tmp_path, annotations, label_text
):
    write_edf(tmp_path / "p1.bdf", occlusion, annotations)
    if label_text:
        (tmp_path / "labels.csv").write_text(label_text)
    table = read_ecg(tmp_path, n_jobs=1)
    assert table.get_column("TIME").tolist() == [10, 20, 30, 40]
    assert get_labels(table) == ["healthy", "LAD", "LAD", "?"]
    assert table.get_column("V2__st60") == pytest.approx([0, 200, 200, 40], abs=5)


def test_artery_labels_what_follows_an_annotated_baseline(occlusion, write_edf, tmp_path):
    write_edf(tmp_path / "p1.bdf", occlusion, [(0, 20, "baseline")])
    (tmp_path / "labels.csv").write_text("record,artery\np1,LAD")
    assert get_labels(read_ecg(tmp_path, n_jobs=1)) == ["healthy", "LAD", "LAD", "LAD"]


@pytest.mark.parametrize(
    "annotation", [(0, None, "Resting ECG"), (1, None, "rest"), (0, 10, "baseline"), (0, None, "normal")]
)
def test_label_file_takes_priority_over_an_annotation(make_lead, write_edf, tmp_path, annotation):
    write_edf(tmp_path / "a.edf", {"V2": make_lead(10, 0)})
    write_edf(tmp_path / "b.edf", {"V2": make_lead(10, 200)}, [annotation])
    (tmp_path / "labels.csv").write_text("record,diagnosis\na,normal\nb,infarction")
    table = read_ecg(tmp_path, n_jobs=1)
    assert get_labels(table) == ["normal", "infarction"]
    assert "BASELINE" not in table.domain


def test_infarction_is_not_healthy_during_its_baseline(occlusion, write_edf, tmp_path):
    write_edf(tmp_path / "a.edf", occlusion, [(0, 20, "rest"), (20, 20, "exercise")])
    (tmp_path / "labels.csv").write_text("record,diagnosis\na,old infarction")
    assert set(get_labels(read_ecg(tmp_path, subtract_baseline=False, n_jobs=1))) == {"old infarction"}
