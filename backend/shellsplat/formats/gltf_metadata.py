"""Who made a glTF or VRM file, and which of a VRM's nodes are which bones."""

from typing import Any

from msgspec import Struct, field

from shellsplat.formats.gltf_schema import Document

_OLD_THUMBS = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}


class _Bone(Struct):
    node: int = -1
    bone: str = ""


class _Humanoid(Struct, rename="camel"):
    human_bones: list[_Bone] | dict[str, _Bone] = field(default_factory=list)  # a list in version 0


class _Vrm(Struct):
    meta: dict[str, Any] = field(default_factory=dict)
    humanoid: _Humanoid = field(default_factory=_Humanoid)


def faces_backwards(document: Document) -> bool:
    """VRM 0 faces -Z, and all other glTF +Z."""
    return "VRM" in document.extensions and "VRMC_vrm" not in document.extensions


def humanoid_nodes(document: Document) -> dict[str, int]:
    """By the names of VRM 1."""
    bones = _vrm(document).humanoid.human_bones
    if isinstance(bones, dict):
        return {name: bone.node for name, bone in bones.items()}
    renamed = {side + old: side + new for side in ("left", "right") for old, new in _OLD_THUMBS.items()}
    return {renamed.get(bone.bone, bone.bone): bone.node for bone in bones}


def file_credits(document: Document, name: str) -> tuple[dict[str, Any], ...]:
    """From VRM's metadata, the extras that Sketchfab writes, or the copyright notice."""
    extras = document.asset.extras
    stated = {"copyright": document.asset.copyright, **(extras if isinstance(extras, dict) else {})}
    stated |= {key: value for key, value in _vrm(document).meta.items() if value and value != "Other"}

    def first(*keys: str) -> str:
        value = next((stated[key] for key in keys if stated.get(key)), "")
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    credit = {
        "title": first("title", "name") or name,
        "author": first("author", "authors", "copyright"),
        "licence": first("license", "licenseName", "licenseUrl", "otherLicenseUrl"),
        "source": first("source", "reference", "references"),
    }
    return (credit,) if credit["author"] or credit["licence"] else ()


def _vrm(document: Document) -> _Vrm:
    return document.extension("VRMC_vrm", _Vrm) or document.extension("VRM", _Vrm) or _Vrm()
