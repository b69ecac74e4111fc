"""A wardrobe model's folder: model.json, wardrobe.safetensors, body.safetensors and CREDITS.txt."""

from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from safetensors.numpy import save

from shellsplat.core.archives import read_tensors
from shellsplat.core.credits import credits_text, read_credits
from shellsplat.core.files import reading
from shellsplat.core.writing import write_bytes
from shellsplat.wardrobe.body_file import read_body
from shellsplat.wardrobe.catalogue import Item, catalogue
from shellsplat.wardrobe.codec import ALBEDO, GEOMETRY, Codec, stream_names
from shellsplat.wardrobe.decoder import STREAMS_FILE, EncodedWardrobe
from shellsplat.wardrobe.encoder import encoded
from shellsplat.wardrobe.model import WardrobeModel
from shellsplat.wardrobe.model_description import BODY_FILE, DESCRIPTION_FILE, VERSION, read_description


class _Description(msgspec.Struct):
    format_version: int
    kind: Literal["wardrobe"]
    antialiased: bool
    credits: list[dict[str, Any]]
    items: list[Item]
    shared_geometry: dict[str, str]
    codec: Codec


def write_wardrobe_model(folder: Path, model: WardrobeModel) -> None:
    """model.json comes last, so a folder that has one is complete."""
    wardrobe = encoded(model.wardrobe)
    items = list(wardrobe.items.values())
    shared_geometry = dict(wardrobe.shared_geometry)
    credits = list(model.credits)
    description = _Description(VERSION, "wardrobe", model.antialiased, credits, items, shared_geometry, wardrobe.codec)
    with reading(model.body_file, "a model's body"):
        body = model.body_file.read_bytes()
    write_bytes(folder / BODY_FILE, body)
    write_bytes(folder / STREAMS_FILE, save(dict(wardrobe.streams)))
    write_bytes(folder / "CREDITS.txt", credits_text([*(item.credit for item in items), *credits]).encode())
    write_bytes(folder / DESCRIPTION_FILE, msgspec.json.format(msgspec.json.encode(description), indent=1))


def read_wardrobe_model(folder: Path) -> WardrobeModel:
    description = read_description(folder, _Description)
    with reading(folder / DESCRIPTION_FILE, "a model"):
        items = catalogue(description.items)
        credits = read_credits(description.credits)
        for slot in {item.slot for item in items.values()}:
            description.codec.steps_of(slot, GEOMETRY + ALBEDO)
    body, anchors = read_body(folder / BODY_FILE)
    with reading(folder / STREAMS_FILE, "a model's wardrobe"):
        stored = read_tensors(folder / STREAMS_FILE)
        streams = {key: stored[key] for name in items for key in stream_names(name, description.shared_geometry)}
        if any(stream.dtype != np.uint8 or stream.ndim != 1 for stream in streams.values()):
            raise ValueError("its tensors are not all bytes")
    wardrobe = EncodedWardrobe(items, anchors, description.codec, streams, description.shared_geometry)
    return WardrobeModel(body, wardrobe, folder.resolve().name, folder / BODY_FILE, description.antialiased, credits)
