"""The avatar's armature: which bone is which joint, and how the artist has changed it.

Each bone carries its joint's name in a custom property, so it may be renamed. The armature records the skeleton that
was last delivered, and whatever differs from that record is the artist's work. Joints are in avatar space, which
`applied` takes to the armature's.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Armature, Bone, BoneCollection, EditBone, Object, PoseBone

from . import affine, bone_layout
from .clouds import Array
from .modes import edit_bones

JOINT = "shellsplat_joint"  # the property of a bone that names its joint or its IK control
# The IK controls, which are no joints, and the joint that each moves.
CONTROLS = {
    "left_hand_ik": "left_wrist",
    "right_hand_ik": "right_wrist",
    "left_foot_ik": "left_ankle",
    "right_foot_ik": "right_ankle",
}
_RECORD = "shellsplat_skeleton"
_HELPER_CONSTRAINT = "Shellsplat Helper"


@dataclass(frozen=True)
class _Record:
    """A delivered skeleton. Every list but `applied` has an entry for each joint."""

    names: list[str]
    labels: list[str]  # the bones' names
    roles: list[str]
    parents: list[int]
    sources: list[int]
    heads: list[list[float]]
    applied: list[list[float]] = field(default_factory=lambda: np.eye(4).tolist())


def data_of(rig: Object) -> Armature:
    return cast(Armature, rig.data)


def bones(rig: Object) -> dict[str, Bone]:
    """The bone of each joint and IK control. Without a record, as in files of version 1, names identify them."""
    record = _record(rig)
    labels = dict(zip(record.names, record.labels)) if record else {}
    claims: dict[str, list[Bone]] = {}
    for bone in data_of(rig).bones:
        if joint := bone.get(JOINT, None if record else bone.name):
            claims.setdefault(str(joint), []).append(bone)
    # A duplicated bone inherits the property, and gets a longer name.
    return {
        joint: min(rivals, key=lambda bone: (bone.name != labels.get(joint), len(bone.name), bone.name))
        for joint, rivals in claims.items()
    }


def bone_names(rig: Object) -> dict[str, str]:
    """The present name of each joint's bone, which its vertex group must have too."""
    return {joint: bone.name for joint, bone in bones(rig).items()}


def pose_bones(rig: Object) -> dict[str, PoseBone]:
    assert rig.pose
    return {joint: rig.pose.bones[name] for joint, name in bone_names(rig).items()}


def roles(rig: Object) -> dict[str, str]:
    """Empty for an armature of version 1."""
    record = _record(rig)
    return dict(zip(record.names, record.roles)) if record else {}


def applied(rig: Object) -> Array:
    """The location, rotation and scale that were applied to the armature: a matrix [4, 4] from avatar space to its."""
    record = _record(rig)
    if record is None:
        return np.eye(4)
    matrix = _recovered(record, bones(rig))
    return np.array(record.applied) if matrix is None else matrix


def hip_height(rig: Object) -> float:
    """In metres."""
    hip = bones(rig).get("left_hip")
    return float(heads(rig, [hip])[0, 2]) if hip else bone_layout.HIP_HEIGHT


def heads(rig: Object, chosen: list[Bone]) -> Array:
    """Where bones start at rest, [N, 3] in avatar space."""
    return affine.transformed(np.linalg.inv(applied(rig)), np.reshape([bone.head_local for bone in chosen], (-1, 3)))


def collection(armature: Armature, name: str) -> BoneCollection:
    return armature.collections_all.get(name) or armature.collections.new(name)


def edits(rig: Object) -> dict[str, Array]:
    """The artist's skeleton as arrays for the backend, or nothing if it is the delivered one.

    A deleted joint of the body is listed as it was delivered, because the skin needs it.
    """
    rig.update_from_editmode()
    record = _record(rig)
    if record is None:
        return {}
    present = _with_added(rig, record)
    names = [name for name, role in zip(record.names, record.roles) if role != "other"]
    added = [name for name in present if name not in names]
    names += sorted(added, key=lambda name: len(present[name].parent_recursive))  # parents first
    rows = {present[name].name: row for row, name in enumerate(names) if name in present}
    joints = dict(zip(record.names, np.array(record.heads)))
    joints |= {name: head for name, head in zip(present, heads(rig, [*present.values()])) if _moved(joints, name, head)}
    labels = dict(zip(record.names, record.labels)) | {name: bone.name for name, bone in present.items()}
    old_parents = {name: record.names[parent] for name, parent in zip(record.names, record.parents) if parent >= 0}

    def parent_of(name: str) -> int:
        old = old_parents.get(name)
        if old in names and (name not in present or old not in present):
            return names.index(old)
        ancestors = present[name].parent_recursive if name in present else []
        return next((rows[bone.name] for bone in ancestors if bone.name in rows), -1)

    arrays = {
        "skeleton/names": np.array(names),
        "skeleton/parents": np.array([parent_of(name) for name in names]),
        "skeleton/joints": np.array([joints[name] for name in names]),
        "skeleton/labels": np.array([labels[name] for name in names]),
    }
    delivered = (record.names, record.parents, record.heads, record.labels)
    return {} if tuple(array.tolist() for array in arrays.values()) == delivered else arrays


def fit(rig: Object, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Creates the bones of a delivered avatar, or moves them to its joints. Call it before naming vertex groups.

    The joints hold the moves that `edits` reported. Tails and rolls keep their difference from the usual ones, and
    names, parents, constraints, poses and added bones stay. An armature of version 1 keeps its moved joints and its
    applied transform if the first avatar that it is fitted to has the body that it was made for.
    """
    rig.update_from_editmode()
    names = list(description["joints"])
    delivered = _Record(
        names=names,
        labels=[description["bone_names"].get(name, name) for name in names],
        roles=list(description["roles"]),
        parents=arrays["skeleton/parents"].tolist(),
        sources=list(description["sources"]),
        heads=arrays["skeleton/joints"].tolist(),
    )
    previous = _record(rig)
    if previous:
        present = _with_added(rig, previous)
        # A bone that the artist added stays theirs, even if it has the name of a joint of another body, such as jaw.
        added = present.keys() - {name for name, role in zip(previous.names, previous.roles) if role != "other"}
        kept_roles = ["other" if name in added else role for name, role in zip(names, delivered.roles)]
        delivered = replace(delivered, roles=kept_roles, applied=applied(rig).tolist())
        targets = np.array(delivered.heads)
    else:
        delivered, present, targets = _adopted(rig, delivered)
    if previous is None or not _is_fitted(delivered, previous, present):
        _rebuild(rig, delivered, previous, present, targets)
    data_of(rig)[_RECORD] = json.dumps(asdict(delivered))


def _record(rig: Object) -> _Record | None:
    """None also for a damaged one, which the next `fit` replaces."""
    if not any(bone.get(JOINT) for bone in data_of(rig).bones):  # FBX files carry the record but not these
        return None
    try:
        record = _Record(**json.loads(data_of(rig)[_RECORD]))
        columns = (record.labels, record.roles, record.parents, record.sources)
        sound = all(len(column) == len(record.names) for column in columns)
        sound &= np.array(record.heads, float).shape == (len(record.names), 3)
        sound &= np.linalg.inv(record.applied).shape == (4, 4) and max(record.parents) < len(record.names)
    except (KeyError, TypeError, ValueError):
        return None
    return record if sound else None


def _moved(joints: Mapping[str, Array], name: str, head: Array) -> bool:
    return name not in joints or bool(np.linalg.norm(head - joints[name]) > 5 * affine.TOLERANCE)


def _recovered(record: _Record, present: Mapping[str, Bone]) -> Array | None:
    """Fingers and helpers have no say: they are many, and move together."""
    voters = [
        row
        for row, (name, role) in enumerate(zip(record.names, record.roles))
        if name in present and role not in ("finger", "helper")
    ]
    after = np.reshape([present[record.names[row]].head_local for row in voters], (-1, 3))
    return affine.recover(np.array(record.heads)[voters], after, np.array(record.applied))


def _with_added(rig: Object, record: _Record) -> dict[str, Bone]:
    """The bones by joint name, without the IK controls. An added bone goes by its own name, made unique."""
    identified = bones(rig)
    present = {name: identified[name] for name in record.names if name in identified}
    known = {bone.name for name, bone in identified.items() if name in present or name in CONTROLS}
    for bone in sorted(data_of(rig).bones, key=lambda bone: len(bone.parent_recursive)):
        if bone.name not in known:
            name = bone.name
            while name in present or name in record.names or name in CONTROLS:
                name += "_"
            present[name] = bone
    return present


def _adopted(rig: Object, delivered: _Record) -> tuple[_Record, dict[str, Bone], Array]:
    """For an armature with no record: the record, its bones by joint name, and where their heads belong [J, 3]."""
    present = {name: bone for name, bone in bones(rig).items() if name not in CONTROLS}
    targets = np.array(delivered.heads)
    matrix = _recovered(delivered, present)
    if matrix is None:
        return delivered, present, targets
    for row, name in enumerate(delivered.names):
        if name not in present and delivered.roles[row] != "helper":  # it was renamed, if a stranger stands there
            for stranger in [each for each in present if each not in delivered.names]:
                if np.allclose(present[stranger].head_local[:], affine.transformed(matrix, targets)[row], atol=1e-4):
                    present[name] = present.pop(stranger)
                    break
        if name in present:
            targets[row] = affine.transformed(np.linalg.inv(matrix), np.array([present[name].head_local]))[0]
    return replace(delivered, applied=matrix.tolist()), present, targets


def _is_fitted(delivered: _Record, previous: _Record, present: Mapping[str, Bone]) -> bool:
    if delivered.names != previous.names or not all(name in present for name in delivered.names):
        return False
    after = np.array([present[name].head_local for name in delivered.names])
    return bool(affine.agrees(np.array(delivered.applied), np.array(delivered.heads), after).all())


def _rebuild(
    rig: Object, delivered: _Record, previous: _Record | None, present: Mapping[str, Bone], targets: Array
) -> None:
    """Moves the heads to `targets` [J, 3], adds the missing bones and removes those of another model's skeleton."""
    labels = {name: bone.name for name, bone in present.items()}  # `present` does not outlive Edit Mode
    controls = {name: label for name, label in bone_names(rig).items() if name in CONTROLS}
    old_roles = dict(zip(previous.names, previous.roles)) if previous else {}
    created = [row for row, name in enumerate(delivered.names) if name not in labels and old_roles.get(name) != "other"]
    with edit_bones(rig) as edited:
        for name, role in old_roles.items():
            if role != "other" and name in labels and name not in delivered.names:
                edited.remove(edited[labels.pop(name)])
        joints: dict[str, EditBone] = {name: edited[label] for name, label in labels.items()}
        for row in created:
            joints[delivered.names[row]] = edited.new(delivered.labels[row])
        followers = [(edited[label], joints.get(CONTROLS[name])) for name, label in controls.items()]
        followers += [(bone, bone.parent) for name, bone in joints.items() if name not in delivered.names]
        layout = bone_layout.Layout(delivered.names, delivered.roles, delivered.parents, delivered.sources)
        layout.place([joints.get(name) for name in delivered.names], created, targets, delivered.applied, followers)
        for bone in edited:
            bone.pop(JOINT, None)
        for name, bone in (joints | {name: edited[label] for name, label in controls.items()}).items():
            if name in delivered.names or name in CONTROLS:
                bone[JOINT] = name
        labels = {name: bone.name for name, bone in joints.items()}
    rig.update_tag()
    for row in created:
        _finish(rig, delivered, row, labels)


def _finish(rig: Object, delivered: _Record, row: int, labels: Mapping[str, str]) -> None:
    """Gives a new bone its collection and colour, and a helper its constraint."""
    name = delivered.names[row]
    role = delivered.roles[row]
    bone = data_of(rig).bones[labels[name]]
    group = collection(data_of(rig), bone_layout.COLLECTIONS.get(role, "Other"))
    group.assign(bone)
    bone_layout.paint(bone, delivered.heads[row][0] if bpy.utils.flip_name(name) != name else 0)
    if delivered.sources[row] >= 0:
        group.is_visible = False
        assert rig.pose
        copy = cast(bpy.types.CopyTransformsConstraint, rig.pose.bones[bone.name].constraints.new("COPY_TRANSFORMS"))
        copy.name = _HELPER_CONSTRAINT
        copy.target = rig
        copy.subtarget = labels[delivered.names[delivered.sources[row]]]
        copy.target_space = "LOCAL_OWNER_ORIENT"  # which stays right when the artist rolls the source
        copy.owner_space = "LOCAL"
