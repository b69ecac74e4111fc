"""Calls that make and change avatars.

Avatars arrive as the source files that Blender stores. They leave as such a file, with the drawn arrays beside it.
"""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.avatar.dye import format_color
from shellsplat.editing import Edits
from shellsplat.formats.archives import write_archive
from shellsplat.formats.avatar_file import describe, drawn_arrays, read_avatar, source_arrays
from shellsplat.formats.credits import write_credits
from shellsplat.formats.images import write_image
from shellsplat.render.sheets import shot
from shellsplat.server.models import loaded


def delivered(avatar: Avatar, output: str) -> dict[str, Any]:
    """Writes OUTPUT.source.npz and OUTPUT.drawn.npz, and returns what the panels show."""
    write_archive(f"{output}.source.npz", source_arrays(avatar))
    write_archive(f"{output}.drawn.npz", drawn_arrays(avatar))
    colors = {slot: format_color(piece.main_color) for slot, piece in avatar.pieces.items()}
    return describe(avatar) | {"outfit": avatar.outfit, "colors": colors}


def generate(output: str, model: str, base: str | None = None, **settings: Any) -> dict[str, Any]:
    return delivered(loaded(model).generate(base=read_avatar(base) if base else None, **settings), output)


def edit(output: str, model: str, source: str, **edits: Any) -> dict[str, Any]:
    return delivered(Edits(**edits).applied(read_avatar(source), lambda: loaded(model)), output)


def redress(output: str, source: str, donor: str, region: str, selection: str | None = None) -> dict[str, Any]:
    """`selection` is an array file of the `labels` of the Gaussians to redress."""
    wearer = read_avatar(source)
    if selection is None:
        return delivered(wearer.redress(read_avatar(donor), region), output)
    labels, (layers, rows) = wearer.dressed.labels, np.load(selection).astype(np.int64)
    mask = np.isin(labels.layers.astype(np.int64) << 32 | labels.rows, layers << 32 | rows)
    return delivered(wearer.redress(read_avatar(donor), mask), output)


def open_avatar(output: str, path: str) -> dict[str, Any]:
    return delivered(read_avatar(path), output)


def save_avatar(source: str, path: str) -> None:
    read_avatar(source).save(path)


def credits(sources: list[str], model: str | None, path: str) -> None:
    """Those of some avatars, and of the whole `model` if one is named, as for a crowd."""
    everything = [] if model is None else [item.credit for item in loaded(model).items.values()]
    write_credits(path, everything + [credit for source in sources for credit in read_avatar(source).credits])


def thumbnails(folder: str, model: str, seeds: list[int], truncation: float) -> Generator[float, None, None]:
    for done, seed in enumerate(seeds, 1):
        avatar = loaded(model).generate(seed, truncation)
        face = np.pad(shot(avatar, "portrait", 144), ((16, 96), (0, 0), (0, 0)))[:, 8:-8]
        write_image(Path(folder, f"{seed}.png"), np.hstack([shot(avatar, "front", 256), face]), opaque=True)
        yield done / len(seeds)
