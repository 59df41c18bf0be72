import numpy as np
import pytest

from orangecontrib.ischemia import InputError, read_recording


def replace_bytes(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new, 1))


@pytest.mark.parametrize("unit", [b"\xb5V ", b"\xc2\xb5V", "\u03bcV".encode(), "\u03bcV".encode("shift_jis")])
def test_micro_sign_and_greek_mu_mean_microvolts(make_lead, write_edf, tmp_path, unit):
    path = write_edf(tmp_path / "a.edf", {"II": make_lead()})
    replace_bytes(path, b"uV ", unit)
    np.testing.assert_allclose(read_recording(path).microvolts[:, 0], make_lead())


def test_latin_1_annotation_does_not_hide_the_others(make_lead, write_edf, tmp_path):
    path = write_edf(tmp_path / "a.edf", {"II": make_lead()}, [(0, None, "gepr_ft"), (2, 1, "LAD")])
    replace_bytes(path, b"gepr_ft", "geprüft".encode("latin-1"))
    assert read_recording(path).read_events() == [(0, 0, "gepr?ft"), (2, 1, "LAD")]


def test_discontinuous_file_is_refused_only_if_it_has_a_pause(make_lead, write_edf, tmp_path):
    path = write_edf(tmp_path / "a.edf", {"II": make_lead()})
    replace_bytes(path, b"EDF+C", b"EDF+D")
    assert read_recording(path).duration == 4
    replace_bytes(path, b"+3\x14\x14", b"+9\x14\x14")
    with pytest.raises(InputError, match="pauses"):
        read_recording(path)
