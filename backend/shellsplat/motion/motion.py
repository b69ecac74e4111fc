"""A sequence of poses."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.body.pose import Pose
from shellsplat.body.skeleton import Skeleton, Transforms
from shellsplat.body.standard import STANDARD
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.rotations import IDENTITY, nlerp
from shellsplat.motion.contacts import with_contacts
from shellsplat.motion.hands import with_fingers

MAX_FRAMES = 100_000
_MIN_FPS = 0.1
_MAX_FPS = 10_000
_ON_FRAME = 1e-6  # so that a time which rounding left just short of a frame lands on it


@dataclass(frozen=True, eq=False)
class Motion:
    name: str
    joints: tuple[str, ...]
    quats: Array  # [T, J, 4], as in `Pose`
    root_motion: Array  # [T, 3] in hip heights
    fps: float
    loops: bool = False
    # A gait is stored on the spot. This is how far it carries the body in one cycle, in hip heights.
    stride: Array = field(default_factory=lambda: np.zeros(3))

    def __post_init__(self) -> None:
        check_rate(self.name, self.fps)

    def __len__(self) -> int:
        return len(self.quats)

    def __getitem__(self, frame: int) -> Pose:
        return Pose(dict(zip(self.joints, self.quats[frame])), self.root_motion[frame])

    def __iter__(self) -> Iterator[Pose]:
        return (self[frame] for frame in range(len(self)))

    @property
    def seconds(self) -> float:
        return len(self) / self.fps

    def at(self, seconds: ArrayLike, advance: bool = False) -> "Motion":
        """The poses at one time or several. A loop repeats, and with `advance` travels; others hold their ends."""
        frames = np.ravel(seconds) * self.fps
        if not np.isfinite(frames).all():
            raise ShellsplatError("the times of a motion must be finite")
        frames = frames if self.loops else frames.clip(0, len(self) - 1)
        before = np.floor(frames + _ON_FRAME).astype(int)
        share = (frames - before).clip(0)[:, None]
        first = before % len(self)
        second = (before + 1) % len(self)
        root_motion = self.root_motion[first] + share * (self.root_motion[second] - self.root_motion[first])
        if advance:
            root_motion = root_motion + np.outer(frames / len(self), self.stride)
        return replace(self, quats=nlerp(self.quats[first], self.quats[second], share), root_motion=root_motion)

    def fitted(self, skeleton: Skeleton) -> "Motion":
        """With the arms adjusted to one body, so that hands which touch on the standard body touch on it as well.

        Loops are made to suit every body, and stay as they are.
        """
        if self.loops:
            return self
        body = with_fingers(skeleton)
        joints = self.transforms(STANDARD).apply(STANDARD.joints) * (body.hip_height / STANDARD.hip_height)
        arms = with_contacts(body, self.local(body), dict(zip(STANDARD.names, joints.swapaxes(0, 1))), self.fps)
        others = [joint for joint, name in enumerate(self.joints) if name not in body.names]
        names = body.names + tuple(self.joints[joint] for joint in others)
        return replace(self, joints=names, quats=np.concatenate([arms, self.quats[:, others]], axis=1))

    def local(self, skeleton: Skeleton) -> Array:
        """[T, J, 4] for the joints of `skeleton`."""
        padded = np.concatenate([self.quats, np.tile(IDENTITY, (len(self), 1, 1))], axis=1)
        return padded[:, [self.joints.index(name) if name in self.joints else -1 for name in skeleton.names]]

    def transforms(self, skeleton: Skeleton) -> Transforms:
        return skeleton.forward(self.local(skeleton), self.root_motion * skeleton.hip_height)


def check_rate(name: str, fps: float) -> None:
    if not _MIN_FPS <= fps <= _MAX_FPS:
        raise ShellsplatError(f"{name} cannot have {fps:g} frames per second")


def check_frames(count: int) -> int:
    if not 1 <= count <= MAX_FRAMES:
        raise ShellsplatError(f"the number of frames must be 1 to {MAX_FRAMES:,}, not {count:,}")
    return count
