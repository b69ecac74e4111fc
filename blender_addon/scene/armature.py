"""The avatar's armature. Its bones have SMPL's names, and bend about their own X axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .clouds import Array
from .modes import edit_bones

_FINGERS = ("index", "middle", "ring", "pinky", "thumb")
_NEXT = {"pelvis": "spine1", "spine3": "neck", "left_wrist": "left_middle1", "right_wrist": "right_middle1"}
_PARTS = {
    "Fingers": (*_FINGERS, "hand"),
    "Arms": ("collar", "shoulder", "elbow", "wrist"),
    "Legs": ("hip", "knee", "ankle", "foot"),
}
_COLORS = {"left": "THEME04", "right": "THEME01"}


def fit(rig: Any, names: Sequence[str], parents: Array, joints: Array) -> None:
    """Creates the bones, or moves them to another body's joints. Poses, constraints and added bones are kept."""
    old = rig.data.bones
    if all(name in old and np.allclose(old[name].head_local, joint, atol=1e-6) for name, joint in zip(names, joints)):
        return
    added = [name for name in names if name not in old]
    with edit_bones(rig) as bones:
        for index, name in enumerate(names):
            bone = bones.get(name) or bones.new(name)
            bone.head, bone.tail = joints[index], _tail(index, names, parents, joints)
            bone.align_roll((0, 0, 1) if any(word in name for word in (*_FINGERS, "ankle", "foot")) else (0, -1, 0))
            if name in added and parents[index] >= 0:
                bone.parent = bones[names[parents[index]]]
    rig.id_data.update_tag()
    for name in added:
        _tidy(rig.data, rig.data.bones[name])


def _tail(index: int, names: Sequence[str], parents: Array, joints: Array) -> Array:
    name, children = names[index], np.flatnonzero(parents == index)
    if name == "head":
        return joints[index] + (0, 0, 0.17)
    if _NEXT.get(name) in names:
        return joints[names.index(_NEXT[name])]
    if len(children):
        return joints[children[0]]
    return joints[index] + ((0, -0.07, 0) if name.endswith("foot") else 0.8 * (joints[index] - joints[parents[index]]))


def _tidy(armature: Any, bone: Any) -> None:
    part = next((part for part, words in _PARTS.items() if any(word in bone.name for word in words)), "Spine")
    collection(armature, part).assign(bone)
    bone.color.palette = _COLORS.get(bone.name.partition("_")[0], "THEME09")


def collection(armature: Any, name: str) -> Any:
    return armature.collections_all.get(name) or armature.collections.new(name)


def hip_height(rig: Any) -> float:
    return rig.data.bones["left_hip"].head_local.z
