import subprocess
import sys

OUTER_SOURCE = """
from orangecontrib.ischemia.parallel.jit import jit_compile
from .middle import inner

@jit_compile(allocates=False)
def outer():
    return inner()
"""
MIDDLE_SOURCE = (
    "import numba\nfrom . import constants\n@numba.njit\ndef inner():\n    return constants.VALUE\n"
)


def test_the_cache_is_invalidated_when_a_transitive_import_changes(tmp_path):
    (tmp_path / "loops").mkdir()
    (tmp_path / "loops/outer.py").write_text(OUTER_SOURCE)
    (tmp_path / "loops/middle.py").write_text(MIDDLE_SOURCE)

    def get_value_and_cache_hits(value):
        (tmp_path / "loops/constants.py").write_text(f"VALUE = {value}")
        script = "from loops.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, text=True).strip()

    assert [get_value_and_cache_hits(value) for value in (1, 1, 2)] == ["1 0", "1 1", "2 0"]
