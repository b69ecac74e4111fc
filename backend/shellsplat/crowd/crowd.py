"""A crowd. Where everyone is depends on the time alone, so any frame can be drawn on its own, on any machine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dye import format_color
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.crowd.clips import Clips, looping
from shellsplat.crowd.defaults import MOTION_WEIGHTS
from shellsplat.crowd.grounds import Grid, Ground
from shellsplat.crowd.members import Members, cast_members
from shellsplat.crowd.routes import Places, Routes, pack
from shellsplat.crowd.templates import Look, Templates
from shellsplat.loading import load_motion
from shellsplat.motion.motion import Motion
from shellsplat.rendering.camera import Camera

MOST = 100_000
MOTIONS: dict[PathLike, float] = dict(MOTION_WEIGHTS.items())
_FOV, _PITCH = 32.0, 30.0  # degrees, of the default camera


@dataclass(frozen=True, eq=False)
class Crowd:
    templates: Templates
    motions: Sequence[Motion]
    routes: Routes
    places: Places
    members: Members
    looks: Sequence[Look] = ()  # of the templates when the crowd was stored; the model may have changed since

    def __len__(self) -> int:
        return len(self.members)

    @property
    def families(self) -> Array:
        return self.members.outfits // self.templates.family_size

    @cached_property
    def clips(self) -> Clips:
        return Clips(self.motions, [each.skeleton for each in list(self.templates)[:: self.templates.family_size]])

    @cached_property
    def rates(self) -> tuple[Array, Array]:
        """Each person's cycles of motion, and laps of their route, per second. Shorter legs step faster."""
        places, hips = self.places, np.array([template.skeleton.hip_height for template in self.templates])
        seconds, strides = np.array([(each.seconds, np.linalg.norm(each.stride)) for each in self.motions])[
            places.motions
        ].T
        cycles, usual = places.paces / seconds, hips.mean()
        laps = cycles * strides * usual / np.maximum(places.lengths, 1e-9)
        return np.where(strides > 0, cycles * usual / (hips[self.members.outfits] * self.members.sizes), cycles), laps

    @property
    def credits(self) -> list[dict[str, Any]]:
        return [credit for template in self.templates for credit in template.credits]

    def state_at(self, seconds: float | Array, who: Any = slice(None)) -> tuple[Array, Array, Array]:
        """Positions, headings in radians about z, and phases: of everyone at one time, or of one person at many."""
        places, (cycles, laps) = self.places, self.rates
        steps, shares = np.divmod((places.starts[who] + laps[who] * seconds) % 1 * places.samples[who], 1)
        first, second = (places.firsts[who] + (steps.astype(int) + step) % places.samples[who] for step in (0, 1))
        points, directions = (
            column[first] + shares[..., None] * (column[second] - column[first])
            for column in self.routes.columns().values()
        )
        headings = np.arctan2(directions[..., 0], -directions[..., 1])
        return points, headings, (self.members.phases[who] + cycles[who] * seconds) % 1

    def camera(self, size: tuple[int, int]) -> Camera:
        """Raised in front of the crowd, just far enough to see nine people in ten."""
        points = self.state_at(0)[0][:: len(self) // 2000 + 1]
        ends = np.stack([points - (0, 0, 0.15), points + np.array([0, 0, 2.0])], axis=1)
        back = np.array([0, -math.cos(math.radians(_PITCH)), math.sin(math.radians(_PITCH))])
        up, slope, best = np.cross(back, (1, 0, 0)), math.tan(math.radians(_FOV) / 2), []
        for shift in np.linspace(0, -0.4 * np.ptp(points[:, 1]), 9):
            target = ends.mean(axis=(0, 1)) + np.array([0, shift, 0])
            away = ends - target
            needed = (
                np.maximum(np.abs(away @ up), (np.abs(away[..., 0]) + 0.3) * size[1] / max(size[0], 1)) / slope
                + away @ back
            )
            best.append((float(np.quantile(needed.max(axis=1), 0.9 if len(self) > 40 else 1)), tuple(target)))
        distance, target = min(best)
        return Camera.look_at(np.array(target) + distance * back, target, size, _FOV)

    def avatar(self, index: int) -> Avatar:
        """One person as a full avatar, at their template's size."""
        if not 0 <= index < len(self):
            raise ShellsplatError(f"the crowd's people are numbered from 0 to {len(self) - 1}, not {index}")
        head, outfit = (
            self.templates.remade(number, self.looks[number]) if self.looks else self.templates[number].make()
            for number in (self.members.heads[index], self.members.outfits[index])
        )
        avatar = head.redress(outfit, "outfit")
        pieces = dict(avatar.pieces)
        for slot, piece in avatar.pieces.items():
            if slot != "skin" and piece.dye:
                color = format_color(piece.main_color + self.members.tints[index, SLOTS.index(slot)])
                pieces[slot] = replace(piece, dye=replace(piece.dye, color=color))
        return avatar.edited("leave crowd", pieces)

    def pose(self, index: int, seconds: float) -> Pose:
        """What `avatar(index)` does at that time, placed where they are if scaled by `members.sizes[index]`."""
        (point,), (heading,), (phase,) = self.state_at(np.array([seconds]), index)
        motion, turn = self.motions[self.places.motions[index]], rotations.about(2, np.degrees(heading))
        pose, skeleton = (
            motion.at(np.array([phase * motion.seconds]))[0],
            self.templates[self.members.outfits[index]].skeleton,
        )
        pelvis = rotations.rotate(turn, skeleton.joints[0] + pose.root_motion * skeleton.hip_height)
        root_motion = (pelvis + point / self.members.sizes[index] - skeleton.joints[0]) / skeleton.hip_height
        return Pose({**pose.quats, "pelvis": rotations.multiply(turn, pose.quats["pelvis"])}, root_motion)


def plan(
    count: int, seed: int, spacing: float, motions: Mapping[PathLike, float], ground: Ground
) -> tuple[list[Motion], Routes, Places]:
    """Checks a crowd's settings and lays it out, which needs no templates."""
    if not 1 <= count <= MOST:
        raise ShellsplatError(f"a crowd has 1 to {MOST:,} people, not {count:,}")
    if not 0.8 <= spacing <= 1000 or seed < 0:
        raise ShellsplatError("a crowd needs a spacing of 0.8 to 1000 metres and a seed that is not negative")
    weights = np.array(list(motions.values()), float)
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.sum() > 0):
        raise ShellsplatError("a crowd needs at least one motion with a positive weight, and no negative ones")
    clips = [looping(load_motion(source)) for source in motions]
    travels, random = np.array([clip.stride.any() for clip in clips]), np.random.default_rng([seed, 0])
    spare = 0.3 * (not weights[~travels].any()) + max(1.15 - spacing, 0)  # places that routes cannot use
    lattice = ground.lattice(math.ceil(count * (1 + travels.any() * spare)) + 4 * bool(travels.any()), spacing)
    return clips, *pack(lattice, count, weights / weights.sum(), travels, random)


def populate(layout: tuple[list[Motion], Routes, Places], templates: Templates, seed: int) -> Crowd:
    _, routes, places = layout
    starts = routes.points[places.firsts + (places.starts * places.samples).astype(int)]
    return Crowd(templates, *layout, cast_members(starts, templates, np.random.default_rng([seed, 1])))


def make_crowd(
    count: int = 1000,
    seed: int = 0,
    *,
    spacing: float = 1.3,
    templates: int = 64,
    motions: Mapping[PathLike, float] = MOTIONS,
    ground: Ground | None = None,
    model: PathLike | None = None,
) -> Crowd:
    """`motions` says how common each built-in motion or file is. Templates that are not cached yet are built."""
    return populate(
        plan(count, seed, spacing, motions, ground or Grid()), Templates(min(templates, count), model), seed
    )
