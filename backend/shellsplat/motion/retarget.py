"""The one retargeter: from a capture on any humanoid skeleton to a motion on SMPL's."""

from dataclasses import replace

import numpy as np

from shellsplat.body.joints import BODY, HANDS, SIDES
from shellsplat.body.standard import STANDARD, clearance
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.rotations import IDENTITY, between, from_degrees, inverse, multiply, rotate
from shellsplat.motion import limbs, presets
from shellsplat.motion.capture import Capture
from shellsplat.motion.matching import match
from shellsplat.motion.motion import Motion

# How each choice of up axis turns into ours.
UP_AXES = {"z": IDENTITY, "y": from_degrees(x=90), "x": from_degrees(y=-90), "-y": from_degrees(x=-90)}
_UP, _LEFT = np.array([0.0, 0, 1]), np.array([1.0, 0, 0])
_LIMBS = {"hip": "knee", "knee": "ankle", "shoulder": "elbow", "elbow": "wrist"}


def retarget(capture: Capture, up: str | None = None, usual_up: str = "y") -> Motion:
    """Works out joints, rest pose, units and, unless it is given, the up axis."""
    if up not in (None, *UP_AXES):
        raise ShellsplatError(f"the up axis is one of {', '.join(UP_AXES)}, not {up!r}")
    if not all(np.isfinite(values).all() for values in (capture.rest, capture.turns, capture.positions)):
        raise ShellsplatError(f"{capture.name} holds numbers that are not finite")
    found = match(capture)
    upright = _upright({name: capture.rest[joint] for name, joint in found.items()})
    rest = {name: rotate(upright, capture.rest[joint]) for name, joint in found.items()}
    moving = {name: capture.positions[:, joint] for name, joint in found.items()}
    scale = _leg_length(dict(zip(BODY, STANDARD.joints))) / _leg_length({name: at[0] for name, at in moving.items()})
    world = UP_AXES[up or _guess_up(capture.positions * scale, found, usual_up)]
    moving = {name: rotate(world, at) * scale for name, at in moving.items()}

    aligned = _alignments(rest)
    turns = {
        name: multiply(
            multiply(world, capture.turns[:, joint]), multiply(inverse(upright), aligned.get(name, IDENTITY))
        )
        for name, joint in found.items()
    }
    for joint, child in _bones():  # twist bones and stretchy rigs bend limbs in ways that the turns do not tell
        pointing = rotate(turns[joint], STANDARD.joint(child) - STANDARD.joint(joint))
        turns[joint] = multiply(between(pointing, moving[child] - moving[joint]), turns[joint])
    for name, parent in zip(BODY, STANDARD.parents):
        turns.setdefault(name, turns[BODY[parent]])

    body = np.stack([turns[name] for name in BODY], axis=1)
    hips = (moving["left_hip"] + moving["right_hip"]) / 2
    root_motion = hips - rotate(body[:, 0], STANDARD.joint("left_hip") * (0, 1, 1) - STANDARD.joints[0])
    quats = np.concatenate([STANDARD.local(body), _fingers(turns)], axis=1)
    return grounded(Motion(capture.name, BODY + HANDS, quats, root_motion / STANDARD.hip_height, capture.fps))


def grounded(motion: Motion) -> Motion:
    """Moved to start over the origin and stand on the floor."""
    heights = clearance(motion.transforms(STANDARD))
    floor = np.quantile(heights, 0.25)
    # Legs of other proportions leave feet a little above or below the floor. Only a real leap leaves it.
    above = np.interp(heights - floor, (0.03, 0.08, 100), (0, 0.08, 100))
    start = motion.root_motion[min(1, len(motion) - 1)]  # many captures open with a T-pose somewhere else
    root_motion = motion.root_motion - start * (1, 1, 0) + np.outer(above - heights, _UP) / STANDARD.hip_height
    return replace(motion, root_motion=root_motion)


def _bones() -> list[tuple[str, str]]:
    return [(f"{side}_{joint}", f"{side}_{child}") for side in SIDES for joint, child in _LIMBS.items()]


def _leg_length(joints: dict[str, Array]) -> float:
    length = float(
        np.linalg.norm(np.diff([joints[f"left_{name}"] for name in ("hip", "knee", "ankle")], axis=0), axis=1).sum()
    )
    if not length > 0:
        raise ShellsplatError("the motion's legs have no length")
    return length


def _snapped(direction: Array) -> Array:
    """The nearest axis, if there is one within 20 degrees."""
    unit = normalized(direction)
    return np.round(unit) if np.abs(unit).max() > 0.94 else unit


def _upright(rest: dict[str, Array]) -> Array:
    """The turn that stands the rest pose up, facing -Y."""
    standing = between(_snapped(2 * rest["head"] - rest["left_ankle"] - rest["right_ankle"]), _UP)
    x, y, _ = _snapped(rotate(standing, rest["left_hip"] - rest["right_hip"]))
    return multiply(from_degrees(z=-np.degrees(np.arctan2(y, x))), standing)


def _guess_up(positions: Array, found: dict[str, int], usual: str) -> str:
    """The axis along which the body mostly stands, and at whose zero it rests."""
    some = positions[:: len(positions) // 200 + 1]
    body = normalized(2 * some[:, found["head"]] - some[:, found["left_ankle"]] - some[:, found["right_ankle"]])

    def doubt(name: str) -> float:
        axis = rotate(inverse(UP_AXES[name]), _UP)
        off_floor = np.median(np.abs((some @ axis).min(axis=1)))
        return 0.6 * (1 - dot(body, axis).mean()) + min(off_floor, 0.35) + 0.2 * (name != usual)

    return min(UP_AXES, key=doubt)


def _alignments(rest: dict[str, Array]) -> dict[str, Array]:
    """The turn that takes each joint from the T-pose to the capture's rest pose."""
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
        aligned[ankle] = aligned[foot] = between(-_UP, splay) if abs(splay[0]) > 0.22 else IDENTITY
        turn = IDENTITY
        for joint, child in (("shoulder", "elbow"), ("elbow", "wrist"), ("wrist", "middle1")):
            turn = aim(f"{side}_{joint}", f"{side}_{child}", turn, out)
        aligned |= {name: turn for name in HANDS if name.startswith(side)}
    return aligned


def _fingers(turns: dict[str, Array]) -> Array:
    """[T, 30, 4] relative to their parents. A hand whose fingers never move is left relaxed."""
    relaxed, frames, hands = limbs.both(presets.HANDS["relaxed"]), len(turns["pelvis"]), []
    for side in SIDES:
        names, local = [name for name in HANDS if name.startswith(side)], []
        for name in names:
            parent = f"{side}_wrist" if name.endswith("1") else f"{name[:-1]}{int(name[-1]) - 1}"
            turns.setdefault(name, turns[parent])
            local.append(multiply(inverse(turns[parent]), turns[name]))
        hand = np.stack(local, axis=1)
        still = np.abs(hand[..., 0]).min() > 0.999
        hands.append(np.tile([relaxed[name] for name in names], (frames, 1, 1)) if still else hand)
    return np.concatenate(hands, axis=1)
