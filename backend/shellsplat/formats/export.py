"""Exporting posed Gaussians."""

from pathlib import Path

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.pose import Pose
from shellsplat.core.credits import write_credits
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.gaussians import Gaussians
from shellsplat.core.writing import writing
from shellsplat.formats.splats import WRITERS


def export(subject: Avatar | Gaussians, path: PathLike, pose: Pose | None = None, credits: bool = False) -> None:
    """Writes .ply, .spz, .glb or .gltf. With `credits`, an avatar's go beside it in NAME.credits.txt."""
    writer = WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise ShellsplatError(f"cannot write {path}: a splat file's name ends in {', '.join(WRITERS)}")
    if isinstance(subject, Gaussians) and (pose or credits):
        raise ShellsplatError("only an avatar can be exported with a pose or credits")
    gaussians = subject.posed(pose) if isinstance(subject, Avatar) else subject
    if not len(gaussians):
        raise ShellsplatError("there are no Gaussians to export")
    with writing(path) as partial:
        writer(partial, gaussians)
    if credits and isinstance(subject, Avatar):
        write_credits(path, subject.credits)
