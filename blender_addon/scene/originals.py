"""The artist's own objects, from which a person or a garment is made."""

from collections.abc import Iterable, Sequence

import bpy
from bpy.types import Object

from . import avatars, crowds, current

_SURFACES = ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD")
_HOLDERS = ("ARMATURE", "EMPTY")


def among(chosen: Iterable[Object]) -> list[Object]:
    """Those that show, with all that an armature or an empty carries, and without avatars, crowds or bones' shapes."""
    chosen = [each for each in chosen if not _is_ours(each)]
    holders = [each for each in chosen if each.type in _HOLDERS]
    carried = [child for holder in holders for child in holder.children_recursive]
    carried += [each for each in current.objects() if each and armature_of(each) in (*holders, *carried)]
    shapes = {bone.custom_shape for rig in bpy.data.objects if rig.pose for bone in rig.pose.bones}
    return [
        each
        for each in dict.fromkeys([*chosen, *(each for each in carried if not each.hide_render)])
        if (each.type in _SURFACES or each.is_instancer)
        and each not in shapes
        and each.visible_get()
        and not _is_ours(each)
    ]


def armature_of(part: Object) -> Object | None:
    """The one that deforms it, or from one of whose bones it hangs."""
    for modifier in part.modifiers:
        if isinstance(modifier, bpy.types.ArmatureModifier) and modifier.object:
            return modifier.object
    held = bone_child(part)
    return held.parent if held else part.find_armature()


def bone_child(part: Object | None) -> Object | None:
    """The object itself or its nearest ancestor that has a bone for its parent."""
    while part is not None and not (part.parent and part.parent.type == "ARMATURE" and part.parent_type == "BONE"):
        part = part.parent
    return part


def name_of(parts: Sequence[Object]) -> str:
    """That of their armature, or else of the first."""
    return (armature_of(parts[0]) or parts[0]).name


def hide(parts: Sequence[Object]) -> None:
    """From the viewport and from renders. Their armatures go too, unless those move anything else that shows."""
    for part in parts:
        part.hide_render = True
    _hide(parts)
    in_use = {armature_of(each) for each in current.objects() if each and each.visible_get()}
    _hide(rig for rig in map(armature_of, parts) if rig and rig not in in_use and not _is_ours(rig))


def _hide(objects: Iterable[Object]) -> None:
    for each in objects:
        if each in current.objects().values():
            each.hide_set(True)


def _is_ours(candidate: Object) -> bool:
    return avatars.cloud_of(candidate) is not None or avatars.is_proxy(candidate) or crowds.is_crowd(candidate)
