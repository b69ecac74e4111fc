"""An image that is cast along parallel rays, and the grid of texels that it is printed on. Lengths are in metres."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy import ndimage

from shellsplat.core.arrays import Array, normalized
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading
from shellsplat.formats.images import read_image

SIDE_RANGE = (0.005, 2.0)  # of a print
MARGIN = 0.03  # around the ink, within which cloth may be replaced
_SPACING_RANGE = (0.0006, 0.0012)  # between texels
_USUAL_TEXELS = 50_000  # near ink, up to which they have the finest spacing
_MOST_TEXELS = 200_000  # beyond which they pass the coarsest
_MOST_TEXELS_ACROSS = 1500
_SURVEY_SPACING = 0.004  # of the grid that measures how much is near ink
_NEAR_INK = 0.01
_LEAST_ALPHA = 0.02
_LEAST_SINE = 0.1  # of the angle between the image's sides


@dataclass(frozen=True, eq=False)
class Projection:
    """Its space counts texels: x is the column, y the row, and z the height towards the projector."""

    origin: Array  # [3]
    axes: Array  # [3, 3] a rotation, whose columns are that space's axes
    spacing: float
    ink: Array  # [rows, columns, 4] sRGB times alpha, and alpha

    def to_texels(self, points: Array) -> Array:
        return (points - self.origin) @ self.axes / self.spacing

    def from_texels(self, points: Array) -> Array:
        return self.origin + self.spacing * points @ self.axes.T

    def distances_from_ink(self) -> Array:
        """[rows, columns] in texels."""
        blank = self.ink[..., 3] < _LEAST_ALPHA
        return np.full(blank.shape, np.inf) if blank.all() else ndimage.distance_transform_edt(blank)


def read_print(path: PathLike) -> Image.Image:
    """With its colours multiplied by its alpha, so that what is transparent never bleeds into the rest."""
    with reading(path, "an image"):
        image = read_image(Path(path)).convert("RGBA")
    if not image.getbbox():
        raise ShellsplatError(f"{path} is transparent all over, so there is nothing to print")
    return image.convert("RGBa")


def projected(image: Image.Image, projector: ArrayLike, size: float) -> Projection:
    """At life size, from a projector [4, 4] in a space that is `size` times that."""
    matrix = np.asarray(projector, float)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        raise ShellsplatError("a projector is a 4 x 4 matrix of finite numbers")
    right, up, towards, center = matrix[:3].T / size
    sides = np.array([right, up]) * np.array(image.size)[:, None] / max(image.size)
    longest = np.linalg.norm(sides, axis=1).max()
    if not SIDE_RANGE[0] <= longest <= SIDE_RANGE[1]:
        raise ShellsplatError(f"a print measures {SIDE_RANGE[0]} to {SIDE_RANGE[1]:g} m, not {longest:.3g} m")
    normal = np.cross(normalized(right), normalized(up))
    if np.linalg.norm(normal) < _LEAST_SINE or not normal @ towards:
        raise ShellsplatError("the projector is flat, so it has no direction; give it a scale on every axis")
    z = normalized(normal) * np.sign(normal @ towards)
    axes = np.column_stack([normalized(right), np.cross(z, normalized(right)), z])
    survey = _on_grid(image, center, sides, axes, _SURVEY_SPACING)
    area = (survey.distances_from_ink() < _NEAR_INK / _SURVEY_SPACING).sum() * _SURVEY_SPACING**2
    spacing = np.clip(np.sqrt(area / _USUAL_TEXELS), *_SPACING_RANGE)
    spacing = max(spacing, np.sqrt(area / _MOST_TEXELS), longest / _MOST_TEXELS_ACROSS)
    return _on_grid(image, center, sides, axes, float(spacing))


def looked_up(grid: Array, points: Array) -> Array:
    """[N, C] bilinear samples of a grid [rows, columns, C] at points [N, 2 or 3]. Outside it they are zero."""
    where = points[:, 1::-1].T
    channels = np.moveaxis(grid, 2, 0)
    return np.column_stack([ndimage.map_coordinates(each, where, order=1, mode="grid-constant") for each in channels])


def _on_grid(image: Image.Image, center: Array, sides: Array, axes: Array, spacing: float) -> Projection:
    """`sides` [2, 3] are the image's width, and its height upwards."""
    in_texels = sides @ axes[:, :2] / spacing
    pixel_counts = np.ceil(np.linalg.norm(in_texels, axis=1)).astype(int)
    resized = image.resize((int(pixel_counts[0]), int(pixel_counts[1])), Image.Resampling.HAMMING)
    pixels = np.asarray(resized, np.float32)[::-1] / 255
    counts = pixel_counts @ np.abs(normalized(in_texels)) + 2 * np.ceil(MARGIN / spacing)
    columns, rows = np.rint(counts).astype(int)
    middle = (np.array([columns, rows]) - 1) / 2
    texels = np.indices((rows, columns))[::-1].reshape(2, -1).T - middle
    ink = looked_up(pixels, texels @ np.linalg.inv(in_texels) * pixel_counts + (pixel_counts - 1) / 2)
    return Projection(center - spacing * axes[:, :2] @ middle, axes, spacing, ink.reshape(rows, columns, 4))
