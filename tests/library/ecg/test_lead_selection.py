import numpy as np
import pytest

from orangecontrib.ischemia import read_ecg
from orangecontrib.ischemia.study.provenance import get_provenance

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("lacking_records", "is_kept"), [({0, 3, 6}, False), ({0, 1, 2, 3}, True)])
def test_lead_is_left_out_only_if_one_class_mostly_lacks_it(
    make_lead, write_edf, tmp_path, lacking_records, is_kept
):
    lead = make_lead()
    rows = ["record,diagnosis"]
    for index in range(12):
        names = ["V4", "V5"] if index in lacking_records else ["V4", "V5", "V6"]
        write_edf(tmp_path / f"e{index}.edf", dict.fromkeys(names, lead * (1 + index / 10)))
        rows.append(f"e{index},{'normal' if index % 3 else 'infarction'}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    table = read_ecg(tmp_path, n_jobs=1)
    assert ("V6__st60" in table.domain) == np.isnan(table.X).any() == is_kept
    assert any("class infarction lack" in caveat for caveat in get_provenance(table).caveats) != is_kept
