"""What a file that is about to be replaced holds, where its extension does not say.

An .npz may be an avatar or a motion, and a .ply or .glb may be splats or a mesh.
"""

import mmap
import zipfile
from pathlib import Path

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike

_AVATAR_MEMBERS = {"format_version.npy", "description.npy", "skeleton/parents.npy"}  # in every version
# A word that every file of a format holds, and one that only those with splats hold.
_SPLAT_MARKS = {
    ".ply": (b"ply", b"f_dc_0"),
    ".glb": (b"glTF", b"KHR_gaussian_splatting"),
    ".gltf": (b'"asset"', b"KHR_gaussian_splatting"),
}


def check_avatar_target(path: PathLike) -> None:
    """An avatar may replace an avatar, or an .npz that is too damaged to open."""
    target = Path(path)
    if not _has_content(target):
        return
    try:
        with zipfile.ZipFile(target) as archive:
            is_avatar = set(archive.namelist()) >= _AVATAR_MEMBERS
    except zipfile.BadZipFile:
        is_avatar = target.resolve().suffix.lower() == ".npz"
    if not is_avatar:
        raise ShellsplatError(f"{path} exists and is not an avatar; choose another name")


def check_splat_target(path: PathLike) -> None:
    """Splats may not replace a mesh or a plain point cloud."""
    target = Path(path)
    marks = _SPLAT_MARKS.get(target.suffix.lower())
    if marks is None or not _has_content(target):
        return
    with target.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        is_of_format, has_splats = (content.find(mark) >= 0 for mark in marks)
    if is_of_format and not has_splats:
        raise ShellsplatError(f"{path} exists and holds no splats; choose another name")


def _has_content(target: Path) -> bool:
    return target.is_file() and target.stat().st_size > 0
