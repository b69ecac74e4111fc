"""Motions as the crowd plays them: looping, on the spot, and tabulated once for each family's skeleton."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.core.arrays import Array, dot, normalized
from shellsplat.motion.motion import Motion

_LONGEST = 20  # seconds of a captured motion that are used
_FPS = 30


def looping(motion: Motion) -> Motion:
    """A capture is played on the spot, and eases back into its start."""
    if motion.loops:
        return motion
    frames = max(2, int(min(motion.seconds, _LONGEST) * _FPS) - 1)
    clip = motion.at((1 + np.arange(frames)) / _FPS)
    back = np.linspace(1 - max(frames / 15, 1), 1, frames + 1)[:-1].clip(0)[:, None]
    first = clip.quats[0] * np.where(dot(clip.quats, clip.quats[0]) < 0, -1, 1)[..., None]
    quats, root_motion = (
        clip.quats + back[..., None] * (first - clip.quats),
        clip.root_motion + back * (clip.root_motion[0] - clip.root_motion),
    )
    return replace(clip, quats=normalized(quats), root_motion=root_motion * (0, 0, 1), fps=_FPS, loops=True)


class Clips:
    """Row `family * frames + firsts[motion] + frame` of `quats` and `shifts` holds the transforms of one pose."""

    def __init__(self, motions: Sequence[Motion], skeletons: Sequence[Skeleton]) -> None:
        self.lengths = np.array([len(motion) for motion in motions])
        self.firsts, self.frames = self.lengths.cumsum() - self.lengths, self.lengths.sum()
        tables = [motion.transforms(skeleton) for skeleton in skeletons for motion in motions]
        self.quats, self.translations = (np.concatenate(columns, dtype=np.float32) for columns in zip(*tables))

    def at(self, families: Array, motions: Array, phases: Array) -> Transforms:
        """[N, J] between two frames."""
        lengths, rows = self.lengths[motions], families * self.frames + self.firsts[motions]
        frames, shares = np.divmod(phases * lengths, 1)
        first, second = (rows + (frames.astype(int) + step) % lengths for step in (0, 1))
        shares = shares.astype(np.float32)[:, None, None]
        a, b = self.quats[first], self.quats[second]
        quats = normalized(a * (1 - shares) + b * np.copysign(shares, dot(a, b)[..., None]))
        return Transforms(quats, self.translations[first] * (1 - shares) + self.translations[second] * shares)
