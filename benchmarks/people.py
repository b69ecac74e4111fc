"""Importing people: time, memory and accuracy. Rows for real people need ../shared."""

import resource
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import shellsplat
from benchmarks.frozen import Frozen, likeness, strides, torn_share
from benchmarks.timing import ROOT, SEEDS, median_seconds, report, run
from shellsplat.body.joints import BODY
from shellsplat.core import harmonics
from shellsplat.importing.person.finding import find_person
from shellsplat.importing.person.importer import avatar_of
from shellsplat.importing.sources import read_source
from shellsplat.loading import default_model

_PEOPLE = ROOT.parent / "shared" / "people"
_STANDING = ("relaxed", "a_pose", "at_ease", "hands_on_hips", "pointing", "cheering")
_CASES = 21
_EVERY_THIRD_WEARS = (
    "long_gown",
    "pencil_skirt",
    "flared_dress",
    "mini_skirt",
    "beach_dress",
    "denim_skirt",
    "shift_dress",
)
_TWO_PIECE = ("suit", "shirt_and_jeans", "overalls")  # in the dress slot, so their true split is not known
_COUNTS = (200_000, 2_000_000)
_JITTER = 0.0007  # metres, between the copies of a Gaussian


def _speed(folder: Path) -> None:
    posed = default_model().generate(SEEDS[0]).posed(shellsplat.POSES["at_ease"])
    random = np.random.default_rng(0)
    for count in _COUNTS:
        copies = posed[np.arange(count) % len(posed)]
        coefficients = 0.02 * random.standard_normal((count, 15, 3), np.float32)
        means = copies.means + _JITTER * random.standard_normal((count, 3), np.float32)
        scan = replace(copies, means=means, attributes=harmonics.own_frame_attributes(coefficients, copies.quats))
        shellsplat.export(scan, folder / "scan.ply")
        del copies, coefficients, means, scan
        command = (sys.executable, "-m", "shellsplat", "import-person", folder / "scan.ply", "-o", folder / "a.npz")
        seconds = median_seconds(lambda _, command=command: run(*command), 3)  # type: ignore[misc]
        report(f"import-person, {count:,} Gaussians of degree 3", seconds, unit="s")
        report("  peak memory", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, unit="MB")


def _frozen(folder: Path) -> None:
    model = default_model()
    poses = [*(shellsplat.POSES[name] for name in _STANDING), strides()[0]]
    figures = defaultdict(list)
    for case in range(_CASES):
        avatar = model.generate(SEEDS[0] + 100 + case)
        if case % 3 == 0:
            avatar = avatar.wear(model.piece(_EVERY_THIRD_WEARS[case // 3]))
        frozen = Frozen.of(avatar, poses[case % len(poses)], folder / "frozen.ply")
        measures = {
            ("likeness", "dB"): likeness(frozen.scan, frozen.imported),
            ("removed as hidden", "%"): 100 * frozen.removed_share(),
            ("over 10 cm off", "%"): 100 * frozen.far_off_share(),
            ("neighbours torn", "%"): 100 * torn_share(frozen.imported),
            ("joints of the body", "mm"): 1000 * frozen.body_joint_error(),
            ("joints with fingers", "mm"): 1000 * frozen.joint_errors().mean(),
        }
        if avatar.outfit.get("dress") not in _TWO_PIECE:
            measures |= {(f"IoU of {slot}", "%"): 100 * share for slot, share in frozen.overlaps().items()}
        for key, value in measures.items():
            figures[key].append(value)
    for (name, unit), values in figures.items():
        print(f"Frozen, {name} ({unit}): mean {np.mean(values):.2f}, each", *(f"{each:.3g}" for each in sorted(values)))


def _real() -> None:
    files = [*_PEOPLE.glob("characters/*.glb"), *_PEOPLE.glob("characters/*.vrm"), *_PEOPLE.glob("scans/*.*")]
    for path in sorted(files):
        source = read_source(path)
        scan = find_person(replace(source, joints={}) if "renderpeople" in path.name else source)
        avatar = avatar_of(scan, default_model())
        print(f"{path.name}: {likeness(scan, avatar):.1f} dB, {100 * torn_share(avatar):.2f} % torn", flush=True)
        if "renderpeople" in path.name:
            true = np.array([source.joints[name] for name in BODY]) @ scan.to_scan[:3, :3].T + scan.to_scan[:3, 3]
            found = avatar.skeleton.transforms(shellsplat.scanned_pose(avatar)).apply(avatar.skeleton.joints)
            errors = 1000 * np.linalg.norm(found[: len(BODY)] - true, axis=1)
            report("  joints against its rig, which was stripped", errors.mean(), unit="mm")
            print(" ", *(f"{name} {error:.0f}" for name, error in zip(BODY, errors)))


def measure(folder: Path, _: str | None) -> None:
    _speed(folder)
    _frozen(folder)
    if _PEOPLE.is_dir():
        _real()
