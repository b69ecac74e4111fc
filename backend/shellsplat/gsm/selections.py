"""The GSM authors' region files: a triangle of the shell mesh on each line."""

from pathlib import Path

import numpy as np

from shellsplat.avatar import one_layer
from shellsplat.avatar.avatar import Avatar
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading


def load_selection(path: PathLike, avatar: Avatar) -> Array:
    """A mask for `Avatar.redress`."""
    if avatar.body.proxy.is_layered:
        raise ShellsplatError("selection files are for avatars of an imported checkpoint")
    with reading(path, "a selection of triangles"):
        triangles = np.asarray_chkfinite(Path(path).read_text("utf-8-sig").split(), float)
        if not len(triangles):
            raise ValueError("it lists none")
    return one_layer.on_triangles(avatar.body, avatar.pieces["skin"], triangles)
