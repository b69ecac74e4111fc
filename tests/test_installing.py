"""The package as users get it: it runs the main job outside the checkout, with nothing but its own files."""

import os
import shutil
import subprocess
import sys

import pytest

from compiled import compiled_kernels
from conftest import ROOT

_MAIN_JOB = """
import sys
sys.modules["torch"] = None  # as after a Set Up that could not get it
import shellsplat as ss
assert ss.__file__.startswith(sys.argv[1])
model = ss.load_model()
avatar = model.generate(seed=7).redress(model.generate(seed=8), "upper")
assert ss.render(avatar, pose=ss.load_motion("walk")[10], size=(64, 64))[..., 3].mean() > 0.05
ss.export(avatar, "a.ply")

from shellsplat.server.models import loaded
try:
    loaded(sys.argv[2])
except ss.ShellsplatError as error:
    print(error)
"""


def _pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps"], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(source, tmp_path):
    if source == "wheel":
        _pip("wheel", "--wheel-dir", tmp_path, ROOT)
    elif not (shutil.which("git") and (ROOT / ".git").exists()):
        pytest.skip("this is not a git checkout")
    _pip(
        "install",
        "--no-compile",
        "--target",
        tmp_path / "site",
        *(tmp_path.glob("*.whl") if source == "wheel" else [f"git+{ROOT.as_uri()}"]),
    )
    for path, name in compiled_kernels():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "site" / name)
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-c", _MAIN_JOB, tmp_path, ROOT / "tests/data/version1/model"]
    assert "needs PyTorch" in subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)
    assert (tmp_path / "a.ply").stat().st_size > 5_000_000
    assert (tmp_path / "site/shellsplat/study/page/index.html").exists()
