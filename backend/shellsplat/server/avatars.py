"""Calls that make and change avatars."""

from dataclasses import replace
from typing import Any

import numpy as np

from shellsplat.avatar.model import TRUNCATION
from shellsplat.core.colors import BACKDROP
from shellsplat.editing import Edits
from shellsplat.formats.images import write_image
from shellsplat.loading import load_avatar
from shellsplat.rendering.sheets import shot
from shellsplat.server.models import loaded
from shellsplat.server.response import write_response
from shellsplat.server.sources import Source, read_source, selection_mask

_THUMBNAIL = 256  # pixels each way: a figure on the left, and its face on the right
_FACE = 144
_FACE_TOP = 16
_FACE_TRIM = (_FACE - _THUMBNAIL // 2) // 2


def generate(
    output: str,
    model: str,
    seed: int = 0,
    truncation: float = TRUNCATION,
    blend: tuple[int, float] | None = None,
    vary: tuple[int, float] | None = None,
    shape: dict[str, float] | None = None,
    base: Source | None = None,
    lock: tuple[str, ...] = (),
) -> dict[str, Any]:
    """With a `base`, the new person takes its place, and keeps what the artist did to its skeleton and proxy mesh."""
    earlier = None if base is None else read_source(base)
    avatar = loaded(model).generate(seed, truncation, blend=blend, vary=vary, shape=shape, base=earlier, lock=lock)
    if earlier is not None and earlier.body.skeleton.names == avatar.body.skeleton.names:
        avatar = replace(avatar, rig_edits=earlier.rig_edits.on(earlier.body.proxy, avatar.body.proxy))
    return write_response(avatar, output)


def edit(
    output: str,
    model: str,
    source: Source,
    shape: dict[str, float] | None = None,
    wear: tuple[str, ...] = (),
    assets: dict[str, str] | None = None,
    remove: tuple[str, ...] = (),
    colors: dict[str, list[str]] | None = None,
) -> dict[str, Any]:
    edits = Edits(shape or {}, wear, assets or {}, remove, colors or {})
    return write_response(edits.applied(read_source(source), lambda: loaded(model)), output)


def redress(
    output: str,
    source: Source,
    donor: Source,
    region: str,
    selection: str | None = None,
    selected_on: Source | None = None,
) -> dict[str, Any]:
    """`selection` is an array file that names some Gaussians of the avatar `selected_on`."""
    wearer = read_source(source)
    if selection is None or selected_on is None:
        return write_response(wearer.redress(read_source(donor), region), output)
    marked = read_source(selected_on)
    mask = selection_mask(marked, selected_on, selection)
    return write_response(wearer.redress(read_source(donor), mask, selected_on=marked), output)


def open_avatar(output: str, path: str) -> dict[str, Any]:
    return write_response(load_avatar(path), output)


def save_avatar(source: Source, path: str) -> None:
    read_source(source).save(path)


def thumbnail(path: str, model: str, seed: int, truncation: float) -> None:
    avatar = loaded(model).generate(seed, truncation)
    face = shot(avatar, "portrait", _FACE)[:, _FACE_TRIM:-_FACE_TRIM]
    padded = np.pad(face, ((_FACE_TOP, _THUMBNAIL - _FACE - _FACE_TOP), (0, 0), (0, 0)))
    write_image(path, np.hstack([shot(avatar, "front", _THUMBNAIL), padded]), BACKDROP)
