"""Exporting posed Gaussians."""

from pathlib import Path

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.pose import Pose
from shellsplat.core.credits import write_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.kinds import check_splat_target
from shellsplat.core.writing import check_writable, writing
from shellsplat.formats.splats import WRITERS


def export(subject: Avatar | Gaussians, path: PathLike, pose: Pose | None = None, credits: bool | None = None) -> None:
    """Writes .ply, .spz, .glb or .gltf. An avatar's credits go beside it in NAME.credits.txt, unless turned off."""
    if isinstance(subject, Gaussians) and (pose or credits):
        raise ShellsplatError("only an avatar can be exported with a pose or credits")
    gaussians = subject.posed(pose) if isinstance(subject, Avatar) else subject
    if not len(gaussians):
        raise ShellsplatError("there are no Gaussians to export")
    write_splats(path, gaussians, subject.antialiased if isinstance(subject, Avatar) else True)
    write_credits(path, subject.credits if isinstance(subject, Avatar) and (credits or credits is None) else ())


def write_splats(path: PathLike, gaussians: Gaussians, antialiased: bool) -> None:
    """There may be none, as in a frame of a sequence. A file has one rule of antialiasing, which is the majority's."""
    uncompensated = int(np.count_nonzero(gaussians.attributes.get("uncompensated", 0)))
    check_splat_output(path)
    with writing(path) as partial:
        WRITERS[Path(path).suffix.lower()](partial, gaussians, antialiased and 2 * uncompensated <= len(gaussians))


def check_splat_output(path: PathLike) -> None:
    if Path(path).suffix.lower() not in WRITERS:
        raise ShellsplatError(f"cannot write {path}: a splat file's name ends in {', '.join(WRITERS)}")
    check_writable(path)
    check_splat_target(path)
