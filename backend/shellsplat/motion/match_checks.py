"""Tells which matches of joints to bones are impossible, and which are doubtful."""

from collections.abc import Collection
from itertools import permutations

import numpy as np

from shellsplat.body.joints import BODY, HANDS, ROLES, SIDES, Role, mirrored
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import dot, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.rotations import inverse, rotate
from shellsplat.motion.bone_names import HELPERS, SIDE_WORDS, words
from shellsplat.motion.capture import Capture
from shellsplat.motion.hands import with_fingers
from shellsplat.motion.limb_finding import find_limb_ends

_FINGERED = with_fingers(STANDARD)
_PARENTS = {joint: _FINGERED.names[parent] for joint, parent in zip(_FINGERED.names, _FINGERED.parents) if parent >= 0}
_TRUNK_ROLES = (Role.SPINE, Role.NECK, Role.HEAD)
_MAX_CONFLICTS = 3  # in a message
_RIGID_COSINE = 0.9  # 26 degrees, by which the line of the hips may turn against the pelvis


def refuse_impossible(
    capture: Capture, paths: list[list[int]], matches: dict[str, int], chosen: Collection[str]
) -> None:
    """A limb's bone drives one joint, and carries only the joints further along that limb.

    `paths` lead from the root to each bone. Bones that hang apart pass, as a rig's IK controls do.
    """
    shared = []
    misplaced: dict[str, str] = {}
    for upper, lower in permutations([joint for joint in BODY + HANDS if joint in matches], 2):
        if ROLES[upper] in _TRUNK_ROLES or (upper not in chosen and lower not in chosen):
            continue
        bone = capture.joints[matches[upper]]
        if matches[upper] == matches[lower]:
            if f"{lower} and {upper} are both {bone!r}" not in shared:
                shared.append(f"{upper} and {lower} are both {bone!r}")
        elif matches[upper] in paths[matches[lower]] and not _carries(upper, lower):
            below = capture.joints[matches[lower]]
            misplaced.setdefault(upper, f"{lower} ({below!r}) cannot hang from {upper} ({bone!r})")
    if conflicts := shared or list(misplaced.values()):
        raise ShellsplatError(f"the bone map does not fit {capture.name}: {'; '.join(conflicts[:_MAX_CONFLICTS])}")


def doubtful(capture: Capture, matches: dict[str, int]) -> set[str]:
    """The joints whose bones, or lack of one, the skeleton's shape or movement speaks against."""
    doubts = set()
    if matches["pelvis"] == matches["spine3"]:
        doubts |= {"pelvis", "spine3"}
    if not _turns_with_hips(capture, matches):
        doubts.add("pelvis")
    if "head" not in matches and "neck" not in matches:
        doubts.add("head")
    doubts |= {joint for joint, bone in find_limb_ends(capture).items() if matches[mirrored(joint)] == bone}
    return doubts | {f"{side}_wrist" for side in SIDES if _has_lost_fingers(capture, matches, side)}


def _carries(upper: str, lower: str) -> bool:
    return lower in _PARENTS and (_PARENTS[lower] == upper or _carries(upper, _PARENTS[lower]))


def _turns_with_hips(capture: Capture, matches: dict[str, int]) -> bool:
    across = capture.positions[:, matches["left_hip"]] - capture.positions[:, matches["right_hip"]]
    local = normalized(rotate(inverse(capture.rotations[:, matches["pelvis"]]), across))
    return bool(dot(local, normalized(np.mean(local, axis=0))).min() > _RIGID_COSINE)


def _has_lost_fingers(capture: Capture, matches: dict[str, int], side: str) -> bool:
    """Whether there is an index finger of several bones, and not under the wrist."""
    named = [said for said in map(words, capture.joints) if "index" in said and said & SIDE_WORDS[side]]
    return f"{side}_index1" not in matches and sum(said.isdisjoint(HELPERS) for said in named) > 2
