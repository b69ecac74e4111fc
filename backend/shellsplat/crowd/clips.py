"""Motions as the crowd plays them: looping, on the spot, and tabulated once for each family's skeleton."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.core import rotations
from shellsplat.core.arrays import Array
from shellsplat.motion.motion import Motion

_LONGEST = 20  # seconds of a captured motion that are used
_FPS = 30
_RETURN_FRAMES = 15  # over which it eases back into its start


def looping(motion: Motion) -> Motion:
    """A capture is played on the spot, and eases back into its start."""
    if motion.loops:
        return motion
    frames = max(2, int(min(motion.seconds, _LONGEST) * _FPS) - 1)
    clip = motion.at((1 + np.arange(frames)) / _FPS)
    returned = np.linspace(1 - max(frames / _RETURN_FRAMES, 1), 1, frames, endpoint=False).clip(0)[:, None]
    quats = rotations.nlerp(clip.quats, clip.quats[0], returned)
    root_motion = clip.root_motion + returned * (clip.root_motion[0] - clip.root_motion)
    return replace(clip, quats=quats, root_motion=root_motion * (0, 0, 1), fps=_FPS, loops=True)


class Clips:
    """Row `first_rows(family, motion) + frame` of `quats` and `translations` holds the transforms of one pose."""

    def __init__(self, motions: Sequence[Motion], skeletons: Sequence[Skeleton]) -> None:
        self.lengths = np.array([len(motion) for motion in motions])
        tables = [motion.transforms(skeleton) for skeleton in skeletons for motion in motions]
        self.quats = np.concatenate([table.quats for table in tables], dtype=np.float32)
        self.translations = np.concatenate([table.translations for table in tables], dtype=np.float32)

    def first_rows(self, families: Array, motions: Array) -> Array:
        return families * self.lengths.sum() + (self.lengths.cumsum() - self.lengths)[motions]

    def at(self, families: Array, motions: Array, phases: Array) -> Transforms:
        """[N, J] between two frames."""
        before, after, shares = around_loop(self.first_rows(families, motions), self.lengths[motions], phases)
        shares = shares.astype(np.float32)[:, None]
        start = self.translations[before]
        translations = start + shares[..., None] * (self.translations[after] - start)
        return Transforms(rotations.nlerp(self.quats[before], self.quats[after], shares), translations)


def around_loop(firsts: Array, lengths: Array, phases: Array) -> tuple[Array, Array, Array]:
    """For loops of `lengths` rows from `firsts` on: the rows on either side of each phase, and the second's share."""
    steps, shares = np.divmod(phases * lengths, 1)
    steps = steps.astype(int)
    return firsts + steps % lengths, firsts + (steps + 1) % lengths, shares
