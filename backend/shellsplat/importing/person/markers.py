"""Places on the body that a keypoint, a character's own joint or an artist's correction says where to put."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shellsplat.body.body import Body
from shellsplat.body.joints import FINGERS, ROLES, SIDES, SIGNS, Role
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array, dot
from shellsplat.importing.person.scan import Keypoint

NOSE = (0, -0.165, 1.53)  # its tip, on the default body
# Keypoints at joints and on the default body's left side, with the metres that they are usually off by.
_AT_JOINTS = {"shoulder": 0.03, "elbow": 0.025, "wrist": 0.02, "hip": 0.05, "knee": 0.03, "ankle": 0.03}
# How far the model puts those from the joints of people who stand: outwards, backwards and upwards.
_BIASES = {
    "shoulder": (0, 0, 0.033),
    "hip": (-0.01, -0.026, -0.019),
    "knee": (-0.014, 0, 0),
    "ankle": (-0.011, 0, 0.025),
}
_ON_SKIN = {
    "nose": (NOSE, 0.012),
    "eye": ((0.031, -0.135, 1.565), 0.012),
    "ear": ((0.075, -0.05, 1.555), 0.025),
    "heel": ((0.181, 0.03, 0.03), 0.04),
    "foot_index": ((0.175, -0.21, 0.025), 0.04),
}
_ROUGH_HAND = {"index": "index1", "pinky": "pinky1", "thumb": "thumb3"}  # from the body's model
_ROUGH_HAND_ERROR = 0.04
_HAND_ERROR = 0.008
_TIP_LENGTH = 1.0  # beyond a finger's last joint, in lengths of the bone before
_LEAST_CONFIDENCE = 0.05
# Rigs agree on where a limb bends, and less on the rest.
_RIG_ERRORS = {Role.ARM: 0.008, Role.WRIST: 0.004, Role.FINGER: 0.004, Role.LEG: 0.008, Role.FOOT: 0.015}
_LOOSE_RIG_ERROR = 0.05


class Marker(NamedTuple):
    joint: str  # or empty, for a vertex
    vertex: int
    target: Array  # [3]
    error: float  # metres


def joint_marker(joint: str, target: Array, error: float) -> Marker:
    return Marker(joint, 0, np.asarray(target), error)


def rig_markers(joints: Mapping[str, Array]) -> list[Marker]:
    return [joint_marker(name, at, _RIG_ERRORS.get(ROLES[name], _LOOSE_RIG_ERROR)) for name, at in joints.items()]


def keypoint_markers(keypoints: Mapping[str, Keypoint], default: Body) -> list[Marker]:
    """`default` is the body at its default shape."""
    places = _places(default)
    return [
        places[name]._replace(target=position - _bias(name), error=places[name].error / confidence**0.5)
        for name, (position, confidence) in keypoints.items()
        if name in places and confidence > _LEAST_CONFIDENCE
    ]


def hand_middles(markers: list[Marker]) -> list[Array]:
    middles = []
    for side in SIDES:
        own = [marker for marker in markers if marker.joint.startswith(side)]
        fingers = [marker.target for marker in own if ROLES[marker.joint] is Role.FINGER]
        if near := fingers or [marker.target for marker in own if ROLES[marker.joint] is Role.WRIST]:
            middles.append(np.mean(near, axis=0))
    return middles


def _bias(keypoint: str) -> Array:
    return np.multiply(_BIASES.get(keypoint.partition("_")[2], 0), (SIGNS.get(keypoint, 0), 1, 1))


def _places(default: Body) -> dict[str, Marker]:
    skin = np.flatnonzero(default.proxy.vertices_in(Part.SKIN))
    vertices = default.proxy.template[skin]
    nowhere = np.zeros(3)

    def on_skin(point: Array, error: float) -> Marker:
        return Marker("", int(skin[dot(vertices - point, vertices - point).argmin()]), nowhere, error)

    places = {}
    for side in SIDES:
        mirror = np.array([SIGNS[f"{side}_wrist"], 1, 1])
        for name, error in _AT_JOINTS.items():
            places[f"{side}_{name}"] = joint_marker(f"{side}_{name}", nowhere, error)
        for name, (point, error) in _ON_SKIN.items():
            places[f"{side}_{name}" if point[0] else name] = on_skin(mirror * point, error)
        for name, joint in _ROUGH_HAND.items():
            places[f"{side}_{name}"] = joint_marker(f"{side}_{joint}", nowhere, _ROUGH_HAND_ERROR)
        places[f"{side}_hand_wrist"] = joint_marker(f"{side}_wrist", nowhere, 2 * _HAND_ERROR)
        for finger in FINGERS:
            for number in (1, 2, 3):
                places[f"{side}_hand_{finger}{number}"] = joint_marker(f"{side}_{finger}{number}", nowhere, _HAND_ERROR)
            second, third = (default.skeleton.joint(f"{side}_{finger}{number}") for number in (2, 3))
            places[f"{side}_hand_{finger}4"] = on_skin(third + _TIP_LENGTH * (third - second), _HAND_ERROR)
    return places
