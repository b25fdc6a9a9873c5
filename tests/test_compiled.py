import os
import subprocess
import sys

SCRIPT = "from semcom.compiled import compiled\nprint(compiled()(lambda x: 2 * x)(21))"


def test_loops_compile_where_no_cache_can_be_written(tmp_path):
    # A file where a folder is needed stops even root from writing.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    (tmp_path / "loop.py").write_text(SCRIPT)
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home"))
    done = subprocess.run([sys.executable, tmp_path / "loop.py"], env=environment, capture_output=True, text=True)
    assert done.stdout == "42\n", done.stderr
