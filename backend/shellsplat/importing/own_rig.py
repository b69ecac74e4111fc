"""Puts the rig that a character came with into SMPL-H's terms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shellsplat.body.joints import SIDES, SMPL_H
from shellsplat.body.skinning import JOINTS_PER_GAUSSIAN, SkinWeights
from shellsplat.core import rotations
from shellsplat.core.arrays import Array, nearest_points
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.kernels import kernel
from shellsplat.formats.textured_mesh import Bones, TexturedMesh
from shellsplat.motion.bone_map import REQUIRED
from shellsplat.motion.bone_names import words
from shellsplat.motion.capture import Capture
from shellsplat.motion.matching import matched_bones
from shellsplat.motion.rigify import rejoined

_MOST_BONES = 5000
_VRM_TRUNK = {"pelvis": "hips", "spine1": "spine", "spine2": "chest", "neck": "neck", "head": "head"}
_VRM_LIMBS = {
    "hip": "UpperLeg", "knee": "LowerLeg", "ankle": "Foot", "foot": "Toes",
    "collar": "Shoulder", "shoulder": "UpperArm", "elbow": "LowerArm", "wrist": "Hand",
    "thumb1": "ThumbMetacarpal", "thumb2": "ThumbProximal", "thumb3": "ThumbDistal",
} | {
    f"{finger}{number}": name + part
    for finger, name in {"index": "Index", "middle": "Middle", "ring": "Ring", "pinky": "Little"}.items()
    for number, part in enumerate(("Proximal", "Intermediate", "Distal"), 1)
}  # fmt: skip
_VRM = _VRM_TRUNK | {f"{side}_{joint}": side + bone for side in SIDES for joint, bone in _VRM_LIMBS.items()}
_VRM_CHESTS = ("upperChest", "chest", "spine")
_PELVIS = SMPL_H.index("pelvis")


def own_rig(bones: Bones | None, meshes: Sequence[TexturedMesh]) -> tuple[dict[str, Array], tuple[TexturedMesh, ...]]:
    """The places of the joints that were found, and the meshes with weights for SMPL-H's joints.

    Without a humanoid rig there are no joints, and no mesh has weights.
    """
    matches = _matches(bones) if bones else {}
    owners = _owners(bones, matches) if bones and matches else None
    rigged = [mesh if owners is None else _reweighted(mesh, owners) for mesh in meshes]
    bound = [(mesh.vertices, mesh.skin_weights) for mesh in rigged if mesh.skin_weights is not None]
    if bones is None or not matches or not bound:
        return {}, tuple(replace(mesh, skin_weights=None) for mesh in meshes)

    points = np.concatenate([vertices for vertices, _ in bound])
    weights = SkinWeights.concatenate([each for _, each in bound])
    for index, mesh in enumerate(rigged):
        if mesh.skin_weights is None:  # it hangs from no bone, so it goes with what is nearest
            rigged[index] = replace(mesh, skin_weights=weights[nearest_points(points, mesh.vertices)])
    return {joint: bones.positions[matches[joint]] for joint in SMPL_H if joint in matches}, tuple(rigged)


def merged_weights(joints: Array, weights: Array) -> SkinWeights:
    """The strongest of SMPL-H's joints, from lists [N, K] in which a joint may come more than once."""
    merged = SkinWeights(
        np.zeros((len(joints), JOINTS_PER_GAUSSIAN), np.uint8), np.zeros((len(joints), JOINTS_PER_GAUSSIAN), np.float32)
    )
    _merge(joints.astype(np.uint8), weights.astype(np.float32), len(SMPL_H), merged.joints, merged.weights)
    return merged


def _matches(bones: Bones) -> dict[str, int]:
    """A bone for each joint that has one to itself. There are none unless all the limbs are found."""
    matches = _from_table(bones.humanoid)
    if not matches.keys() >= set(REQUIRED):
        matches = _from_names(bones)
    if not matches.keys() >= set(REQUIRED):
        return {}
    claimants = {matches[joint]: joint for joint in (*matches, *REQUIRED)}
    return {joint: bone for joint, bone in matches.items() if claimants[bone] == joint}


def _from_table(humanoid: dict[str, int]) -> dict[str, int]:
    chest = next((name for name in _VRM_CHESTS if name in humanoid), "")
    return {joint: humanoid[name] for joint, name in (_VRM | {"spine3": chest}).items() if name in humanoid}


def _from_names(bones: Bones) -> dict[str, int]:
    kept = np.flatnonzero(bones.deforms)
    if not len(REQUIRED) <= len(kept) <= _MOST_BONES:
        return {}
    names = tuple(bones.names[bone] for bone in kept)
    parents = np.where(bones.parents[kept] < 0, -1, np.searchsorted(kept, bones.parents[kept]))
    places = bones.positions[kept]
    unturned = np.tile(rotations.IDENTITY, (1, len(kept), 1))
    try:
        found = matched_bones(Capture("the rig", names, parents, places, unturned, places[None], fps=1))
    except ShellsplatError:  # its limbs are not joined as a person's are
        return {}
    matches = {joint: bones.names.index(name) for joint, name in found.joints.items()}
    return matches if found.missing else _with_named_trunk(bones, matches)


def _with_named_trunk(bones: Bones, matches: dict[str, int]) -> dict[str, int]:
    """3ds Max's biped hangs its legs from the spine and its arms from the neck, a bone above the pelvis and chest."""
    pelvis = matches["pelvis"]
    chest = matches["spine3"]
    named = dict(matches)
    below = int(bones.parents[pelvis])
    if "spine" in words(bones.names[pelvis]) and below >= 0 and "pelvis" in words(bones.names[below]):
        named |= {"pelvis": below, "spine1": pelvis, "spine2": matches["spine1"]}
    if "neck" in words(bones.names[chest]) and chest != pelvis and bones.parents[chest] >= 0:
        named |= {"neck": chest, "spine3": int(bones.parents[chest])}
    return named


def _owners(bones: Bones, matches: dict[str, int]) -> Array:
    """[J] the joint of each bone, or of its nearest ancestor that has one; -1 for nodes outside the skeleton."""
    parents, _ = rejoined(bones.names, bones.parents, None)
    joints = {bone: SMPL_H.index(joint) for joint, bone in matches.items()}
    owners = np.empty(len(parents), int)
    for start in range(len(parents)):
        bone = start
        while bone >= start and bone not in joints:  # those before it are settled
            bone = parents[bone]
        owners[start] = joints.get(bone, owners[bone] if bone >= 0 else -1)
    return owners


def _reweighted(mesh: TexturedMesh, owners: Array) -> TexturedMesh:
    if mesh.skin_weights is None or (owners[mesh.skin_weights.joints] < 0).all():
        return replace(mesh, skin_weights=None)
    joints = np.where(owners < 0, _PELVIS, owners)[mesh.skin_weights.joints]
    return replace(mesh, skin_weights=merged_weights(joints, mesh.skin_weights.weights))


@kernel
def _merge(
    joints: Array,  # [N, K]
    weights: Array,  # [N, K]
    joint_count: int,
    kept_joints: Array,  # [N, 4] out, zero on entry
    kept_weights: Array,  # [N, 4] likewise
) -> None:
    totals = np.zeros(joint_count, np.float32)
    for i in range(len(joints)):
        for k in range(joints.shape[1]):
            totals[joints[i, k]] += weights[i, k]
        kept = np.float32(0)
        for place in range(kept_joints.shape[1]):
            best = joints[i, 0]
            for joint in joints[i]:
                if totals[joint] > totals[best]:
                    best = joint
            kept_joints[i, place] = best
            kept_weights[i, place] = totals[best]
            kept += totals[best]
            totals[best] = 0
        for place in range(kept_joints.shape[1]):
            kept_weights[i, place] /= kept
        for joint in joints[i]:
            totals[joint] = 0
