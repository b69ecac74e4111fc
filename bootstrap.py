"""Sets up .venv on first use, then runs `test` or any shellsplat command in it: `python bootstrap.py demo`."""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

import locks

ROOT = Path(__file__).resolve().parent
BACKEND = ROOT / ".venv"
BLENDERS = {(3, 11): "4.5", (3, 13): "5.3"}  # the bpy that each Python can run


def environment(folder: Path, *requirements: str) -> Path:
    """The interpreter of a virtual environment that has the requirements. They are installed once."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    project = [(ROOT / name).read_text("utf-8") for name in ("pyproject.toml", "constraints.txt")]
    stamp = folder / f"installed-{hashlib.sha256(repr([*requirements, *project]).encode()).hexdigest()[:12]}"
    if not stamp.exists():
        print(f"Installing into {folder.name}; this takes a few minutes, once", flush=True)
        install = python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"
        if not python.exists():
            venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        if folder == BACKEND and (platform.system(), platform.machine()) == ("Linux", "x86_64"):
            install_cpu_torch(install)
        subprocess.run([*install, *requirements], cwd=ROOT, check=True)
        if folder == BACKEND:  # compiles the kernels, so that no later command waits for them
            subprocess.run([python, "-m", "shellsplat", "doctor"], check=True)
        stamp.touch()
    return python


def install_cpu_torch(install: tuple[str | Path, ...]) -> None:
    """Unless there is a torch already, which may be a CUDA build that was chosen on purpose."""
    if any(BACKEND.glob("lib/*/site-packages/torch")):
        return
    for source in locks.CPU_TORCH_SOURCES:
        command = [*install, *locks.PIP_OPTIONS, "--requirement", locks.CPU_TORCH, *source]
        if subprocess.run(command, check=False, stderr=subprocess.DEVNULL).returncode == 0:
            return
    print("PyTorch's index is out of reach, so torch comes with CUDA, a download of 3 GB. Ctrl+C stops it", flush=True)


def backend_environment(extras: str = "") -> Path:
    return environment(BACKEND, "--constraint", "constraints.txt", "--editable", f".{extras}")


def blender_environment(version: str) -> Path:
    """Each Blender has its own, as it needs other versions of NumPy than the backend."""
    return environment(ROOT / f".venv-blender{version}", f"bpy=={version}.*", "pytest")


def test(arguments: list[str]) -> int:
    python = backend_environment("[dev]")
    subprocess.run([python, "-m", locks.MODELS_MODULE, BACKEND / locks.MODELS_FOLDER], check=True)
    blenders = [path for path in os.environ.get("SHELLSPLAT_TEST_BLENDERS", "").split(os.pathsep) if path]
    if version := BLENDERS.get(sys.version_info[:2]):
        blenders.insert(0, str(blender_environment(version)))
    # The spinning threads of NumPy's BLAS would starve any other test process.
    variables = os.environ | {"SHELLSPLAT_TEST_BLENDERS": os.pathsep.join(blenders), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run([python, "-m", "pytest", *arguments], cwd=ROOT, env=variables, check=False).returncode


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Shellsplat needs Python 3.11 or newer")
    try:
        if arguments[:1] == ["test"]:
            return test(arguments[1:])
        python = backend_environment()
    except subprocess.CalledProcessError:
        sys.exit("bootstrap.py: the installation failed, for the reason above")
    return subprocess.run([python, "-m", "shellsplat", *(arguments or ["--help"])], check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
