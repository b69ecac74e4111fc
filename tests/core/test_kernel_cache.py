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
