"""Encodes a wardrobe's Gaussians for a model's file."""

import hashlib
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.avatar.slots import SLOT, Material, Slot
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.packing import pack
from shellsplat.wardrobe.catalogue import Wardrobe
from shellsplat.wardrobe.codec import ALBEDO, GEOMETRY, Codec, pack_codes, stream_names
from shellsplat.wardrobe.decoder import EncodedWardrobe
from shellsplat.wardrobe.quantising import quantise

PASSES = 24
THICKNESS = 0.12  # of a baked Gaussian, as a share of its narrower width

# Quantisation steps are about as large as the least change that shows. Slots that are seen close up get finer ones.
_STEPS = {
    "opacity": 1 / 16, "size": 0.08, "stretch_0": 0.08, "stretch_45": 0.08, "tilt_x": 0.05, "tilt_y": 0.05,
    "offset_x": 0.08, "offset_y": 0.08, "offset_z": 0.05, "occlusion": 1 / 80,
    "luma": 0.007, "orange": 0.007, "green": 0.007,
}  # fmt: skip
_GEOMETRY_FACTORS = {Material.SKIN: 1 / 4, Material.EYE: 1 / 4, Material.GLASS: 1 / 2, Material.HAIR: 1 / 2}
_ALBEDO_FACTORS = {Material.SKIN: 0.6, Material.EYE: 0.6}
_ALBEDO_BASIS = ((1, 1, 1), (1, 0, -1), (-0.5, 1, -0.5))
_LEAST_WEIGHT = 0.1


def default_codec() -> Codec:
    return Codec({name: _steps(slot) for name, slot in SLOT.items()}, _ALBEDO_BASIS, THICKNESS)


def encode(
    source: Wardrobe, passes: int = PASSES, progress: Callable[[Iterable[str]], Iterable[str]] = iter
) -> EncodedWardrobe:
    """`passes` limits each channel's rate-distortion optimisation. `progress` wraps the items' names."""
    codec = default_codec()
    streams = {}
    shared_geometry = {}
    owners: dict[tuple[str, bytes], str] = {}
    for name in progress(source.items):
        slot = source.items[name].slot
        gaussians = source.gaussians({name: 1.0})
        numbers = gaussians.attributes["anchors"]
        channels = codec.geometry_channels(gaussians, source.anchors)
        owner = owners.setdefault((slot, hashlib.sha256(numbers.tobytes() + channels.tobytes()).digest()), name)
        anchors, geometry, albedo = stream_names(name, {})
        if owner == name:
            streams[anchors] = pack(numbers)
            streams[geometry] = _stream(channels / codec.steps_of(slot, GEOMETRY), gaussians, passes)
        else:
            shared_geometry[name] = owner
        streams[albedo] = _albedo_stream(codec, slot, gaussians.albedo, gaussians, passes)
    return EncodedWardrobe(source.items, source.anchors, codec, streams, shared_geometry)


def encoded(source: Wardrobe) -> EncodedWardrobe:
    """A wardrobe that is encoded already stays as it is."""
    return source if isinstance(source, EncodedWardrobe) else encode(source)


def with_albedo(source: Wardrobe, albedos: Mapping[str, Array]) -> EncodedWardrobe:
    """With the albedo [N, 3] of some items replaced, row for row. All else keeps its bytes."""
    wardrobe = encoded(source)
    streams = dict(wardrobe.streams)
    for name, albedo in albedos.items():
        gaussians = wardrobe.gaussians({name: 1.0})
        if albedo.shape != gaussians.albedo.shape or not np.isfinite(albedo).all():
            raise ShellsplatError(f"the albedo of {name} must be {len(gaussians)} finite RGB colours")
        stream = stream_names(name, wardrobe.shared_geometry)[-1]
        streams[stream] = _albedo_stream(wardrobe.codec, wardrobe.items[name].slot, albedo, gaussians, PASSES)
    return EncodedWardrobe(wardrobe.items, wardrobe.anchors, wardrobe.codec, streams, wardrobe.shared_geometry)


def _steps(slot: Slot) -> dict[str, float]:
    geometry = _GEOMETRY_FACTORS.get(slot.material, 1)
    factors = dict.fromkeys(GEOMETRY, geometry) | dict.fromkeys(ALBEDO, _ALBEDO_FACTORS.get(slot.material, 1))
    return {channel: round(_STEPS[channel] * factor, 9) for channel, factor in factors.items()}


def _albedo_stream(codec: Codec, slot: str, albedo: Array, gaussians: BoundGaussians, passes: int) -> Array:
    return _stream(codec.albedo_channels(albedo) / codec.steps_of(slot, ALBEDO), gaussians, passes)


def _stream(targets: Array, gaussians: BoundGaussians, passes: int) -> Array:
    """From targets [channels, N] in steps. Errors count for less in Gaussians that are faint or deep in shadow."""
    weights = (gaussians.opacities * gaussians.occlusion**2).clip(_LEAST_WEIGHT, 1)
    codes, predicted = zip(*(quantise(channel, weights, passes) for channel in targets))
    return pack_codes(np.array(codes), np.array(predicted))
