import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.ischemia import InputError, read_ecg
from orangecontrib.ischemia.ecg.median_beats import load_median_beats

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_filtered_rows_are_traced_to_their_beats_and_baselines(make_lead, write_edf, tmp_path):
    for name, gain in (("a", 1), ("b", 2)):
        lead = gain * np.r_[make_lead(8, 0), make_lead(4, 200)]
        write_edf(tmp_path / f"{name}.edf", {"V2": lead}, [(0, 8, "baseline"), (8, 4, "LAD")])
    rows = read_ecg(tmp_path, n_jobs=1)[[3, 1]]
    beats = load_median_beats(rows, n_jobs=1)
    peaks = beats.beats[:, 0].max(axis=1)
    assert beats.leads == ["V2"]
    assert beats.rr_intervals == pytest.approx([0.8] * 4, abs=0.01)
    assert peaks[beats.row_windows] == pytest.approx([2400, 1200], rel=0.05)
    assert peaks[np.ravel(beats.baseline_windows)] == pytest.approx([2400, 1200], rel=0.05)
    assert not set(beats.row_windows) & set(np.ravel(beats.baseline_windows))

    (tmp_path / "b.edf").unlink()
    with pytest.raises(InputError, match=r"b\.edf cannot be measured again"):
        load_median_beats(rows, n_jobs=1)


def test_table_that_is_not_from_recordings_has_no_beats():
    assert load_median_beats(Table("iris")) is None
