"""Motion on someone else's skeleton, in its own units and axes."""

from dataclasses import dataclass, replace

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.rotations import inverse, rotate

_SAMPLED_FRAMES = 300
_COLLAPSED = 0.25  # of a bone's length in the zero pose
_MIN_COLLAPSED_BONES = 4


@dataclass(frozen=True, eq=False)
class Capture:
    name: str
    joints: tuple[str, ...]
    parents: Array  # [J], each before its children; -1 for roots
    rest: Array  # [J, 3] positions in the zero pose, which need not be a pose that a person can take
    rotations: Array  # [T, J, 4] of each joint from the zero pose, in the world
    positions: Array  # [T, J, 3]
    fps: float


def sampled_frames(count: int) -> slice:
    """Few enough frames to study a skeleton quickly, from all through the clip."""
    return slice(None, None, count // _SAMPLED_FRAMES + 1)


def with_bone_lengths(capture: Capture) -> Capture:
    """Restores bones that have collapsed onto their parents.

    Most programs write a joint's whole offset into its position channels. MakeHuman writes only the change in it, and
    a reader that expects the whole offset gets bones of no length.
    """
    children = np.flatnonzero(capture.parents >= 0)
    parents = capture.parents[children]
    offsets = capture.rest[children] - capture.rest[parents]
    posed = capture.positions[0, children] - capture.positions[0, parents]
    posed = rotate(inverse(capture.rotations[0, parents]), posed)
    lengths = np.linalg.norm(posed, axis=1)
    is_collapsed = lengths < _COLLAPSED * np.linalg.norm(offsets, axis=1)
    is_free = capture.parents[parents] < 0  # a root's children may go anywhere, the origin included
    if np.count_nonzero(is_collapsed & ~is_free) < _MIN_COLLAPSED_BONES:
        return capture
    lost = offsets * (lengths < np.linalg.norm(posed - offsets, axis=1))[:, None]
    shifts = np.zeros_like(capture.positions)
    for child, parent, offset in zip(children, parents, lost):
        shifts[:, child] = shifts[:, parent] + rotate(capture.rotations[:, parent], offset)
    return replace(capture, positions=capture.positions + shifts)
