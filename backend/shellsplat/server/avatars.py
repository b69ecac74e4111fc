"""Calls that make and change avatars.

Avatars arrive as the source files that Blender stores. They leave as such a file, with the drawn arrays beside it.
"""

from typing import Any

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dye import format_color
from shellsplat.avatar.storage import describe, drawn_arrays, read_avatar, source_arrays
from shellsplat.core.archives import write_archive
from shellsplat.core.colors import BACKDROP, to_linear
from shellsplat.core.credits import write_credits
from shellsplat.core.kernels import in_background
from shellsplat.editing import Edits
from shellsplat.formats.images import write_image
from shellsplat.rendering.sheets import shot
from shellsplat.server.models import loaded


def delivered(avatar: Avatar, output: str) -> dict[str, Any]:
    """Writes OUTPUT.source.npz and OUTPUT.drawn.npz, and returns what the panels show."""
    source = in_background(lambda: write_archive(f"{output}.source.npz", source_arrays(avatar)))
    write_archive(f"{output}.drawn.npz", drawn_arrays(avatar) | {"albedo": to_linear(avatar.posed().colors)})
    colors = {slot: format_color(piece.main_color) for slot, piece in avatar.pieces.items()}
    source.result()
    return describe(avatar) | {"outfit": avatar.outfit, "colors": colors}


def generate(output: str, model: str, base: str | None = None, **settings: Any) -> dict[str, Any]:
    return delivered(
        loaded(model).generate(base=read_avatar(base) if base and settings.get("lock") else None, **settings), output
    )


def edit(output: str, model: str, source: str, **edits: Any) -> dict[str, Any]:
    return delivered(Edits(**edits).applied(read_avatar(source), lambda: loaded(model)), output)


def redress(
    output: str, source: str, donor: str, region: str, selection: str | None = None, selected_on: str = ""
) -> dict[str, Any]:
    """`selection` is an array file of the layers and rows of some Gaussians of the avatar `selected_on`."""
    wearer, other = read_avatar(source), read_avatar(donor)
    if selection is None:
        return delivered(wearer.redress(other, region), output)
    marked, (layers, rows) = read_avatar(selected_on), np.load(selection).astype(np.int64)
    labels = marked.dressed.labels
    mask = np.isin(labels.layers.astype(np.int64) << 32 | labels.rows, layers << 32 | rows)
    return delivered(wearer.redress(other, mask, selected_on=marked), output)


def open_avatar(output: str, path: str) -> dict[str, Any]:
    return delivered(read_avatar(path), output)


def save_avatar(source: str, path: str) -> None:
    read_avatar(source).save(path)


def credits(credits: list[dict[str, str]], path: str) -> None:
    write_credits(path, credits)


def thumbnail(path: str, model: str, seed: int, truncation: float) -> None:
    avatar = loaded(model).generate(seed, truncation)
    face = np.pad(shot(avatar, "portrait", 144), ((16, 96), (0, 0), (0, 0)))[:, 8:-8]
    write_image(path, np.hstack([shot(avatar, "front", 256), face]), BACKDROP)
