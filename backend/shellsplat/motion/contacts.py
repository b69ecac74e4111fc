"""Keeps hands on each other and on the thighs when a motion goes to a body of other proportions.

Copied rotations put the hands of narrower shoulders through each other. So hands that are near each other, or near
the lap, take the places that they have in the source, and are then pushed out of whatever they sink into. The arms
follow by two-bone IK, and the hands keep their orientation.
"""

from typing import NamedTuple

import numpy as np

from shellsplat.body.joints import SIDES
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array, dot, normalized, smoothstep
from shellsplat.core.rotations import between, inverse, multiply, rotate
from shellsplat.motion.calibration import BACK, UP, Tracks
from shellsplat.motion.hands import PALM_CENTRE, hand_size, hand_spheres, on_side
from shellsplat.motion.smoothing import smoothed

_CHUNK = 2048  # frames at a time, which bounds the memory for pairs of spheres
_NEAR_HAND = (0.32, 0.16)  # metres between the palms, over which the source's distance takes over
_NEAR_THIGH = (0.26, 0.17)  # and from a palm to the thigh's bone
_RAISED_THIGH = (0.75, 0.5)  # cosines of its angle from the vertical, over which a thigh becomes a lap
_TOUCH = (0.01, 0.04)  # metres: a smaller gap at a hand is closed, and a larger one kept
_SOFTNESS = 0.002  # metres by which flesh gives way
_PALM_BIAS = 0.04  # metres: hands that are this near part along their palms' normals
_PASSES = 4
_SMOOTHING = 0.08  # seconds
_CLAPPING = (0.15, 0.4)  # metres per second between the hands, over which their contact is exact rather than smooth
_HAND_REACH = 0.14  # metres from the palm's centre, within which the whole hand lies
_MAX_REACH = 0.998  # of an arm's length
_POLE_BIAS = 1e-3  # metres, so that a straight elbow bends the right way
_STILL = 1e-5  # metres


class _Capsule(NamedTuple):
    """Clothed flesh of the standard body, along the way between two joints."""

    start: str
    end: str
    offsets: Array  # [2, 3] from those joints to its ends, in the T-pose
    radii: tuple[float, ...]  # at even steps


_THIGH = np.array([[-0.012, -0.04, 0], [-0.012, -0.02, 0]])
_FLANK = np.array([[0.04, 0, 0.02], [0.035, -0.045, -0.06]])
_CAPSULES = (
    *(_Capsule(f"{side}_hip", f"{side}_knee", on_side(side, _THIGH), (0.086, 0.083, 0.073, 0.052)) for side in SIDES),
    *(_Capsule("pelvis", "spine3", on_side(side, _FLANK), (0.115, 0.1, 0.1)) for side in SIDES),
)


def with_contacts(body: Skeleton, quats: Array, source: Tracks, fps: float) -> Array:
    """Local rotations [T, J, 4] for a skeleton from `with_fingers`, with the arms adjusted.

    `source` has the wrists, hips and knees of the body that the motion comes from, scaled to the size of this one.
    """
    scene = _Scene(body, quats)
    adjusted = np.array(quats)
    for side, shifts in scene.shifts(source, fps).items():
        scene.reach(side, shifts, adjusted)
    return adjusted


class _Scene:
    def __init__(self, body: Skeleton, quats: Array) -> None:
        self.body = body
        self.transforms = body.forward(quats, np.zeros((len(quats), 3)))
        self.rotations = dict(zip(body.names, self.transforms.quats.swapaxes(0, 1)))
        self.size = body.hip_height / STANDARD.hip_height
        names = [f"{side}_{name}" for side in SIDES for name in ("shoulder", "elbow", "wrist", "hip", "knee")]
        self.positions = {name: self._position(name) for name in (*names, "pelvis", "spine3")}
        raised = [normalized(self.positions[f"{leg}_hip"] - self.positions[f"{leg}_knee"])[:, 2] for leg in SIDES]
        self.seated = smoothstep(*_RAISED_THIGH, np.maximum(*raised))
        self.palms = {
            side: rotate(self.rotations[f"{side}_wrist"], hand_size(body) * on_side(side, PALM_CENTRE))
            for side in SIDES
        }

    def _position(self, name: str) -> Array:
        joint = self.body.names.index(name)
        return rotate(self.rotations[name], self.body.joints[joint]) + self.transforms.translations[:, joint]

    def _palm(self, positions: Tracks, side: str) -> Array:
        return positions[f"{side}_wrist"] + self.palms[side]

    def shifts(self, source: Tracks, fps: float) -> dict[str, Array]:
        """[T, 3] by which each hand has to move."""
        shifts = {side: self._onto_lap(side, source) for side in SIDES}
        wanted = self._palm(source, "left") - self._palm(source, "right")
        palms = {side: self._palm(self.positions, side) + shifts[side] for side in SIDES}
        nearness = smoothstep(*_NEAR_HAND, np.linalg.norm(wanted, axis=1))
        apart = nearness[:, None] * (wanted - palms["left"] + palms["right"])
        shifts["left"] += apart / 2
        shifts["right"] -= apart / 2

        palms = {side: self._palm(self.positions, side) + shifts[side] for side in SIDES}
        gaps = [self._from_flesh(palms[side][:, None], capsule)[1][:, 0] for side in SIDES for capsule in _CAPSULES]
        gaps.append(np.linalg.norm(palms["left"] - palms["right"], axis=1) / 2)
        near = np.flatnonzero(np.min(gaps, axis=0) < _HAND_REACH * self.size)
        for first in range(0, len(near), _CHUNK):
            self._collide(near[first : first + _CHUNK], shifts, palms["left"] - palms["right"])

        smooth = {side: smoothed(shifts[side], _SMOOTHING * fps) for side in SIDES}
        speeds = np.linalg.norm(np.diff(wanted, axis=0, prepend=wanted[:1]), axis=1) * fps
        exactness = nearness * smoothstep(*_CLAPPING, smoothed(speeds, _SMOOTHING * fps))
        apart = exactness[:, None] * (shifts["left"] - shifts["right"] - smooth["left"] + smooth["right"])
        return {"left": smooth["left"] + apart / 2, "right": smooth["right"] - apart / 2}

    def _onto_lap(self, side: str, source: Tracks) -> Array:
        """The shift that gives a hand the place over the thighs that it has in the source."""
        palm = self._palm(source, side)
        total = np.zeros_like(palm)
        weights = np.zeros(len(palm))
        for leg in SIDES:
            hip, knee = (source[f"{leg}_{name}"] for name in ("hip", "knee"))
            share = _along(palm, hip, knee)[:, None]
            offset = palm - (hip + share * (knee - hip))
            hip, knee = (self.positions[f"{leg}_{name}"] for name in ("hip", "knee"))
            weight = self.seated * smoothstep(*_NEAR_THIGH, np.linalg.norm(offset, axis=1) / self.size)
            total += weight[:, None] * (hip + share * (knee - hip) + offset - self._palm(self.positions, side))
            weights += weight
        return total / np.maximum(weights, 1)[:, None]

    def _collide(self, frames: Array, shifts: dict[str, Array], apart: Array) -> None:
        """Adds to `shifts`, in those frames, what takes the hands out of the body and each other."""
        transforms = Transforms(*(array[frames] for array in self.transforms))
        left, radii = hand_spheres(self.body, transforms, "left")
        centres = {"left": left, "right": hand_spheres(self.body, transforms, "right")[0]}
        backs = [rotate(self.rotations[f"{side}_wrist"][frames], UP) for side in SIDES]
        parting = normalized(apart[frames] + _PALM_BIAS * (backs[0] - backs[1]))
        is_paired = np.linalg.norm(apart[frames], axis=1) < _NEAR_HAND[0]
        rows = np.arange(len(frames))  # those that the last pass moved
        for done in range(_PASSES):
            some = frames[rows]
            before = np.hstack([shifts[side][some] for side in SIDES])
            for side in SIDES:
                spheres = centres[side][rows] + shifts[side][some, None]
                shifts[side][some] += self._off_flesh(spheres, radii, some, settles=not done)
            pairs = rows[is_paired[rows]]
            left, right = (centres[side][pairs] + shifts[side][frames[pairs], None] for side in SIDES)
            gaps = _gaps(left, right, radii) + _SOFTNESS
            kept = gaps.clip(0) * (1 if done else smoothstep(*_TOUCH, gaps))
            shifts["left"][frames[pairs]] += parting[pairs] * (kept - gaps)[:, None] / 2
            shifts["right"][frames[pairs]] -= parting[pairs] * (kept - gaps)[:, None] / 2
            rows = rows[np.abs(np.hstack([shifts[side][some] for side in SIDES]) - before).max(axis=1) > _STILL]

    def _from_flesh(self, points: Array, capsule: _Capsule, frames: Array | slice = slice(None)) -> tuple[Array, Array]:
        """For points [T, N, 3], the way out from a capsule's axis, and their distance from its surface."""
        start, end = (
            (self.positions[joint][frames] + rotate(self.rotations[joint][frames], self.size * offset))[:, None]
            for joint, offset in zip((capsule.start, capsule.end), capsule.offsets)
        )
        share = _along(points, start, end)
        outwards = points - (start + share[..., None] * (end - start))
        radii = np.interp(share, np.linspace(0, 1, len(capsule.radii)), capsule.radii)
        return outwards, np.sqrt(dot(outwards, outwards)) - self.size * radii

    def _off_flesh(self, centres: Array, radii: Array, frames: Array, settles: bool) -> Array:
        """The shift that takes a hand out of the body. If it `settles`, one just above a lap comes down on it."""
        seated = self.seated[frames]
        gaps = np.full((len(frames), len(_CAPSULES), len(radii)), _HAND_REACH)
        outwards = np.zeros((*gaps.shape, 3), np.float32)
        middles = centres.mean(axis=1, keepdims=True)
        for number, capsule in enumerate(_CAPSULES):
            rows = np.flatnonzero(self._from_flesh(middles, capsule, frames)[1][:, 0] < _HAND_REACH * self.size)
            ways, distances = self._from_flesh(centres[rows], capsule, frames[rows])
            gaps[rows, number] = distances - radii + _SOFTNESS
            # The first sphere is the wrist. A hand leaves on its side, and never goes on through the body.
            outwards[rows, number] = ways + ways[:, :1]
        gap = gaps.min(axis=(1, 2))
        kept = gap.clip(0) * (1 - settles * seated * smoothstep(*_TOUCH[::-1], gap))
        rows = np.flatnonzero(kept != gap)
        weights = np.exp((gap[rows, None, None] - gaps[rows]) / _TOUCH[0])
        direction = np.zeros((len(frames), 3))
        direction[rows] = normalized(np.einsum("tcn,tcni->ti", weights, outwards[rows]))
        # On a lap, hands rise rather than slide off.
        direction = normalized(direction + np.outer(seated * direction[:, 2].clip(0), UP))
        return direction * (kept - gap)[:, None]

    def reach(self, side: str, shifts: Array, quats: Array) -> None:
        """Writes into `quats` the rotations of an arm whose wrist is shifted."""
        frames = np.flatnonzero(np.abs(shifts).max(axis=1) > _STILL)
        names = [f"{side}_{name}" for name in ("collar", "shoulder", "elbow", "wrist")]
        collar, upper, lower, hand = (self.rotations[name][frames] for name in names)
        shoulder, elbow, wrist = (self.positions[name][frames] for name in names[1:])
        upper_length, lower_length = np.linalg.norm(np.diff([*map(self.body.joint, names[1:])], axis=0), axis=1)
        reach = wrist - shoulder
        wanted = reach + shifts[frames]
        longest = np.maximum(np.linalg.norm(reach, axis=1), _MAX_REACH * (upper_length + lower_length))
        length = np.linalg.norm(wanted, axis=1).clip(abs(upper_length - lower_length) + _POLE_BIAS, longest)[:, None]
        axis = normalized(wanted)
        pole = rotate(between(reach, wanted), elbow - shoulder + _POLE_BIAS * rotate(upper, BACK))
        pole = normalized(pole - axis * dot(pole, axis)[:, None])
        along = (upper_length**2 - lower_length**2 + length**2) / (2 * length)
        new_elbow = axis * along + pole * np.sqrt((upper_length**2 - along**2).clip(0))
        upper = multiply(between(elbow - shoulder, new_elbow), upper)
        lower = multiply(between(wrist - elbow, axis * length - new_elbow), lower)
        for name, parent, own in zip(names[1:], (collar, upper, lower), (upper, lower, hand)):
            quats[frames, self.body.names.index(name)] = multiply(inverse(parent), own)


def _along(points: Array, start: Array, end: Array) -> Array:
    """The share of the way along a segment at which it is nearest to each point."""
    return (dot(points - start, end - start) / np.maximum(dot(end - start, end - start), _STILL)).clip(0, 1)


def _gaps(left: Array, right: Array, radii: Array) -> Array:
    """[T] between two sets of spheres [T, N, 3]; negative where they overlap."""
    squares = dot(left, left)[:, :, None] + dot(right, right)[:, None] - 2 * left @ right.swapaxes(1, 2)
    return (np.sqrt(squares.clip(0)) - (radii[:, None] + radii)).min(axis=(1, 2))
