import os
import subprocess
import sys

_FILES = {
    "__init__": "",
    "constants": "STEP = 1",
    "helpers": """
from shellsplat.core.kernels import inline
from toy.constants import STEP
@inline
def advance(x):
    return x + STEP
""",
    "user": """
from shellsplat.core.kernels import kernel
from toy.helpers import advance
@kernel
def run(x):
    return advance(x)
""",
    "bystander": """
from shellsplat.core.kernels import kernel
@kernel
def run(x):
    return -x
""",
}
_REPORT = """
import pathlib, sys
from toy import bystander, user
for source in sys.argv[1:]:
    pathlib.Path("toy/helpers.py").write_text(source)
bystander.run(10)
print(user.run(10), len(user.run.stats.cache_hits), len(bystander.run.stats.cache_hits))
"""


def test_an_edit_recompiles_the_kernels_that_it_reaches_and_no_others(tmp_path):
    def result_and_cache_hits(*edit_while_running, **files):
        for name, source in files.items():
            (tmp_path / "toy" / f"{name}.py").write_text(source)
        command = [sys.executable, "-B", "-c", _REPORT, *edit_while_running]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "toy").mkdir()
    assert result_and_cache_hits(**_FILES) == ["11", "0", "0"]
    assert result_and_cache_hits() == ["11", "1", "1"]
    assert result_and_cache_hits(_FILES["helpers"].replace("+", "*"), constants="STEP = 2") == ["12", "0", "1"]
    assert result_and_cache_hits() == ["20", "0", "1"]


def test_kernels_are_cached_privately_when_the_install_and_the_home_are_read_only(tmp_path):
    """Files stand where the folders would be, which stops an administrator too."""
    (tmp_path / "toy").mkdir()
    for name in ("toy/__pycache__", "home"):
        (tmp_path / name).touch()
    (tmp_path / "toy" / "bystander.py").write_text(_FILES["bystander"])
    (tmp_path / "toy" / "library.py").write_text("import numba\n@numba.njit(cache=True)\ndef run(x):\n    return x")
    code = "from toy import bystander, library; print(bystander.run(10))"
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home")) | {"TMPDIR": str(tmp_path)}
    environment = os.environ | places | {"NUMBA_CACHE_DIR": ""}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment).split() == [b"-10"]
    (folder,) = tmp_path.glob("shellsplat-kernels*")
    assert list(folder.rglob("*.nbc"))
    assert not folder.stat().st_mode & 0o077
