"""Fills wheels/ and builds the extension zip in dist/. It needs only Python and pip."""

import argparse
import platform
import subprocess
import sys
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path

import locks

ROOT = Path(__file__).resolve().parent
ADDON = ROOT / "blender_addon"
MODELS_SCRIPT = ROOT.joinpath("backend", *locks.MODELS_MODULE.split(".")).with_suffix(".py")
# What the zip takes from elsewhere in the project. The modules import only the standard library.
BORROWED = {
    "LICENSE": ROOT / "LICENSE",
    "locks/__init__.py": ROOT / "locks/__init__.py",
    "cleanup.py": ROOT / "backend/shellsplat/core/cleanup.py",
    "sequences.py": ROOT / "backend/shellsplat/core/sequences.py",
    "crowd_defaults.py": ROOT / "backend/shellsplat/crowd/defaults.py",
}
# Blender's name for each platform, and the wheel tags that run on it.
PLATFORMS = {
    "linux-x64": [*(f"manylinux_2_{glibc}_x86_64" for glibc in range(28, 16, -1)), "manylinux2014_x86_64"],
    "windows-x64": ["win_amd64"],
    "macos-arm64": [f"macosx_{locks.MACOS}_0_arm64"],
}
PYTHONS = {"4.5": "3.11", "5.2": "3.13", "5.3": "3.13"}  # by Blender version


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


def fill(folder: Path, target: str, offline: str | None) -> None:
    """The backend's wheel and pip's. For an `offline` Blender version, also what is locked, and the models."""
    for stale in folder.glob("*.whl"):
        stale.unlink()
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    download: tuple[str | Path, ...] = ("download", *locks.PIP_OPTIONS, "--dest", folder)
    pip(*download, "--requirement", locks.PIP)
    if not offline:
        return
    subprocess.run([sys.executable, "-I", MODELS_SCRIPT, folder / "models"], check=True)
    tags = [f"--platform={tag}" for tag in PLATFORMS[target]]
    wanted: tuple[str | Path, ...] = (*download, *tags, "--python-version", PYTHONS[offline], "--requirement")
    pip(*wanted, locks.packages(target))
    if locks.CPU_TORCH in locks.files(target):
        for source in locks.CPU_TORCH_SOURCES:
            with suppress(subprocess.CalledProcessError):
                return pip(*wanted, locks.CPU_TORCH, *source)
        print("build_addon.py: found no CPU build of torch, so this zip cannot use GSM checkpoints", file=sys.stderr)


def build(target: str, offline: str | None, output: Path, wheels: Path) -> Path:
    manifest = (ADDON / "blender_manifest.toml").read_text("utf-8")
    wheels = wheels / target
    wheels.mkdir(parents=True, exist_ok=True)
    fill(wheels, target, offline)
    suffix = f"-offline-{offline}" if offline else ""
    path = output / f"shellsplat-{tomllib.loads(manifest)['version']}-{target}{suffix}.zip"
    output.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")  # which the next build replaces
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("blender_manifest.toml", f'platforms = ["{target}"]\n{manifest}')
        for name, source in BORROWED.items():
            archive.write(source, name)
        for source in (*locks.files(target), locks.SMPLX):
            archive.write(source, source.relative_to(ROOT))
        for source in sorted(ADDON.rglob("*.py")):
            archive.write(source, source.relative_to(ADDON))
        for wheel in sorted(wheels.glob("*.whl")):
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
        for model in sorted(wheels.glob("models/[!.]*")) if offline else ():
            archive.write(model, f"models/{model.name}")
    return partial.replace(path)


def main() -> None:
    here = {"Windows": "windows-x64", "Darwin": "macos-arm64"}.get(platform.system(), "linux-x64")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", nargs="+", choices=PLATFORMS, default=[here], help=f"default: {here}")
    parser.add_argument(
        "--offline", metavar="BLENDER", nargs="?", choices=PYTHONS,
        const="4.5" if sys.version_info < (3, 13) else "5.3",
        help="bundle every wheel for that Blender version's Python (default: the one nearest this Python)",
    )  # fmt: skip
    parser.add_argument("--output", type=Path, default=ROOT / "dist")
    parser.add_argument("--wheels", type=Path, default=ROOT / "wheels")
    options = parser.parse_args()
    for target in options.platform:
        try:
            print(build(target, options.offline, options.output, options.wheels))
        except subprocess.CalledProcessError:
            sys.exit(f"build_addon.py: pip could not get the wheels for {target}")


if __name__ == "__main__":
    main()
