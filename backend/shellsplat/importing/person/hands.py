"""Fits a hand that the markers missed, by trying several guesses on the skin around its wrist."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from shellsplat.body.joints import HANDS, ROLES, SIDES, SIGNS, Role
from shellsplat.core.arrays import Array, dot
from shellsplat.importing.person.figure import Figure
from shellsplat.importing.person.least_squares import Problem, Surface
from shellsplat.importing.person.markers import joint_marker
from shellsplat.importing.person.nodes import Nodes, tints
from shellsplat.importing.person.pose_prior import to_rotvecs
from shellsplat.motion.presets import HAND_POSES

# Metres.
_HAND_LENGTH = 0.22
_FACE_RADIUS = 0.05  # about the nose
_GUESS_REACHES = (0.05, 0.03, 0.02, 0.015)
_REACHES = (0.02, 0.014, 0.01, 0.01)
_HELD = {"elbow": 0.002, "wrist": 0.006}  # how far they may stray, as the arm is not fitted again
_MATCHED = 0.006  # within which the hand and the scan agree
_SKIN_TINT = 0.1  # the difference from the face's tint, beyond which a node is not skin
_LEAST_NODES = 250  # of skin about a wrist. With fewer, the hand is gloved or hidden.
_TWISTS = np.radians([-80, -25, 30, 85])
_GRIPS = ("flat", "fist")
_LEAST_MARKERS = 10  # on its fingers, with which a hand needs no guesses
_CLOSED = np.radians(38)  # the mean bend of the joints of its fingers
_LEAST_AGREEMENT = 0.6  # under which fingers were not told apart


def fit_hands(problem: Problem, figure: Figure, nodes: Nodes) -> tuple[Figure, list[str]]:
    """The figure, and the sides whose fingers would tear if they moved: they are closed, or do not fit the scan."""
    names = problem.skeleton.names
    joints = problem.joints(figure)
    skin = _is_like_face(nodes, problem.nose(figure))
    arms = problem.skeleton.with_roles(Role.ARM)
    lumps = []
    for side in SIDES:
        offsets = nodes.points - joints[names.index(f"{side}_wrist")]
        near = dot(offsets, offsets) < _HAND_LENGTH**2
        surface = Surface.of(nodes, near & skin if np.count_nonzero(near & skin) > _LEAST_NODES else near)
        own = np.array([name.startswith(side) and ROLES[name] in (Role.ARM, Role.WRIST, Role.FINGER) for name in names])
        pins = [joint_marker(f"{side}_{name}", joints[names.index(f"{side}_{name}")], _HELD[name]) for name in _HELD]
        hand = replace(problem.of_hand(own, surface), markers=[*problem.markers, *pins])
        if sum(marker.joint in HANDS and marker.joint.startswith(side) for marker in problem.markers) < _LEAST_MARKERS:
            before = figure
            guesses = [hand.solved(each, _GUESS_REACHES) for each in [figure, *_guesses(figure, side, names)]]
            figure = hand.solved(max(guesses, key=partial(hand.agreement, tolerance=_MATCHED)), _REACHES)
            if np.count_nonzero(near & skin) < _LEAST_NODES and hand.agreement(figure, _MATCHED) < _LEAST_AGREEMENT:
                figure = _at_rest(before, own & ~np.isin(np.arange(len(names)), arms), problem)
        bends = figure.rotvecs[
            [names.index(name) for name in HANDS if name.startswith(side) and "thumb" not in name], 1
        ]
        if np.abs(bends).mean() > _CLOSED or hand.agreement(figure, _MATCHED) < _LEAST_AGREEMENT:
            lumps.append(side)
    return figure, lumps


def _at_rest(figure: Figure, joints: Array, problem: Problem) -> Figure:
    """For a hand that is inside something, which a fit would push it out of."""
    return replace(figure, rotvecs=np.where(joints[:, None], problem.prior.means, figure.rotvecs))


def _is_like_face(nodes: Nodes, nose: Array) -> Array:
    offsets = nodes.points - nose
    face = np.argsort(dot(offsets, offsets))[: int(np.pi * (_FACE_RADIUS / 0.01) ** 2)]
    tint = tints(nodes.colors)
    return np.linalg.norm(tint - np.median(tint[face], axis=0), axis=1) < _SKIN_TINT


def _guesses(figure: Figure, side: str, names: tuple[str, ...]) -> list[Figure]:
    guesses = []
    for twist, grip in product(_TWISTS, _GRIPS):
        rotvecs = figure.rotvecs.copy()
        rotvecs[names.index(f"{side}_wrist")] = twist, 0, 0
        for name, quat in HAND_POSES[grip].quats.items():
            if SIGNS[name] == SIGNS[f"{side}_wrist"]:
                rotvecs[names.index(name)] = to_rotvecs(quat)
        guesses.append(replace(figure, rotvecs=rotvecs))
    return guesses
