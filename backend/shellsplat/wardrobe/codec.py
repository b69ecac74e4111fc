"""The wardrobe's codec: between an item's Gaussians and a few channels of small integers.

Geometry and albedo are coded apart, since items such as skins share one geometry. Each is transformed into channels in
which an error shows about equally everywhere, quantised, predicted from the Gaussian before, and compressed.
"""

from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.core.arrays import Array
from shellsplat.core.files import Entries
from shellsplat.core.packing import compress, decompress
from shellsplat.wardrobe.anchors import Anchors

# Lengths are in spacings of the Gaussian's site.
GEOMETRY = (
    "opacity",
    "size",  # the mean logarithm of its two widths
    "stretch_0",  # half the logarithm of their ratio, as a vector at twice the angle of the longer axis
    "stretch_45",
    "tilt_x",  # the tangents of half the rotation from the surface's normal to its own
    "tilt_y",
    "offset_x",
    "offset_y",
    "offset_z",  # from the usual height of its depth rank
    "occlusion",
)
ALBEDO = ("luma", "orange", "green")  # of the square root of the albedo, since dyes magnify errors in dark colours
_ZSTD_LEVEL = 19
_TINY = np.float32(1e-12)

Positive = Annotated[float, msgspec.Meta(gt=0, le=10)]
Color = tuple[float, float, float]


class Codec(msgspec.Struct, frozen=True):
    """All the constants that decoding needs. A model's file holds its own."""

    steps: dict[str, dict[str, Positive]]  # the quantisation step of each channel, for each slot
    albedo_basis: tuple[Color, Color, Color]  # what one unit of each albedo channel adds to red, green and blue
    thickness: Positive  # of a Gaussian, as a share of its narrower width

    def steps_of(self, slot: str, channels: tuple[str, ...]) -> Array:
        """[channels, 1]."""
        steps = Entries(Entries(self.steps)[slot])
        return np.array([[steps[channel]] for channel in channels], np.float32)

    def albedo_channels(self, albedo: Array) -> Array:
        """[3, N] from [N, 3]."""
        return np.linalg.solve(np.transpose(self.albedo_basis), np.sqrt(albedo.clip(0, 1)).T)

    def albedo(self, channels: Array) -> Array:
        """The inverse of `albedo_channels`."""
        return np.square((channels.T @ np.array(self.albedo_basis, np.float32)).clip(0, 1))

    def geometry_channels(self, gaussians: BoundGaussians, anchors: Anchors) -> Array:
        """[10, N] for flat Gaussians that face away from the body."""
        ranks, sites = anchors.split(gaussians.attributes["anchors"])
        spacings = anchors.spacings[sites]
        first, second = np.log(gaussians.scales[:, :2].T / spacings)
        w, x, y, z = gaussians.quats.T
        twist = 2 * np.arctan2(z, w)
        stretch = (first - second) / 2 * np.array([np.cos(2 * twist), np.sin(2 * twist)])
        tilt = np.array([x * w - y * z, x * z + y * w]) / np.maximum(w * w + z * z, _TINY)
        offsets = (gaussians.offsets - anchors.heights[ranks, None] * (0, 0, 1)).T / spacings
        return np.vstack([gaussians.opacities, (first + second) / 2, stretch, tilt, offsets, gaussians.occlusion])

    def geometry(self, channels: Array, numbers: Array, anchors: Anchors) -> dict[str, Array]:
        """The inverse of `geometry_channels` at those anchors: all the columns of `BoundGaussians` but the albedo."""
        binding = anchors.binding(numbers)
        spacings = anchors.spacings[numbers % len(anchors.spacings)]
        opacities, size, stretch_0, stretch_45, tilt_x, tilt_y, *offsets, occlusion = channels
        # Of the rotations that give the same ellipse, the least is taken.
        signed = np.copysign(np.abs(stretch_0) + _TINY, stretch_0)
        half_twist = np.arctan(stretch_45 / signed) / 4
        stretch = np.copysign(np.sqrt(stretch_0**2 + stretch_45**2), signed)
        logarithms = (size + stretch, size - stretch, size - np.abs(stretch) + np.float32(np.log(self.thickness)))
        length = np.sqrt(1 + tilt_x**2 + tilt_y**2)
        w = np.cos(half_twist) / length
        z = np.sin(half_twist) / length
        x, y, height = (offset * spacings for offset in offsets)
        return binding | {
            "offsets": np.column_stack([x, y, height + anchors.heights[binding["shells"]]]),
            "quats": np.column_stack([w, tilt_x * w + tilt_y * z, tilt_y * w - tilt_x * z, z]),
            "scales": np.column_stack([np.exp(logarithm) * spacings for logarithm in logarithms]),
            "opacities": opacities.clip(0, 1),
            "occlusion": occlusion.clip(0),
        }


def pack_codes(codes: Array, predicted: Array) -> Array:
    """Bytes for int16 codes [channels, N]. Channels that are `predicted` [channels] are stored as differences."""
    residuals = np.where(predicted[:, None], np.diff(codes, axis=1, prepend=np.int16(0)), codes)
    zigzag = (residuals << 1) ^ (residuals >> 15)  # small magnitudes of either sign leave the upper byte zero
    return np.concatenate([predicted.astype(np.uint8), compress(zigzag, _ZSTD_LEVEL)])


def unpack_codes(packed: Array, channels: int) -> Array:
    """The inverse of `pack_codes`."""
    zigzag = decompress(packed[channels:], np.uint16, channels)
    codes = ((zigzag >> 1) ^ -(zigzag & 1)).view(np.int16)
    for channel in np.flatnonzero(packed[:channels]):
        np.cumsum(codes[channel], out=codes[channel])
    return codes


def stream_names(name: str, shared_geometry: Mapping[str, str]) -> tuple[str, str, str]:
    """The tensors that hold an item's anchors, geometry and albedo."""
    owner = shared_geometry.get(name, name)
    return f"anchors/{owner}", f"geometry/{owner}", f"albedo/{name}"
