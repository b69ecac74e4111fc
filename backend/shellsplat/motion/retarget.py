"""The one retargeter: from a capture on any humanoid skeleton to a motion on SMPL's."""

from dataclasses import replace

import numpy as np

from shellsplat.body.joints import BODY, FINGERS, HANDS, SIDES
from shellsplat.body.standard import STANDARD, clearance
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.rotations import IDENTITY, between, from_degrees, inverse, multiply, rotate
from shellsplat.motion.capture import Capture
from shellsplat.motion.matching import match
from shellsplat.motion.motion import Motion
from shellsplat.motion.presets import HAND_POSES

# How each choice of up axis rotates into ours.
UP_AXES = {"z": IDENTITY, "y": from_degrees(x=90), "x": from_degrees(y=-90), "-y": from_degrees(x=-90)}
_UP = np.array([0.0, 0, 1])
_LEFT = np.array([1.0, 0, 0])
_LIMBS = {"hip": "knee", "knee": "ankle", "shoulder": "elbow", "elbow": "wrist"}
_BONES = [(f"{side}_{joint}", f"{side}_{child}") for side in SIDES for joint, child in _LIMBS.items()]

_FLOOR_QUANTILE = 0.25  # of the body's clearance over time
# Legs of other proportions leave feet a little above or below the floor. Only a real leap leaves it.
_CLEARANCES = (0.03, 0.08, 100)  # metres
_KEPT_CLEARANCES = (0, 0.08, 100)
_SNAP_COSINE = 0.94  # 20 degrees
_STAR_POSE_SPLAY = 0.22  # the sine of a leg's angle from the vertical
_STILL_COSINE = 0.999  # of half a finger joint's rotation
# The cost of a guess at the up axis.
_GUESS_FRAMES = 200
_LEAN_COST = 0.6
_MAX_OFF_FLOOR_COST = 0.35
_UNUSUAL_COST = 0.2


def retarget(capture: Capture, up: str | None = None, usual_up: str = "y") -> Motion:
    """Works out joints, rest pose, units and, unless it is given, the up axis."""
    if up not in (None, *UP_AXES):
        raise ShellsplatError(f"the up axis is one of {', '.join(UP_AXES)}, not {up!r}")
    if not all(np.isfinite(values).all() for values in (capture.rest, capture.rotations, capture.positions)):
        raise ShellsplatError(f"{capture.name} holds numbers that are not finite")
    matches = match(capture)
    upright = _upright({name: capture.rest[joint] for name, joint in matches.items()})
    rest = {name: rotate(upright, capture.rest[joint]) for name, joint in matches.items()}
    moving = {name: capture.positions[:, joint] for name, joint in matches.items()}
    scale = _leg_length(dict(zip(BODY, STANDARD.joints))) / _leg_length({name: at[0] for name, at in moving.items()})
    world = UP_AXES[up or _guess_up(capture.positions * scale, matches, usual_up)]
    moving = {name: rotate(world, at) * scale for name, at in moving.items()}

    aligned = _alignments(rest)
    rotations = {}  # of each joint from the T-pose, in the world
    for name, index in matches.items():
        to_rest = multiply(inverse(upright), aligned.get(name, IDENTITY))
        rotations[name] = multiply(multiply(world, capture.rotations[:, index]), to_rest)
    for joint, child in _BONES:  # twist bones and stretchy rigs bend limbs in ways that the rotations do not tell
        pointing = rotate(rotations[joint], STANDARD.joint(child) - STANDARD.joint(joint))
        rotations[joint] = multiply(between(pointing, moving[child] - moving[joint]), rotations[joint])
    for name, parent in zip(BODY, STANDARD.parents):
        rotations.setdefault(name, rotations[BODY[parent]])

    body = np.stack([rotations[name] for name in BODY], axis=1)
    hips = (moving["left_hip"] + moving["right_hip"]) / 2
    root_motion = hips - rotate(body[:, 0], STANDARD.joint("left_hip") * (0, 1, 1) - STANDARD.joints[0])
    quats = np.concatenate([STANDARD.local(body), *(_local_hand(rotations, side) for side in SIDES)], axis=1)
    return grounded(Motion(capture.name, BODY + HANDS, quats, root_motion / STANDARD.hip_height, capture.fps))


def grounded(motion: Motion) -> Motion:
    """Moved to start over the origin and stand on the floor."""
    heights = clearance(motion.transforms(STANDARD))
    floor = np.quantile(heights, _FLOOR_QUANTILE)
    above = np.interp(heights - floor, _CLEARANCES, _KEPT_CLEARANCES)
    start = motion.root_motion[min(1, len(motion) - 1)]  # many captures open with a T-pose somewhere else
    root_motion = motion.root_motion - start * (1, 1, 0) + np.outer(above - heights, _UP) / STANDARD.hip_height
    return replace(motion, root_motion=root_motion)


def _leg_length(joints: dict[str, Array]) -> float:
    leg = [joints[f"left_{name}"] for name in ("hip", "knee", "ankle")]
    length = float(np.linalg.norm(np.diff(leg, axis=0), axis=1).sum())
    if not length > 0:
        raise ShellsplatError("the motion's legs have no length")
    return length


def _snapped(direction: Array) -> Array:
    """The nearest axis, if one is near."""
    unit = normalized(direction)
    return np.round(unit) if np.abs(unit).max() > _SNAP_COSINE else unit


def _upright(rest: dict[str, Array]) -> Array:
    """The rotation that stands the rest pose up, facing -Y."""
    standing = between(_snapped(2 * rest["head"] - rest["left_ankle"] - rest["right_ankle"]), _UP)
    x, y, _ = _snapped(rotate(standing, rest["left_hip"] - rest["right_hip"]))
    return multiply(from_degrees(z=-np.degrees(np.arctan2(y, x))), standing)


def _guess_up(positions: Array, matches: dict[str, int], usual: str) -> str:
    """The axis along which the body mostly stands, and at whose zero it rests."""
    some = positions[:: len(positions) // _GUESS_FRAMES + 1]
    body = normalized(2 * some[:, matches["head"]] - some[:, matches["left_ankle"]] - some[:, matches["right_ankle"]])

    def cost(name: str) -> float:
        axis = rotate(inverse(UP_AXES[name]), _UP)
        off_floor = np.median(np.abs((some @ axis).min(axis=1)))
        lean = 1 - dot(body, axis).mean()
        return _LEAN_COST * lean + min(off_floor, _MAX_OFF_FLOOR_COST) + (0 if name == usual else _UNUSUAL_COST)

    return min(UP_AXES, key=cost)


def _alignments(rest: dict[str, Array]) -> dict[str, Array]:
    """The rotation that takes each joint from the T-pose to the capture's rest pose."""
    aligned: dict[str, Array] = {}

    def aim(joint: str, child: str, inherited: Array, direction: Array) -> Array:
        if joint in rest and child in rest and (bone := rest[child] - rest[joint]).any():
            inherited = multiply(between(rotate(inherited, direction), bone), inherited)
        aligned[joint] = inherited
        return inherited

    for side, out in zip(SIDES, (_LEFT, -_LEFT)):
        hip, knee, ankle, foot = (f"{side}_{name}" for name in ("hip", "knee", "ankle", "foot"))
        aim(knee, ankle, aim(hip, knee, IDENTITY, -_UP), -_UP)
        # Feet tilt along with the legs of a star pose, but stay flat in an A-pose.
        splay = normalized((rest[ankle] - rest[hip]) * (1, 0, 1))
        aligned[ankle] = aligned[foot] = between(-_UP, splay) if abs(splay[0]) > _STAR_POSE_SPLAY else IDENTITY
        arm = IDENTITY
        for joint, child in (("shoulder", "elbow"), ("elbow", "wrist"), ("wrist", "middle1")):
            arm = aim(f"{side}_{joint}", f"{side}_{child}", arm, out)
        aligned |= dict.fromkeys(_finger_joints(side), arm)
    return aligned


def _finger_joints(side: str) -> list[str]:
    return [f"{side}_{finger}{bone}" for finger in FINGERS for bone in (1, 2, 3)]


def _local_hand(rotations: dict[str, Array], side: str) -> Array:
    """[T, 15, 4] relative to their parents. A hand whose fingers never move is left relaxed."""
    local = []
    for finger in FINGERS:
        parent = rotations[f"{side}_wrist"]
        for bone in (1, 2, 3):
            child = rotations.get(f"{side}_{finger}{bone}", parent)
            local.append(multiply(inverse(parent), child))
            parent = child
    hand = np.stack(local, axis=1)
    if np.abs(hand[..., 0]).min() <= _STILL_COSINE:
        return hand
    relaxed = HAND_POSES["relaxed"].quats
    return np.tile([relaxed[name] for name in _finger_joints(side)], (len(hand), 1, 1))
