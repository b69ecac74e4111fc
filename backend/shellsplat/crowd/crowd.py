"""A crowd. Where everyone is depends on the time alone, so any frame can be drawn on its own, on any machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.slots import SLOTS
from shellsplat.body.pose import Pose
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.crowd.clips import Clips, around_loop
from shellsplat.crowd.framing import frame_crowd
from shellsplat.crowd.members import Members
from shellsplat.crowd.routes import Places, Routes
from shellsplat.crowd.template_building import tinted
from shellsplat.crowd.templates import Templates
from shellsplat.motion.motion import Motion
from shellsplat.rendering.camera import Camera

_EVERYONE = slice(None)
_NO_LENGTH = 1e-9


class Rates(NamedTuple):
    """Each person's, per second."""

    cycles: Array  # [N] of their motion
    laps: Array  # [N] of their route


class State(NamedTuple):
    positions: Array  # [N, 3]
    headings: Array  # [N] radians about z
    phases: Array  # [N] of the motion, from 0 to 1


@dataclass(frozen=True, eq=False)
class Crowd:
    templates: Templates
    motions: Sequence[Motion]
    routes: Routes
    places: Places
    members: Members
    hip_heights: Array  # [templates] metres. They set everyone's pace, so a stored crowd keeps them.

    def __len__(self) -> int:
        return len(self.members)

    @property
    def families(self) -> Array:
        return self.templates.families[self.members.outfits]

    @cached_property
    def clips(self) -> Clips:
        skeletons = [template.skeleton for template in self.templates]
        _, firsts = np.unique(self.templates.families, return_index=True)
        return Clips(self.motions, [skeletons[first] for first in firsts])

    @cached_property
    def rates(self) -> Rates:
        """Everyone on a route goes at one speed, so shorter legs step faster."""
        places = self.places
        seconds = np.array([motion.seconds for motion in self.motions])[places.motions]
        strides = np.array([np.linalg.norm(motion.stride) for motion in self.motions])[places.motions]
        cycles = places.paces / seconds
        usual_hips = self.hip_heights.mean()
        hips = self.hip_heights[self.members.outfits] * self.members.sizes
        laps = cycles * strides * usual_hips / np.maximum(places.lengths, _NO_LENGTH)
        return Rates(np.where(strides > 0, cycles * usual_hips / hips, cycles), laps)

    @property
    def credits(self) -> list[dict[str, str]]:
        """Each asset once."""
        unique = {tuple(credit.values()): credit for template in self.templates for credit in template.credits}
        return list(unique.values())

    def state_at(self, seconds: float | Array, who: int | slice = _EVERYONE) -> State:
        """Of everyone at one time, or of one person at many."""
        places = self.places
        along = (places.starts[who] + self.rates.laps[who] * seconds) % 1
        before, after, shares = around_loop(places.firsts[who], places.samples[who], along)
        positions, directions = (
            column[before] + shares[..., None] * (column[after] - column[before])
            for column in (self.routes.points, self.routes.directions)
        )
        headings = np.arctan2(directions[..., 0], -directions[..., 1])
        return State(positions, headings, (self.members.phases[who] + self.rates.cycles[who] * seconds) % 1)

    def camera(self, size: tuple[int, int]) -> Camera:
        """Raised in front of the crowd, just far enough to see nine people in ten."""
        return frame_crowd(self.state_at(0).positions, size)

    def avatar(self, index: int) -> Avatar:
        """One person as a full avatar, at their template's size."""
        self._check(index)
        head = self.templates.avatar(self.members.heads[index])
        if self.members.heads[index] >= self.templates.generated:
            return head
        outfit = self.templates.avatar(self.members.outfits[index])
        avatar = head if head.has_clothed_skin else head.redress(outfit, "outfit")
        tints = dict(zip(SLOTS, self.members.tints[index]))
        pieces = [piece if piece.slot == "skin" else tinted(piece, tints[piece.slot]) for piece in avatar.pieces]
        person = self.templates.person(self.members.heads[index])
        return person.as_shown(avatar.edited("leave crowd", pieces), self.templates.model())

    def pose(self, index: int, seconds: float) -> Pose:
        """What `avatar(index)` does at that time, placed where they are if scaled by `members.sizes[index]`."""
        self._check(index)
        (position,), (heading,), phases = self.state_at(np.array([seconds]), index)
        motion = self.motions[self.places.motions[index]]
        pose = motion.at(phases * motion.seconds)[0]
        facing = rotations.about(2, np.degrees(heading))
        skeleton = self.templates[self.members.outfits[index]].skeleton
        rest_pelvis = skeleton.joint("pelvis")
        pelvis = rotations.rotate(facing, rest_pelvis + pose.root_motion * skeleton.hip_height)
        root_motion = (pelvis + position / self.members.sizes[index] - rest_pelvis) / skeleton.hip_height
        return Pose({**pose.quats, "pelvis": rotations.multiply(facing, pose.quats["pelvis"])}, root_motion)

    def _check(self, index: int) -> None:
        if not 0 <= index < len(self):
            raise ShellsplatError(f"the crowd's people are numbered from 0 to {len(self) - 1}, not {index}")
