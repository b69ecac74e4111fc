"""The one retargeter: from a capture on any humanoid skeleton to a motion on SMPL's."""

import numpy as np

from shellsplat.body.joints import BODY, HANDS, SIDES
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.rotations import IDENTITY, between, multiply, nlerp, rotate
from shellsplat.motion.bone_map import ChosenBones
from shellsplat.motion.bone_names import words
from shellsplat.motion.calibration import Tracks, across, alignments, middle, upper_trunk
from shellsplat.motion.capture import Capture, sampled_frames, with_bone_lengths
from shellsplat.motion.contacts import with_contacts
from shellsplat.motion.fingers import local_fingers
from shellsplat.motion.floor import grounded
from shellsplat.motion.hands import with_fingers
from shellsplat.motion.matching import match
from shellsplat.motion.motion import Motion, check_rate
from shellsplat.motion.up_axis import UP_AXES, guess_up

_LIMBS = {"hip": "knee", "knee": "ankle", "shoulder": "elbow", "elbow": "wrist"}
_BONES = [(f"{side}_{joint}", f"{side}_{child}") for side in SIDES for joint, child in _LIMBS.items()]
_STANDARD_JOINTS = dict(zip(BODY, STANDARD.joints))
_TRUNK = ("left_hip", "right_hip", "spine1", "spine2", "spine3", "neck")
_SHOULDERS = ("left_collar", "right_collar", "left_shoulder", "right_shoulder")
# Each joint's share in turning the shoulder line.
_TWIST_SHARES = {"spine1": 1 / 3, "spine2": 2 / 3, "spine3": 1.0, "left_collar": 1.0, "right_collar": 1.0}
_TRUNK_PASSES = 2
_MIN_FOOT = 0.08  # metres from the ankle, for a joint to show where the foot points
_MAX_COORDINATE = 1e12
_MAX_EXTENT = 1e6  # leg lengths


def retarget(
    capture: Capture,
    up: str | None = None,
    usual_up: str | None = None,
    bones: ChosenBones | None = None,
    fingers: Array | None = None,
) -> Motion:
    """Works out joints, bone axes, units and, unless it is given, the up axis.

    `usual_up` is for formats whose zero pose says nothing of the world's axes. `bones` overrides the matching.
    `fingers` [T, 30, 4] are for formats that hold the rotations of SMPL's own.
    """
    if up not in (None, *UP_AXES):
        raise ShellsplatError(f"the up axis is one of {', '.join(UP_AXES)}, not {up!r}")
    for values in (capture.rest, capture.rotations, capture.positions):
        if not -_MAX_COORDINATE < values.min() <= values.max() < _MAX_COORDINATE:
            raise ShellsplatError(f"{capture.name} holds numbers that are not finite, or far too large")
    check_rate(capture.name, capture.fps)
    capture = with_bone_lengths(capture)
    matches = match(capture, bones)
    scale = _scale(capture, matches)
    world = UP_AXES[up or guess_up(capture, matches, scale, usual_up)]
    source = {name: multiply(world, capture.rotations[:, joint]) for name, joint in matches.items()}
    located = {name: capture.positions[:, joint] for name, joint in matches.items()} | _toes(capture, matches, scale)
    positions = {name: rotate(world, track) * scale for name, track in located.items()}

    rotations = _body_rotations(source, positions)
    body = STANDARD.local(np.stack([rotations[name] for name in BODY], axis=1))
    if fingers is None:
        fingers = np.hstack([local_fingers(side, rotations[f"{side}_wrist"], source, positions) for side in SIDES])
    quats = with_contacts(with_fingers(STANDARD), np.hstack([body, fingers]), positions, capture.fps)
    root_motion = middle(positions, "hip") - rotate(body[:, 0], middle(_STANDARD_JOINTS, "hip") - STANDARD.joints[0])
    return grounded(Motion(capture.name, BODY + HANDS, quats, root_motion / STANDARD.hip_height, capture.fps))


def _scale(capture: Capture, matches: dict[str, int]) -> float:
    """From the capture's units to metres on the standard body, by the length of the legs."""
    legs = [[f"{side}_{name}" for name in ("hip", "knee", "ankle")] for side in SIDES]
    some = capture.positions[sampled_frames(len(capture.positions))]
    bones = np.diff(some[:, [[matches[name] for name in leg] for leg in legs]], axis=2)
    length = np.median(np.linalg.norm(bones, axis=-1).sum(axis=-1).mean(axis=-1))
    if not length * _MAX_EXTENT > np.abs(some).max():
        raise ShellsplatError(f"the legs of {capture.name} have no length")
    return float(np.linalg.norm(np.diff([*map(STANDARD.joint, legs[0])], axis=0), axis=1).sum() / length)


def _toes(capture: Capture, matches: dict[str, int], scale: float) -> Tracks:
    """The middle of each foot's joints that are far enough from the ankle to show where it points."""
    toes = {}
    for side in SIDES:
        ankle = matches[f"{side}_ankle"]
        is_below = np.arange(len(capture.joints)) == ankle
        for joint, parent in enumerate(capture.parents):
            is_below[joint] |= parent >= 0 and is_below[parent] and "heel" not in words(capture.joints[joint])
        is_far = np.linalg.norm(capture.positions[0] - capture.positions[0, ankle], axis=1) * scale > _MIN_FOOT
        if (is_below & is_far).any():
            toes[f"{side}_toes"] = capture.positions[:, is_below & is_far].mean(axis=1)
    return toes


def _body_rotations(source: Tracks, positions: Tracks) -> Tracks:
    """Of each joint of the body from the T-pose, in the world."""
    rotations = {name: multiply(source[name], aligned) for name, aligned in alignments(source, positions).items()}
    for name, parent in zip(BODY, STANDARD.parents):
        rotations.setdefault(name, rotations[BODY[parent] if parent >= 0 else name])
    for _ in range(_TRUNK_PASSES):
        _aim_trunk(rotations, positions)
    for joint, child in _BONES:  # twist bones and stretchy rigs bend limbs in ways that the rotations do not tell
        pointing = rotate(rotations[joint], STANDARD.joint(child) - STANDARD.joint(joint))
        rotations[joint] = multiply(between(pointing, positions[child] - positions[joint]), rotations[joint])
    return rotations


def _aim_trunk(rotations: Tracks, positions: Tracks) -> None:
    """Turns the spine so that the shoulder line and the trunk as a whole lie as the capture's do."""
    twist = between(across(_trunk_joints(rotations), "shoulder"), across(positions, "shoulder"))
    for name, share in _TWIST_SHARES.items():
        rotations[name] = multiply(nlerp(IDENTITY, twist, share), rotations[name])
    own = {name: track for name, track in _trunk_joints(rotations).items() if name in positions}
    lean = between(upper_trunk(own) - middle(own, "hip"), upper_trunk(positions) - middle(positions, "hip"))
    for name in _TWIST_SHARES:
        rotations[name] = multiply(lean, rotations[name])


def _trunk_joints(rotations: Tracks) -> Tracks:
    """Where the standard body has them, from its pelvis."""
    joints: dict[str, Array] = {"pelvis": np.zeros(3)}
    for name in (*_TRUNK, *_SHOULDERS):
        parent = BODY[STANDARD.parents[BODY.index(name)]]
        joints[name] = joints[parent] + rotate(rotations[parent], _STANDARD_JOINTS[name] - _STANDARD_JOINTS[parent])
    return joints
