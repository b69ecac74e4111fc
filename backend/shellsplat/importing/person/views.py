"""Orthographic pictures of Gaussians for the landmark models, and the way back from their pixels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.gaussians import Gaussians
from shellsplat.rendering.camera import Camera
from shellsplat.rendering.renderers.cpu import rasterize

Angles = tuple[tuple[int, int], ...]  # azimuths from the front, and elevations, in degrees
_DISTANCE = 4  # spans from the camera to what it looks at
_BACKGROUNDS = np.array([(0.85, 0.87, 0.9), (0.45, 0.52, 0.6), (0.15, 0.2, 0.25)], np.float32)
_ALIKE = 0.25  # the distance between colours under which an outline is hard to see
_COLOR_SAMPLES = 2000
_SPANNED = 5  # the nearest neighbour that an enlarged Gaussian may reach
_POOL = 10  # times the size of a sketch, that it is chosen from


@dataclass(frozen=True, eq=False)
class View:
    center: Array  # [3]
    axes: Array  # [3, 3] whose rows point right, down and forward
    span: float  # the length of the picture's side
    side: int  # the same in pixels

    @classmethod
    def along(cls, forward: Array, up: Array, center: Array, span: float, side: int) -> "View":
        right = normalized(np.cross(forward, up))
        ahead = normalized(forward)
        return cls(center, np.array([right, np.cross(ahead, right), ahead]), span, side)

    def lifted(self, pixels: Array) -> Array:
        """Points [..., 3] from pixels [..., 2], or from pixels with a depth beyond the centre [..., 3]."""
        count = pixels.shape[-1]
        middle = np.array([self.side / 2, self.side / 2, 0])[:count]
        return self.center + (pixels - middle) * (self.span / self.side) @ self.axes[:count]

    def draw(self, gaussians: Gaussians, background: Array) -> tuple[Array, Array]:
        """The picture [side, side, 3], and its depth in pixels beyond the centre, which is NaN where it is empty."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.axes
        matrix[:3, 3] = (0, 0, _DISTANCE * self.span) - self.axes @ self.center
        focal = self.side / self.span
        middle = self.side / 2
        camera = Camera(matrix, (self.side, self.side), (focal, focal), (middle, middle), orthographic=True, near=0)
        frame = rasterize(gaussians, camera)
        alpha = frame.rgba[..., 3:]
        picture = background + alpha * (frame.rgba[..., :3].clip(0, 1) - background)
        return picture, np.where(alpha[..., 0] > 0.5, frame.depth * focal - _DISTANCE * self.side, np.nan)


def ring(angles: Angles, front: Array, up: Array, center: Array, span: float, side: int) -> list[View]:
    """Views of `center` from round the axis `up`."""
    sideways = normalized(np.cross(up, front))
    azimuths, elevations = np.radians(angles).T
    steps = np.column_stack([np.cos(azimuths), np.sin(azimuths), np.tan(elevations)])
    return [View.along(-eye, up, center, span, side) for eye in steps @ [np.cross(sideways, up), sideways, up]]


def background_for(gaussians: Gaussians) -> Array:
    """The colour that the fewest of them resemble."""
    colors = gaussians.colors[:: 1 + len(gaussians) // _COLOR_SAMPLES]
    alike = np.linalg.norm(colors[:, None] - _BACKGROUNDS, axis=-1) < _ALIKE
    return _BACKGROUNDS[alike.sum(axis=0).argmin()]


def plain(gaussians: Gaussians) -> Gaussians:
    """Without attributes, and sharing the other arrays."""
    return replace(gaussians, attributes={})


def some(rows: Array, count: int) -> Array:
    """At most `count` of the rows, at random but always the same."""
    return rows if len(rows) <= count else rows[np.random.default_rng(0).random(len(rows)) < count / len(rows)]


def sketch(gaussians: Gaussians, rows: Array, count: int, weight: float = 1) -> Gaussians:
    """About `count` of those rows at most. Small Gaussians are thinned most, and enlarged to cover as much.

    `weight` is how many Gaussians each row already stands for.
    """
    pool = plain(gaussians)[some(rows, _POOL * count)]
    _, middle, large = np.sort(pool.scales, axis=1).T
    areas = middle.astype(float) * large + np.finfo(np.float32).tiny
    areas = areas.clip(max=np.quantile(areas, 0.9))
    chances = (count * areas / areas.sum()).clip(max=1) if len(pool) > count else np.ones(len(pool))
    is_kept = np.random.default_rng(1).random(len(pool)) < chances
    kept = pool[is_kept]
    growth = np.sqrt(weight * len(rows) / len(pool) / chances[is_kept]).astype(np.float32)
    # Where they overlap many deep, they would swell far past their neighbours, so they grow more opaque instead.
    gaps = KDTree(kept.means).query(kept.means, [_SPANNED], workers=-1)[0][:, 0]
    allowed = np.minimum(growth, (gaps / np.sqrt(areas[is_kept])).clip(1)).astype(np.float32)
    opacities = 1 - (1 - kept.opacities) ** (growth / allowed) ** 2
    return replace(kept, scales=kept.scales * allowed[:, None], opacities=opacities)
