"""What a file that is about to be replaced holds, which its name need not say.

An .npz may be an avatar or a motion, a .ply or .glb may be splats or a mesh, and any name may be wrong or a link.
Content that is of no known kind counts as a damaged file of the kind that its name says.
"""

import mmap
import re
import zipfile
from pathlib import Path

import msgspec

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike

_IMAGES = (".png", ".jpg", ".jpeg", ".webp", ".exr")
_VIDEOS = (".mp4", ".mov", ".mkv")
_SPLATS = (".ply", ".spz", ".glb", ".gltf")
# How files start, and the names under which they may be replaced.
_SIGNATURES = {
    rb"PK\x03\x04": (".npz",),
    rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP|v/1\x01": _IMAGES,
    rb"....ftyp|\x1a\x45\xdf\xa3": _VIDEOS,
    rb"ply\s|glTF|\x1f\x8b": _SPLATS,
    rb"BLENDER|\x28\xb5\x2f\xfd|HIERARCHY": (),  # a .blend, plain or compressed, and a BVH
}
_HEAD = 64  # bytes, which hold a signature, or the name of a zip's first member
_FIRST_AVATAR_MEMBER = "format_version.npy"
_AVATAR_MEMBERS = {_FIRST_AVATAR_MEMBER, "description.npy", "skeleton/parents.npy"}  # in every version
_GLTF_SPLATS = "KHR_gaussian_splatting"
_GLB_JSON_LENGTH = slice(12, 16)
_GLB_JSON_START = 20
# A word that every file of a format holds, and one that only those with splats hold.
_SPLAT_MARKS = {
    ".ply": (b"ply", b"f_dc_0"),
    ".glb": (b"glTF", _GLTF_SPLATS.encode()),
    ".gltf": (b'"asset"', _GLTF_SPLATS.encode()),
}


class _Primitive(msgspec.Struct):
    extensions: dict[str, object] = {}


class _Mesh(msgspec.Struct):
    primitives: list[_Primitive] = []


class _Gltf(msgspec.Struct):
    meshes: list[_Mesh] = []


def check_kind(path: PathLike) -> None:
    """Refuses a name that stands for a file of another kind."""
    suffix = Path(path).suffix.lower()
    target = Path(path).resolve()
    if target.suffix.lower() not in (suffix, ""):
        raise ShellsplatError(f"{path} is a link to {target.name}, a file of another kind; choose another name")
    if suffix in (".npz", *_IMAGES, *_VIDEOS, *_SPLATS) and _has_content(target):
        head = _head(target)
        if any(re.match(start, head, re.DOTALL) and suffix not in names for start, names in _SIGNATURES.items()):
            raise ShellsplatError(f"{path} exists and is not what its name says; choose another name")


def check_avatar_target(path: PathLike) -> None:
    """An avatar may replace an avatar, whole or damaged."""
    target = Path(path)
    if _has_content(target) and not _is_avatar(target):
        raise ShellsplatError(f"{path} exists and is not an avatar; choose another name")
    if target.suffix.lower() not in (".npz", ""):
        raise ShellsplatError(f"cannot write {path}: an avatar's name ends in .npz")


def check_splat_target(path: PathLike) -> None:
    """Splats may not replace a plain point cloud, or anything that holds a mesh."""
    target = Path(path)
    suffix = target.suffix.lower()
    if suffix not in _SPLAT_MARKS or not _has_content(target):
        return
    with target.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        is_of_format, has_splats = (content.find(mark) >= 0 for mark in _SPLAT_MARKS[suffix])
        if is_of_format and not has_splats:
            raise ShellsplatError(f"{path} exists and holds no splats; choose another name")
        if is_of_format and (_ply_has_mesh(content) if suffix == ".ply" else _gltf_has_mesh(content)):
            raise ShellsplatError(f"{path} exists and holds a mesh besides splats; choose another name")


def _is_avatar(target: Path) -> bool:
    try:
        with zipfile.ZipFile(target) as archive:
            return set(archive.namelist()) >= _AVATAR_MEMBERS
    except zipfile.BadZipFile:
        head = _head(target)
        if head.startswith(b"PK"):
            return _FIRST_AVATAR_MEMBER.encode() in head
        return target.resolve().suffix.lower() == ".npz"


def _ply_has_mesh(content: mmap.mmap) -> bool:
    return re.search(rb"element\s+face\s+[1-9]", content[: content.find(b"end_header")]) is not None


def _gltf_has_mesh(content: mmap.mmap) -> bool:
    length = int.from_bytes(content[_GLB_JSON_LENGTH], "little")
    text = content[_GLB_JSON_START : _GLB_JSON_START + length] if content[:4] == b"glTF" else content[:]
    try:
        meshes = msgspec.json.decode(text, type=_Gltf).meshes
    except ValueError:
        return False
    return any(_GLTF_SPLATS not in primitive.extensions for mesh in meshes for primitive in mesh.primitives)


def _has_content(target: Path) -> bool:
    return target.is_file() and target.stat().st_size > 0


def _head(target: Path) -> bytes:
    with target.open("rb") as file:
        return file.read(_HEAD)
