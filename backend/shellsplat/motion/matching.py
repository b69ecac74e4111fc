"""Finds SMPL's joints in a foreign skeleton.

Names disagree about limbs: `LeftLeg` and `LeftShoulder` each mean two things. So only the head, hands and feet are
found by name, or failing that by the skeleton's shape, and the rest by walking from them towards the hips.
"""

import logging
from dataclasses import replace

import numpy as np

from shellsplat.body.joints import BODY, HANDS, SIDES
from shellsplat.core.errors import ShellsplatError
from shellsplat.motion.bone_map import REQUIRED, BoneMap, ChosenBones, listed
from shellsplat.motion.bone_names import END_SITE, HELPERS, SIDE_WORDS, THUMB_TO_PINKY, TIPS, finger_number, stem, words
from shellsplat.motion.capture import Capture, sampled_frames, with_bone_lengths
from shellsplat.motion.limb_finding import find_limb_ends, longest_branches
from shellsplat.motion.match_checks import doubtful, refuse_impossible
from shellsplat.motion.rigify import DEFORMING, SPINE, rejoined

_END_WORDS = {"ankle": {"ankle", "foot"}, "wrist": {"wrist", "hand"}}
_SAME_PLACE = 2e-3  # of the skeleton's size
_MIN_HEAD_DEPTH = 2  # joints above it
_MIN_LIMB_DEPTH = 3
_FINGER_BONES = 3
_UNSURE = "unsure which bones of %s are its %s; check them in a bone map"


def match(capture: Capture, chosen: ChosenBones | None = None) -> dict[str, int]:
    """For each SMPL joint that has one, the index of its counterpart. A skeleton that lacks a limb is refused."""
    matches, found = _matched(capture, chosen or {})
    if found.missing:
        raise ShellsplatError(
            f"cannot tell which bones of {capture.name} are its {listed(found.missing)}. "
            f"Unmapped bones: {listed(found.unmapped)}. Name its wrists and ankles in a bone map"
        )
    if found.unsure:
        logging.getLogger(__name__).warning(_UNSURE, capture.name, listed(found.unsure))
    return matches


def matched_bones(capture: Capture, chosen: ChosenBones | None = None) -> BoneMap:
    """What `match` finds, however little it is."""
    return _matched(with_bone_lengths(capture), chosen or {})[1]


def bone_names(capture: Capture) -> tuple[str, ...]:
    """Without the ends of a BVH's branches."""
    return tuple(name for name in capture.joints if not name.endswith(END_SITE))


def _matched(capture: Capture, chosen: ChosenBones) -> tuple[dict[str, int], BoneMap]:
    parents, is_chest_guessed = rejoined(capture.joints, capture.parents, chosen.get("spine3"))
    order = _parents_first(parents)
    matcher = _Matcher(_reordered(capture, parents, order), chosen)
    matches = {joint: order[bone] for joint, bone in matcher.match().items()}
    names = {**{joint: capture.joints[bone] for joint, bone in matches.items()}, **chosen}
    joints = {joint: names[joint] for joint in BODY + HANDS if joint in names}
    doubts = matcher.doubts | {"spine3"} if is_chest_guessed else matcher.doubts
    unsure = tuple(joint for joint in BODY if joint in doubts and joint not in chosen)
    return matches, BoneMap(joints, bone_names(capture), tuple(chosen), unsure)


def _parents_first(parents: list[int]) -> list[int]:
    """An order of the bones. Those that already follow their parents keep theirs."""
    order: dict[int, None] = {}
    for start in range(len(parents)):
        path = []
        bone = start
        while bone >= 0 and bone not in order:
            path.append(bone)
            bone = parents[bone]
        order |= dict.fromkeys(reversed(path))
    return list(order)


def _reordered(capture: Capture, parents: list[int], order: list[int]) -> Capture:
    """With other parents, and only enough frames to study it."""
    frames = sampled_frames(len(capture.positions))
    indices = {-1: -1} | {bone: index for index, bone in enumerate(order)}
    return replace(
        capture,
        joints=tuple(capture.joints[bone] for bone in order),
        parents=np.array([indices[parents[bone]] for bone in order]),
        rest=capture.rest[order],
        rotations=capture.rotations[frames, order],
        positions=capture.positions[frames, order],
    )


class _Matcher:
    def __init__(self, capture: Capture, chosen: ChosenBones) -> None:
        if unknown := [repr(bone) for bone in chosen.values() if bone and bone not in capture.joints]:
            raise ShellsplatError(f"the bone map names bones that {capture.name} does not have: {listed(unknown)}")
        self.capture = capture
        self.chosen = {joint: capture.joints.index(bone) for joint, bone in chosen.items() if bone}
        self.left_out = {joint for joint, bone in chosen.items() if not bone}
        self.words = [words(name) for name in capture.joints]
        self.places = capture.positions[0]
        self.paths: list[list[int]] = []  # from the root to each joint
        for joint, parent in enumerate(capture.parents):
            self.paths.append([*(self.paths[parent] if parent >= 0 else []), joint])
        self.tolerance = _SAME_PLACE * np.ptp(self.places, axis=0).max()
        self.doubts: set[str] = set()

    def match(self) -> dict[str, int]:
        joints = self._limb_ends()
        joints |= self._fork("pelvis", joints, "ankle") | self._fork("spine3", joints, "wrist")
        for side in SIDES:
            if "pelvis" in joints and f"{side}_ankle" in joints:
                joints |= self._leg(side, joints["pelvis"], joints[f"{side}_ankle"])
            if "spine3" in joints and f"{side}_wrist" in joints:
                joints |= self._arm(side, joints["spine3"], joints[f"{side}_wrist"])
        if "pelvis" in joints and "spine3" in joints:
            joints |= self._spine(joints["pelvis"], joints["spine3"]) | self._neck(joints)
        joints |= self.chosen
        matches = {name: joint for name, joint in joints.items() if name not in self.left_out}
        refuse_impossible(self.capture, self.paths, matches, self.chosen)
        if joints.keys() >= set(REQUIRED):
            self.doubts |= doubtful(self.capture, joints)
        return matches

    def _limb_ends(self) -> dict[str, int]:
        ends = {
            f"{side}_{end}": self.chosen.get(f"{side}_{end}", self._find(names, side, _MIN_LIMB_DEPTH))
            for side in SIDES
            for end, names in _END_WORDS.items()
        }
        found = {name: joint for name, joint in ends.items() if joint is not None}
        if len(found) == len(ends):
            return found
        by_shape = find_limb_ends(self.capture)
        agrees = all(by_shape.get(name) == joint for name, joint in found.items())
        return by_shape | found if agrees else found

    def _find(self, names: set[str], side: str | None, depth: int) -> int | None:
        """The joint of that name nearest the root. Where a rig has several copies, the one that deforms."""
        candidates = [
            joint
            for joint, said in enumerate(self.words)
            if said & names
            and not said & HELPERS
            and (side is None or said & SIDE_WORDS[side])
            and sum(not self.words[above] & HELPERS for above in self.paths[joint]) > depth
        ]
        return min(candidates, key=self._rank, default=None)

    def _rank(self, joint: int) -> tuple[bool, bool, int]:
        return "def" not in self.words[joint], "org" not in self.words[joint], len(self.paths[joint])

    def _deforms(self, joint: int) -> bool:
        return self.capture.joints[joint].startswith(DEFORMING)

    def _fork(self, name: str, joints: dict[str, int], end: str) -> dict[str, int]:
        """The joint from which a pair of limbs hangs."""
        if name in self.chosen:
            return {name: self.chosen[name]}
        left, right = (self.paths[joints[f"{side}_{end}"]] if f"{side}_{end}" in joints else [] for side in SIDES)
        shared = [a for a, b in zip(left, right) if a == b]
        return {name: shared[-1]} if shared else {}

    def _spine(self, pelvis: int, chest: int) -> dict[str, int]:
        spine = self._between(pelvis, chest) or [chest]
        return {"spine1": spine[(len(spine) - 1) // 3], "spine2": spine[max(2 * len(spine) // 3 - 1, 0)]}

    def _neck(self, joints: dict[str, int]) -> dict[str, int]:
        named = self._find({"head"}, None, _MIN_HEAD_DEPTH)
        if named is not None and self._deforms(joints["spine3"]) and joints["spine3"] not in self.paths[named]:
            named = None  # a control
        head = self.chosen.get("head", named)
        if head is None:
            head = self._top_of_spine(joints)
        if head is None:
            return {}
        if "neck" in self.words[head]:
            return {"neck": head}
        neck = self._between(joints["spine3"], head)[:-1]
        return {"head": head, "neck": neck[len(neck) // 2]} if neck else {"head": head}

    def _top_of_spine(self, joints: dict[str, int]) -> int | None:
        """The last bone of the longest branch of the chest that is no limb, before it forks into a face."""
        if spine := [joint for joint in self._below(joints["spine3"]) if SPINE.fullmatch(self.capture.joints[joint])]:
            return spine[-1]
        parents = self.capture.parents
        taken = {above for joint in joints.values() for above in self.paths[joint]}
        branches, lengths = longest_branches(parents, self.places)
        starts = [
            child
            for child in np.flatnonzero(parents == joints["spine3"])
            if child not in taken and not self.words[child] & (HELPERS | SIDE_WORDS["left"] | SIDE_WORDS["right"])
        ]
        if not starts:
            return None
        if sum(len(branches[start]) > 1 for start in starts) > 1 or joints["spine3"] == joints["pelvis"]:
            self.doubts.add("head")
        top, *others = branches[max(starts, key=lengths.__getitem__)]
        for joint in others:
            if np.count_nonzero(parents == top) > 1 or self.words[joint] & {"face", *TIPS}:
                break
            top = joint
        return top

    def _leg(self, side: str, pelvis: int, ankle: int) -> dict[str, int]:
        joints = dict(zip((f"{side}_knee", f"{side}_hip"), self._limb(pelvis, ankle)[::-1]))
        below = self._below(ankle)
        toes = [joint for joint in below if self.words[joint] & {"toe", "foot"}] or below
        return joints | {f"{side}_foot": toes[0]} if toes else joints

    def _arm(self, side: str, chest: int, wrist: int) -> dict[str, int]:
        names = (f"{side}_{name}" for name in ("elbow", "shoulder", "collar"))
        joints = dict(zip(names, self._limb(chest, wrist)[::-1]))
        for finger, bones in self._fingers(wrist).items():
            if len(bones) > 1:
                joints |= {f"{side}_{finger}{place}": bone for place, bone in enumerate(bones[:_FINGER_BONES], 1)}
        return joints

    def _fingers(self, wrist: int) -> dict[str, list[int]]:
        """Each finger's bones from its knuckle on, and the thumb's from its base."""
        below = self._below(wrist)
        numbers = {joint: finger_number(self.capture.joints[joint]) for joint in below}
        thumb_number = 0 if 0 in numbers.values() else 1
        fingers = {}
        for number, finger in enumerate(THUMB_TO_PINKY, thumb_number):
            bones = [joint for joint in below if finger in self.words[joint]]
            bones = bones or [
                joint for joint in below if numbers[joint] == number and self.words[joint].isdisjoint(THUMB_TO_PINKY)
            ]
            # A bone that is longer than the way to it from the wrist lies in the palm.
            if finger != "thumb" and len(bones) > 1 and self._distance(*bones[:2]) > self._distance(wrist, bones[0]):
                bones = bones[1:]
            fingers[finger] = bones
        return fingers

    def _limb(self, root: int, end: int) -> list[int]:
        """The joints between two, without twist bones, second segments and joints that lie on the next."""
        chain = [joint for joint in self._between(root, end)[:-1] if not self.words[joint] & HELPERS]
        stems = [stem(self.capture.joints[joint]) for joint in chain]
        if len(set(stems)) > 1:  # Bone.001 and Bone.002 are not segments of one bone
            chain = [joint for at, joint in enumerate(chain) if stems[at] not in stems[:at]]
        return [
            joint for joint, after in zip(chain, [*chain[1:], end]) if self._distance(joint, after) > self.tolerance
        ]

    def _between(self, root: int, end: int) -> list[int]:
        """The joints on the way to `end` that are not on the way to `root`."""
        return [joint for joint in self.paths[end] if joint not in self.paths[root]]

    def _below(self, root: int) -> list[int]:
        """Without helpers. Where the rig tells deforming bones from controls, only the former."""
        below = [
            joint for joint, path in enumerate(self.paths) if root in path[:-1] and not self.words[joint] & HELPERS
        ]
        return list(filter(self._deforms, below)) or below

    def _distance(self, a: int, b: int) -> float:
        return float(np.linalg.norm(self.places[a] - self.places[b]))
