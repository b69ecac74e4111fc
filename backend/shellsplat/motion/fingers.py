"""Retargets fingers, by where their bones point."""

import numpy as np

from shellsplat.body.joints import FINGERS
from shellsplat.core.arrays import Array
from shellsplat.core.rotations import IDENTITY, between, inverse, multiply, nlerp, rotate
from shellsplat.motion.calibration import BACK, Tracks, angle_between, mean_rotation, rotation_angle
from shellsplat.motion.capture import sampled_frames
from shellsplat.motion.hands import finger_points
from shellsplat.motion.presets import HAND_POSES

_STILL_COSINE = 0.999  # of half a finger joint's rotation
_MAX_BEND = 110  # degrees
_MAX_SKEW = 30  # degrees between the hinges of a finger's joints
_LAST_JOINT_SHARE = 2 / 3  # of the bend of the joint before it, to which a tendon couples it


def local_fingers(side: str, wrist: Array, rotations: Tracks, positions: Tracks) -> Array:
    """[T, 15, 4] relative to their parents, given the wrist's rotation from the T-pose.

    Fingers that the capture lacks are relaxed, and so is a hand whose fingers never leave the zero pose.
    """
    relaxed = [HAND_POSES["relaxed"].quats[f"{side}_{finger}{bone}"] for finger in FINGERS for bone in (1, 2, 3)]
    hand = np.tile(relaxed, (len(wrist), 1, 1))
    chains = {finger: _chain(side, finger, rotations) for finger in FINGERS}
    from_wrist = inverse(rotations[f"{side}_wrist"])
    moves = (multiply(from_wrist, rotations[joint]) for chain in chains.values() for joint in chain)
    if all(np.abs(quats[:, 0]).min() > _STILL_COSINE for quats in moves):
        return hand
    for number, (finger, chain) in enumerate(chains.items()):
        if chain:
            bones = np.diff(finger_points(side, finger), axis=0)
            hand[:, 3 * number : 3 * number + 3] = _finger(chain, bones, wrist, rotations, positions)
    return hand


def _chain(side: str, finger: str, rotations: Tracks) -> list[str]:
    """The finger's joints in the capture. It takes the first two to show a direction."""
    joints = [f"{side}_{finger}{bone}" for bone in (1, 2, 3)]
    return [joint for joint in joints if joint in rotations] if rotations.keys() >= set(joints[:2]) else []


def _finger(chain: list[str], bones: Array, wrist: Array, rotations: Tracks, positions: Tracks) -> Array:
    """[T, 3, 4]. `bones` [3, 3] are the standard finger's."""
    local = []
    parent = wrist
    for joint, child, bone in zip(chain, chain[1:], bones):
        local.append(between(bone, rotate(inverse(parent), positions[child] - positions[joint])))
        parent = multiply(parent, local[-1])
    # The last bone points at no joint, so its rotation counts, if its zero pose continues the bone before it.
    frames = sampled_frames(len(wrist))
    alignment = mean_rotation(multiply(inverse(rotations[chain[-2]][frames]), parent[frames]))
    last = multiply(inverse(multiply(rotations[chain[-2]], alignment)), multiply(rotations[chain[-1]], alignment))
    typical = mean_rotation(last[frames])
    is_hinge = "thumb" in chain[0] or angle_between(rotate(typical, BACK), BACK) < _MAX_SKEW
    if is_hinge and rotation_angle(typical) < _MAX_BEND:
        local.append(last)
    while len(local) < len(bones):
        local.append(nlerp(IDENTITY, local[-1], _LAST_JOINT_SHARE))
    return np.stack(local, axis=1)
