"""Finds SMPL's joints in a foreign skeleton.

Names disagree about limbs: `LeftLeg` and `LeftShoulder` each mean two things. So only the head, hands and feet are
found by name, and the rest by walking from them towards the hips.
"""

import re

import numpy as np

from shellsplat.body.joints import FINGERS, SIDES
from shellsplat.core.errors import ShellsplatError
from shellsplat.motion.capture import Capture

_SIDE_WORDS = {"left": {"left", "l", "lf", "lft", "lt"}, "right": {"right", "r", "rt", "rgt"}}
_HELPERS = {"twist", "roll", "ik", "pole", "target", "mch", "tweak", "end", "nub", "site", "tip", "top", "heel"}
_FINGER_WORDS = {
    "thumb": {"thumb"}, "index": {"index"}, "middle": {"middle", "mid"}, "ring": {"ring"}, "pinky": {"pinky", "little"},
}  # fmt: skip
_SAME_PLACE = 2e-3  # of the skeleton's size
_MIN_HEAD_DEPTH = 2  # joints above it
_MIN_LIMB_DEPTH = 3


def _words(name: str) -> set[str]:
    bare = name.rpartition(":")[2]
    words = re.findall(r"[a-z]+|[0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", bare).lower())
    glued = (re.fullmatch(r"(left|right|l|r)(hand|wrist|foot|ankle|toes?)\w*", word) for word in words)
    return {*words, *(part for parts in glued if parts for part in parts.groups())}


def match(capture: Capture) -> dict[str, int]:
    """For each SMPL joint that has one, the index of its counterpart."""
    return _Matcher(capture).match()


class _Matcher:
    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.words = [_words(name) for name in capture.joints]
        self.paths: list[list[int]] = []  # from the root to each joint
        for joint, parent in enumerate(capture.parents):
            self.paths.append([*(self.paths[parent] if parent >= 0 else []), joint])
        self.tolerance = _SAME_PLACE * np.ptp(capture.rest, axis=0).max()

    def match(self) -> dict[str, int]:
        joints = {"head": self._find("head", {"head"}, None, _MIN_HEAD_DEPTH)}
        for side in SIDES:
            joints[f"{side}_ankle"] = self._find(f"{side} foot", {"ankle", "foot"}, side, _MIN_LIMB_DEPTH)
            joints[f"{side}_wrist"] = self._find(f"{side} hand", {"wrist", "hand"}, side, _MIN_LIMB_DEPTH)
        pelvis = joints["pelvis"] = self._fork(joints["left_ankle"], joints["right_ankle"], "legs")
        chest = joints["spine3"] = self._fork(joints["left_wrist"], joints["right_wrist"], "arms")
        for side in SIDES:
            joints |= self._leg(side, pelvis, joints[f"{side}_ankle"]) | self._arm(side, chest, joints[f"{side}_wrist"])
        spine = [joint for joint in self.paths[chest] if joint not in self.paths[pelvis]] or [chest]
        joints["spine1"] = spine[(len(spine) - 1) // 3]
        joints["spine2"] = spine[max(2 * len(spine) // 3 - 1, 0)]
        neck = [joint for joint in self.paths[joints["head"]][:-1] if joint not in self.paths[chest]]
        joints["neck"] = neck[len(neck) // 2] if neck else chest
        return joints

    def _leg(self, side: str, pelvis: int, ankle: int) -> dict[str, int]:
        hip, knee = self._limb(pelvis, ankle, f"{side} leg")[-2:]
        joints = {f"{side}_hip": hip, f"{side}_knee": knee}
        if toes := self._below(ankle, {"toe", "toes", "ball", "foot"}):
            joints[f"{side}_foot"] = toes[0]
        return joints

    def _arm(self, side: str, chest: int, wrist: int) -> dict[str, int]:
        names = (f"{side}_{name}" for name in ("elbow", "shoulder", "collar"))
        joints = dict(zip(names, self._limb(chest, wrist, f"{side} arm")[::-1]))
        for finger in FINGERS:
            bones = self._below(wrist, _FINGER_WORDS[finger])[:4]
            bones = bones[-3:] if bones and self.words[bones[0]] & {"metacarpal", "palm"} else bones[:3]
            if len(bones) > 1:
                joints |= {f"{side}_{finger}{place}": bone for place, bone in enumerate(bones, 1)}
        return joints

    def _find(self, what: str, names: set[str], side: str | None, depth: int) -> int:
        """The joint of that name nearest the root. Where a rig has several copies, the one that deforms."""
        candidates = [
            joint
            for joint, words in enumerate(self.words)
            if words & names
            and not words & _HELPERS
            and (side is None or words & _SIDE_WORDS[side])
            and sum(not self.words[above] & _HELPERS for above in self.paths[joint]) > depth
        ]
        if not candidates:
            some = ", ".join(self.capture.joints[:6])
            raise ShellsplatError(f"{self.capture.name} has no joint named like a {what}; its joints start {some}")
        return min(candidates, key=lambda joint: (not self.words[joint] & {"org", "def"}, len(self.paths[joint])))

    def _fork(self, a: int, b: int, what: str) -> int:
        shared = [joint for joint in self.paths[a] if joint in self.paths[b]]
        if not shared:
            raise ShellsplatError(f"the {what} of {self.capture.name} do not hang from one joint")
        return shared[-1]

    def _limb(self, root: int, tip: int, what: str) -> list[int]:
        """The joints between two, without twist bones, second segments and joints that lie on the next."""
        chain = self.paths[tip][len(self.paths[root]) :]
        names = [re.sub(r"\.\d+$|(?<=[a-z])02(?=[._][LR]$)", "", self.capture.joints[joint]) for joint in chain]
        stems = [re.sub(r"(?<=[a-z])01(?=[._][LR]$)", "", name) for name in names]
        chain = [j for at, j in enumerate(chain) if not self.words[j] & _HELPERS and stems[at] not in stems[:at]]
        lengths = np.linalg.norm(np.diff(self.capture.rest[chain], axis=0), axis=1)
        joints = [joint for joint, length in zip(chain, lengths) if length > self.tolerance]
        if len(joints) < 2:
            raise ShellsplatError(f"the {what} of {self.capture.name} has too few joints")
        return joints

    def _below(self, root: int, names: set[str]) -> list[int]:
        return [
            joint
            for joint, words in enumerate(self.words)
            if root in self.paths[joint][:-1] and words & names and not words & _HELPERS
        ]
