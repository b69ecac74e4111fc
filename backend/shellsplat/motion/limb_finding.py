"""Finds the limbs of a skeleton from its shape alone, for bones whose names say nothing."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from shellsplat.body.joints import SIDES
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.motion.capture import Capture, sampled_frames

_MAX_BRANCHES = 8  # the longest of a joint's, among which pairs are sought
_SYMMETRY = 0.85  # the least ratio between the lengths of a left and a right limb
_SEGMENT_RATIOS = (0.65, 1.55)  # of a limb's upper bone to its lower
_LEG_TO_ARM_RATIOS = (1.15, 2.2)
_MIN_LIMB_SHARE = 0.5  # of its branch, that a limb's two bones make up
_HALVES = 0.05  # two bones that differ by less are one that was split for twisting, which hides the real joints
_MIN_FACING = 0.02  # leg lengths by which toes and knees must point forwards


class _Limb(NamedTuple):
    length: float
    root: int
    middle: int
    end: int
    tip: int


def find_limb_ends(capture: Capture) -> dict[str, int]:
    """Both wrists and both ankles, or nothing if the shape leaves any doubt."""
    positions = capture.positions[sampled_frames(len(capture.positions))]
    pairs = sorted(_limb_pairs(capture.parents, positions[0]), reverse=True)
    if len(pairs) < 2:
        return {}
    legs, arms = pairs[:2]
    if not _LEG_TO_ARM_RATIOS[0] < legs[0].length / arms[0].length < _LEG_TO_ARM_RATIOS[1]:
        return {}
    hips = positions[:, [leg.root for leg in legs]]
    shoulders = positions[:, [arm.root for arm in arms]]
    up = normalized(shoulders.mean(axis=1) - hips.mean(axis=1))
    across = normalized(hips[:, 0] - hips[:, 1])
    forward = (_forward(positions, legs[0]) + _forward(positions, legs[1])) / 2
    facing = dot(np.cross(up, forward), across).mean()
    if abs(facing) < _MIN_FACING:
        return {}
    arms_facing = facing * dot(shoulders[:, 0] - shoulders[:, 1], across).mean()
    ankles = {f"{side}_ankle": leg.end for side, leg in zip(SIDES, legs if facing > 0 else legs[::-1])}
    return ankles | {f"{side}_wrist": arm.end for side, arm in zip(SIDES, arms if arms_facing > 0 else arms[::-1])}


def longest_branches(parents: Array, positions: Array) -> tuple[list[list[int]], Array]:
    """For each joint, the longest way from it to a leaf, and that way's length from the joint's parent."""
    branches = [[joint] for joint in range(len(parents))]
    lengths = np.linalg.norm(positions - positions[parents], axis=1)
    below = np.full(len(parents), -1.0)
    for joint in reversed(range(len(parents))):
        lengths[joint] += max(below[joint], 0)
        parent = parents[joint]
        if parent >= 0 and lengths[joint] > below[parent]:
            below[parent] = lengths[joint]
            branches[parent] = [int(parent), *branches[joint]]
    return branches, lengths


def _limb_pairs(parents: Array, positions: Array) -> list[tuple[_Limb, _Limb]]:
    """Limbs of one length that hang from one joint."""
    branches, lengths = longest_branches(parents, positions)
    pairs = []
    for fork in np.unique(parents[parents >= 0]):
        children = sorted(np.flatnonzero(parents == fork), key=lambda child: -lengths[child])[:_MAX_BRANCHES]
        limbs = [limb for child in children if (limb := _limb(branches[child], positions))]
        differences = {(a, b): min(a.length / b.length, b.length / a.length) for a, b in combinations(limbs, 2)}
        if differences and max(differences.values()) > _SYMMETRY:
            pairs.append(max(differences, key=differences.__getitem__))
    return pairs


def _limb(branch: list[int], positions: Array) -> _Limb | None:
    """The two long bones of a branch, if it has a limb's proportions."""
    bones = np.linalg.norm(np.diff(positions[branch], axis=0), axis=1)
    if len(bones) < 2:
        return None
    upper = bones[:-1]
    lower = bones[1:]
    is_even = (_SEGMENT_RATIOS[0] * lower < upper) & (upper < _SEGMENT_RATIOS[1] * lower)
    is_long = upper + lower > _MIN_LIMB_SHARE * bones.sum()
    if not (is_even & is_long).any():
        return None
    first = np.flatnonzero(is_even & is_long)[-1]  # a long collar bone and an upper arm may look like a limb too
    if first + 2 < len(bones) and abs(bones[first + 2] / lower[first] - 1) < _HALVES:
        return None
    return _Limb(upper[first] + lower[first], branch[first], branch[first + 1], branch[first + 2], branch[-1])


def _forward(positions: Array, leg: _Limb) -> Array:
    """[T, 3] in leg lengths. Toes point forwards, and so do bent knees."""
    hip, knee, ankle, toes = (positions[:, joint] for joint in leg[1:])
    return (toes - ankle + knee - (hip + ankle) / 2) / leg.length
