"""Pinhole and orthographic cameras."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import MAX_IMAGE_SIDE

_GUARD_BAND = 0.15  # of the frame's size, on each side


@dataclass(frozen=True, eq=False)
class Camera:
    """Camera space has x right, y down and z forward. Pixel centres lie at half-integers."""

    view: Array  # [4, 4] world to camera, rigid
    size: tuple[int, int]  # width, height
    focal: tuple[float, float]  # pixels; pixels per metre when orthographic
    center: tuple[float, float]  # principal point, pixels from the top left corner
    orthographic: bool = False
    near: float = 0.01
    far: float = 1e10

    def __post_init__(self) -> None:
        if not all(1 <= side <= MAX_IMAGE_SIDE and side == int(side) for side in self.size):
            width, height = self.size
            raise ShellsplatError(f"image sides must be 1 to {MAX_IMAGE_SIDE} pixels, not {width}x{height}")
        if not np.isfinite([*np.ravel(self.view), *self.focal, *self.center]).all() or min(self.focal) <= 0:
            raise ShellsplatError("a camera needs a finite position and a positive focal length")

    @classmethod
    def look_at(cls, eye: ArrayLike, target: ArrayLike, size: tuple[int, int], fov: float = 30.0) -> "Camera":
        """An upright camera. `fov` is the vertical field of view in degrees."""
        position = np.asarray(eye, float)
        forward = normalized(np.asarray(target, float) - position)
        if not forward.any():
            raise ShellsplatError("a camera cannot look at its own position")
        right = normalized(np.cross(forward, (0, 0, 1))) if forward[:2].any() else np.array([1.0, 0, 0])
        view = np.eye(4)
        view[:3, :3] = right, np.cross(forward, right), forward
        view[:3, 3] = -view[:3, :3] @ position
        focal = size[1] / 2 / math.tan(math.radians(fov) / 2)
        return cls(view, size, (focal, focal), (size[0] / 2, size[1] / 2))

    def moved(self, translation: Array) -> "Camera":
        view = self.view.copy()
        view[:3, 3] -= view[:3, :3] @ translation
        return replace(self, view=view)

    @property
    def position(self) -> Array:
        return -self.view[:3, 3] @ self.view[:3, :3]

    def directions(self, points: Array) -> Array:
        """[N, 3] along which it sees points, at any length."""
        if self.orthographic:
            return np.broadcast_to(self.view[2, :3].astype(points.dtype), points.shape)
        return points - self.position.astype(points.dtype)

    def project(self, points: Array) -> Array:
        """Pixel coordinates and depth, [N, 3], through a pinhole."""
        in_camera = points @ self.view[:3, :3].T + self.view[:3, 3]
        slopes = in_camera[:, :2] / np.maximum(in_camera[:, 2:], self.near)
        return np.column_stack([slopes * self.focal + self.center, in_camera[:, 2]])

    def slope_limits(self) -> tuple[float, ...]:
        """Least and greatest x/z, then y/z, at which the projection is linearised: the frame and its guard band."""
        return tuple(
            (edge * side - center) / focal
            for side, center, focal in zip(self.size, self.center, self.focal)
            for edge in (-_GUARD_BAND, 1 + _GUARD_BAND)
        )
