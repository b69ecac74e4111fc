"""Works out how each bone of a capture would lie in our T-pose.

A bone's alignment is the rotation from the T-pose to the capture's zero pose: its rotation in a frame, times its
alignment, is the joint's rotation from the T-pose. The zero pose may be a T-pose, an A-pose, or a heap of bones that
all point along one axis. So it is only ever a suggestion, which is taken where it agrees with what the frames show:
where bones point, the axes that knees and elbows bend about, the line of the knuckles and the soles on the floor.
Where it does not agree and the frames show nothing more, a joint's typical posture counts as its neutral one.
"""

from itertools import pairwise

import numpy as np

from shellsplat.body.joints import BODY, SIDES, SIGNS
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.core.rotations import IDENTITY, between, from_matrices, inverse, multiply, rotate, to_matrices
from shellsplat.motion.capture import sampled_frames
from shellsplat.motion.hands import finger_points

LEFT, BACK, UP = np.eye(3)
SPINE = ("pelvis", "spine1", "spine2", "spine3")
Tracks = dict[str, Array]  # by joint: [T, 3] positions in metres or [T, 4] rotations, with Z up

_LIMBS = (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
_TALL_QUANTILE = 0.7  # the frames in which the person stands tallest show the typical posture
_LOWERED_QUANTILE = 0.85
_SNAP_COSINE = 0.985  # 10 degrees
_ON_AXIS_COSINE = 0.9999
_MAX_HEAD_TILT = 20  # degrees by which the axes of a level head may lie off the body's
# Degrees by which a joint's typical posture may differ from the zero pose, if that is to count as neutral.
_SPINE_RANGE = 50
_NECK_RANGE = 60
_COLLAR_RANGE = 45
_WRIST_RANGE = 100
_ANKLE_RANGE = 50
_TOE_RANGE = 45
_TWIST_RANGE = 100
_HINGE_RANGE = 20
_T_POSE_HINGE_RANGE = 55  # SMPL's elbows are no hinges, but its T-pose is exact
_T_POSE_SWING = 12
# Degrees by which a bone of a human zero pose may point away from the T-pose's, given its parent.
_SWINGS = {"collar": 50, "shoulder": 100, "elbow": 100, "hip": 50, "knee": 100}
_MIN_BEND_SINE = 0.35  # 20 degrees, under which a limb does not show its hinge
_STAR_POSE_SPLAY = 0.22  # the sine of a leg's angle from the vertical
_TOE_PITCHES = (0, 50)  # degrees by which the way from the ankle to the toes falls, with the sole flat
_USUAL_TOE = np.array([0, -0.95, -0.31])
_MAX_TOE_OUT = 35  # degrees
_PLANTED = 0.02  # metres above the lowest that an ankle gets
_GLITCH_SHARE = 0.03  # of the frames, which may lie under the floor
_UPRIGHT_SHIN_COSINE = 0.85
_MIN_PLANTED_FRAMES = 5  # to overrule the zero pose
_SOLE_TOLERANCE = 6  # degrees
_MAX_SOLE_CORRECTION = 35


def alignments(rotations: Tracks, positions: Tracks) -> dict[str, Array]:
    """[4] for each joint of the body that is in `rotations`. `positions` may also hold each side's `toes`."""
    return _Calibration(rotations, positions).aligned


def upper_trunk(positions: Tracks) -> Array:
    """A point between the shoulders and the neck. It lies above the hips in nearly every rig that stands straight."""
    shoulders = middle(positions, "shoulder")
    return (shoulders + positions.get("neck", shoulders)) / 2


def middle(positions: Tracks, joint: str) -> Array:
    return (positions[f"left_{joint}"] + positions[f"right_{joint}"]) / 2


def across(positions: Tracks, joint: str) -> Array:
    return positions[f"left_{joint}"] - positions[f"right_{joint}"]


def mean_rotation(quats: Array) -> Array:
    return np.linalg.eigh(quats.T @ quats)[1][:, -1]


def rotation_angle(quat: Array) -> float:
    """In degrees."""
    return float(2 * np.degrees(np.arccos(min(abs(quat[0]), 1))))


def angle_between(a: Array, b: Array) -> float:
    """In degrees."""
    return float(np.degrees(np.arccos(dot(normalized(a), normalized(b)).clip(-1, 1))))


def _aimed(alignment: Array, direction: Array, target: Array) -> Array:
    """The nearest alignment that takes `direction` to `target`."""
    return multiply(between(rotate(alignment, direction), target), alignment) if target.any() else alignment


def _matching(first: Array, second: Array, first_target: Array, second_target: Array) -> Array:
    """The rotation that takes one direction to its target, and a second one as near to its own as it then can."""

    def axes(a: Array, b: Array) -> Array:
        normal = normalized(np.cross(a, b))
        return np.column_stack([normalized(a), np.cross(normal, normalized(a)), normal])

    if not np.cross(first_target, second_target).any():
        return _aimed(IDENTITY, first, first_target)
    return from_matrices(axes(first_target, second_target) @ axes(first, second).T)


def _snapped(alignment: Array) -> Array:
    """The nearest rotation that takes axes to axes, if one is near."""
    matrix = to_matrices(alignment)
    return from_matrices(np.round(matrix)) if np.abs(matrix).max(axis=0).min() > _SNAP_COSINE else alignment


def _nearest_axis(direction: Array) -> Array:
    return np.sign(direction) * np.eye(3)[np.abs(direction).argmax()]


def _square_head(typical: Array) -> Array:
    """Where bones lie along their own axes, a level head's point up and ahead. This keeps a nod that lasts all clip."""
    _, back, up = to_matrices(typical).T
    nearest_up = _nearest_axis(up)
    square = _matching(UP, BACK, nearest_up, _nearest_axis(back * (nearest_up == 0)))
    return square if rotation_angle(multiply(inverse(square), typical)) > _MAX_HEAD_TILT else typical


class _Calibration:
    def __init__(self, rotations: Tracks, positions: Tracks) -> None:
        frames = sampled_frames(len(positions["pelvis"]))
        self.rotations = {name: track[frames] for name, track in rotations.items()}
        self.positions = {name: track[frames] for name, track in positions.items()}
        heights = np.linalg.norm(upper_trunk(self.positions) - middle(self.positions, "ankle"), axis=1)
        self.tall = heights >= np.quantile(heights, _TALL_QUANTILE)
        self.typical_frames = {f"{side}_collar": self._arm_lowered(side) for side in SIDES}
        self.aligned: dict[str, Array] = {}
        self.is_orderly = self._is_orderly()
        self._trunk()
        self._head()
        for side in SIDES:
            self._arm(side)
            self._leg(side)

    def _local(self, joint: str, vectors: Array) -> Array:
        """The mean of vectors [T, 3] that move with a joint, as they lie in the zero pose."""
        return rotate(inverse(self.rotations[joint]), vectors).mean(axis=0)

    def _bone(self, joint: str, child: str) -> Array:
        return self._local(joint, self.positions[child] - self.positions[joint])

    def _posture(self, joint: str, parent: str) -> Array:
        """A joint's typical rotation from the zero pose, relative to another."""
        frames = self.typical_frames.get(joint, self.tall)
        return mean_rotation(multiply(inverse(self.rotations[parent]), self.rotations[joint])[frames])

    def _arm_lowered(self, side: str) -> Array:
        """The frames in which an arm hangs lowest. A raised one lifts its collar bone."""
        trunk = normalized(upper_trunk(self.positions) - middle(self.positions, "hip"))
        drops = dot(self.positions[f"{side}_shoulder"] - self.positions[f"{side}_elbow"], trunk)
        return drops >= np.quantile(drops, _LOWERED_QUANTILE)

    def _typical(self, joint: str, parent: str) -> Array:
        """The alignment by which a joint's typical posture is its neutral one."""
        return multiply(inverse(self._posture(joint, parent)), self.aligned[parent])

    def _is_orderly(self) -> bool:
        """Whether bones that continue each other do so in the zero pose. If not, it says nothing of any joint."""
        spine = [joint for joint in SPINE[1:] if joint in self.rotations]  # some rigs give the pelvis other axes
        bends = [rotation_angle(self._posture(joint, parent)) for parent, joint in pairwise(spine)]
        limbs = [[f"{side}_{name}" for name in limb] for side in SIDES for limb in _LIMBS]
        folds = [angle_between(self._bone(root, joint), self._bone(joint, end)) for root, joint, end in limbs]
        return max(bends, default=0) < _SPINE_RANGE and max(folds) < _SWINGS["elbow"]

    def _is_neutral(self, joint: str, parent: str, limit: float) -> bool:
        """Whether the zero pose is near enough to a joint's typical posture to be its neutral one."""
        return self.is_orderly and rotation_angle(self._posture(joint, parent)) < limit

    def _follow(self, joint: str, parent: str, limit: float) -> None:
        """For a joint of which only its rotations tell anything."""
        if joint in self.rotations:
            is_neutral = self._is_neutral(joint, parent, limit)
            self.aligned[joint] = self.aligned[parent] if is_neutral else self._typical(joint, parent)

    def _trunk(self) -> None:
        """The straightened trunk stands as the standard body's does."""
        spine = [joint for joint in SPINE if joint in self.rotations]
        straightened = [IDENTITY]  # each joint's rotation from the zero pose, with the pelvis held still
        for parent, joint in pairwise(spine):
            posture = IDENTITY if self._is_neutral(joint, parent, _SPINE_RANGE) else self._posture(joint, parent)
            straightened.append(multiply(straightened[-1], posture))
        places = [middle(self.positions, "hip"), *map(self.positions.get, spine[1:]), upper_trunk(self.positions)]
        pieces = [self._local(joint, step) for joint, step in zip(spine, np.diff(np.array(places), axis=0))]
        chord = rotate(np.array(straightened), np.array(pieces)).sum(axis=0)
        standard = {name: STANDARD.joint(name) for name in BODY if name in self.positions}
        hips = self._local("pelvis", across(self.positions, "hip"))
        pelvis = _matching(upper_trunk(standard) - middle(standard, "hip"), LEFT, chord, hips)
        self.aligned |= {joint: multiply(inverse(turn), pelvis) for joint, turn in zip(spine, straightened)}

    def _head(self) -> None:
        """In a zero pose that stands along the axes, the head is level however the trunk leans.

        In one that does not stand, the neck's natural slope is part of its rotations, and must not count as a nod.
        """
        parent = "spine3"
        neutral = _snapped(self.aligned[parent])
        legs = self._bone("left_hip", "left_knee")
        stands = angle_between(rotate(neutral, -UP), legs) < _SWINGS["hip"]
        for joint in (name for name in ("neck", "head") if name in self.rotations):
            if not self._is_neutral(joint, parent, _NECK_RANGE if stands else 0):
                neutral = self._typical(joint, parent)
                if joint == "head" and np.abs(normalized(self._bone(parent, joint))).max() > _ON_AXIS_COSINE:
                    neutral = _square_head(neutral)
            self.aligned[joint] = neutral
            parent = joint

    def _arm(self, side: str) -> None:
        collar, shoulder, elbow, wrist = (f"{side}_{name}" for name in ("collar", "shoulder", "elbow", "wrist"))
        out = LEFT * SIGNS[wrist]
        if collar in self.rotations:
            bone = self._bone(collar, shoulder)
            points_out = angle_between(rotate(self.aligned["spine3"], out), bone) < _SWINGS["collar"]
            self._follow(collar, "spine3", _COLLAR_RANGE if points_out else 0)
        parent = collar if collar in self.rotations else "spine3"
        self._limb_bone(shoulder, parent, elbow, out, self._hinge(shoulder, elbow, wrist), -UP * SIGNS[wrist])
        is_straight = self._limb_bone(elbow, shoulder, wrist, out)
        self._follow(wrist, elbow, _WRIST_RANGE if is_straight else 0)
        fingers = [finger for finger in ("index", "middle", "ring", "pinky") if f"{side}_{finger}1" in self.positions]
        knuckles = np.array([self._bone(wrist, f"{side}_{finger}1") for finger in fingers])
        if len(fingers) == 1:
            self.aligned[wrist] = _aimed(self.aligned[wrist], out, knuckles[0])
        elif fingers:
            standard = np.array([finger_points(side, finger)[0] for finger in fingers])
            self.aligned[wrist] = _matching(
                standard.mean(axis=0), standard[-1] - standard[0], knuckles.mean(axis=0), knuckles[-1] - knuckles[0]
            )

    def _leg(self, side: str) -> None:
        hip, knee, ankle, foot = (f"{side}_{name}" for name in ("hip", "knee", "ankle", "foot"))
        hangs = self._limb_bone(hip, "pelvis", knee, -UP, self._hinge(hip, knee, ankle), LEFT)
        is_straight = self._limb_bone(knee, hip, ankle, -UP)
        suggested = self.aligned[knee]
        if hangs and is_straight:
            # Feet tilt along with the legs of a star pose, but stay flat in an A-pose.
            upright = _snapped(self.aligned["pelvis"])
            leg = rotate(inverse(upright), self._bone(hip, knee) + self._bone(knee, ankle))
            splay = normalized(leg * (1, 0, 1))
            suggested = multiply(upright, between(-UP, splay)) if abs(splay[0]) > _STAR_POSE_SPLAY else upright
        is_flat = self._foot(side, suggested)
        self._follow(foot, ankle, _TOE_RANGE if is_flat else 0)

    def _limb_bone(
        self, joint: str, parent: str, child: str, direction: Array, hinge: Array | None = None, axis: Array = LEFT
    ) -> bool:
        """Returns whether the zero pose suits the bone.

        In the T-pose it points in `direction`, and the limb bends about `axis`. `hinge` is the capture's own axis.
        """
        bone = self._bone(joint, child)
        suggested = _aimed(self.aligned[parent], direction, bone)
        if hinge is None:
            shown = _aimed(self._typical(joint, parent), direction, bone)
        else:
            shown = _matching(direction, axis, bone, hinge)
        swing = angle_between(rotate(self.aligned[parent], direction), bone)
        twist = rotation_angle(multiply(inverse(shown), suggested))
        hinge_range = _T_POSE_HINGE_RANGE if swing < _T_POSE_SWING else _HINGE_RANGE
        limit = _TWIST_RANGE if hinge is None else hinge_range
        suits = self.is_orderly and swing < _SWINGS[joint.partition("_")[2]] and twist < limit
        self.aligned[joint] = suggested if suits else shown
        return suits

    def _hinge(self, root: str, joint: str, end: str) -> Array | None:
        """The axis about which a limb bends, in the zero pose of its upper bone. None if it stays straight."""
        upper = normalized(self.positions[joint] - self.positions[root])
        normals = np.cross(upper, normalized(self.positions[end] - self.positions[joint]))
        is_bent = np.linalg.norm(normals, axis=1) > _MIN_BEND_SINE
        return self._local(root, normals * is_bent[:, None]) if is_bent.any() else None

    def _foot(self, side: str, suggested: Array) -> bool:
        """Returns whether the zero pose suits it."""
        knee, ankle, tip = (f"{side}_{name}" for name in ("knee", "ankle", "toes"))
        typical = self._typical(ankle, knee)
        toes = self._bone(ankle, tip) if tip in self.positions else None

        def is_flat(alignment: Array) -> bool:
            if toes is None:
                return rotation_angle(multiply(inverse(typical), alignment)) < _ANKLE_RANGE
            x, y, z = normalized(rotate(inverse(alignment), toes))
            points_ahead = abs(np.degrees(np.arctan2(x, -y))) < _MAX_TOE_OUT
            is_level = angle_between(rotate(alignment, LEFT), rotate(typical, LEFT)) < _ANKLE_RANGE
            return points_ahead and is_level and _TOE_PITCHES[0] <= -np.degrees(np.arcsin(z)) <= _TOE_PITCHES[1]

        suits = self.is_orderly and is_flat(suggested)
        alignment = suggested if suits else typical if toes is None else _aimed(typical, _USUAL_TOE, toes)
        ups = self._planted_ups(side)
        if len(ups) >= (_MIN_PLANTED_FRAMES if suits else 1):
            up = np.median(ups, axis=0)
            tilt = angle_between(rotate(alignment, UP), up)
            levelled = _aimed(alignment, UP, up)
            if _SOLE_TOLERANCE * suits <= tilt < _MAX_SOLE_CORRECTION and is_flat(levelled):
                alignment = levelled
        if toes is not None:
            alignment = multiply(alignment, between(-BACK, rotate(inverse(alignment), toes) * (1, 1, 0)))
        self.aligned[ankle] = alignment
        return suits

    def _planted_ups(self, side: str) -> Array:
        """[N, 3] the vertical in a foot's zero pose, for each frame in which the person stands on it."""
        ankle = self.positions[f"{side}_ankle"]
        lower = np.minimum(*(self.positions[f"{each}_ankle"][:, 2] for each in SIDES))
        floor = np.quantile(lower, _GLITCH_SHARE, method="lower")
        is_upright = normalized(self.positions[f"{side}_knee"] - ankle)[:, 2] > _UPRIGHT_SHIN_COSINE
        is_planted = is_upright & (ankle[:, 2] < floor + _PLANTED)
        return rotate(inverse(self.rotations[f"{side}_ankle"][is_planted]), UP)
