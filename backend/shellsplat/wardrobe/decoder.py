"""A wardrobe as a model's file holds it. Items are decoded when they are first worn."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from shellsplat.avatar.bound import BoundGaussians
from shellsplat.core.arrays import Array
from shellsplat.core.attributes import attribute
from shellsplat.core.files import reading
from shellsplat.core.packing import unpack
from shellsplat.core.validation import check_array, check_shape
from shellsplat.wardrobe.anchors import Anchors
from shellsplat.wardrobe.catalogue import Item
from shellsplat.wardrobe.codec import ALBEDO, GEOMETRY, Codec, stream_names, unpack_codes

STREAMS_FILE = "wardrobe.safetensors"
_CACHED_GEOMETRIES = 24  # about two outfits


class EncodedWardrobe:
    """`streams` are named by `stream_names`. `shared_geometry` names the item whose geometry another one uses."""

    def __init__(
        self,
        items: Mapping[str, Item],
        anchors: Anchors,
        codec: Codec,
        streams: Mapping[str, Array],
        shared_geometry: Mapping[str, str],
    ) -> None:
        self.items = items
        self.anchors = anchors
        self.codec = codec
        self.streams = streams
        self.shared_geometry = shared_geometry
        self._geometry = lru_cache(_CACHED_GEOMETRIES)(self._decode_geometry)

    def gaussians(self, mix: Mapping[str, float]) -> BoundGaussians:
        """Already rounded as an avatar's file keeps them."""
        with reading(STREAMS_FILE, f"a model with {' and '.join(mix)}"):
            first = next(iter(mix))
            anchors, geometry, _ = stream_names(first, self.shared_geometry)
            stored = self._geometry(anchors, geometry, self.items[first].slot)
            albedo = np.zeros((len(stored["anchors"]), 3), np.float32)
            for name, weight in mix.items():
                stream = stream_names(name, self.shared_geometry)[-1]
                channels = self._channels(stream, self.items[name].slot, ALBEDO, len(albedo))
                albedo += np.float32(weight) * self.codec.albedo(channels)
            check_array("colours", albedo, *albedo.shape)
            return BoundGaussians.decode(stored | {"albedo": attribute("albedo").encode(albedo)})

    def _decode_geometry(self, anchors: str, geometry: str, slot: str) -> dict[str, Array]:
        numbers = unpack(self.streams[anchors], np.int32, 1)[0]
        columns = self.codec.geometry(self._channels(geometry, slot, GEOMETRY, len(numbers)), numbers, self.anchors)
        check_array("scales", columns["scales"], len(numbers), 3)
        return {name: attribute(name).encode(column) for name, column in columns.items()}

    def _channels(self, stream: str, slot: str, names: tuple[str, ...], count: int) -> Array:
        codes = unpack_codes(self.streams[stream], len(names))
        check_shape("codes", codes, len(names), count)
        return codes * self.codec.steps_of(slot, names)
