"""The GSM authors' region files: a triangle of the shell mesh on each line."""

from pathlib import Path

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading


def load_selection(path: PathLike, avatar: Avatar) -> Array:
    """A mask for `Avatar.redress`."""
    if not avatar.body.t_posed:
        raise ShellsplatError("selection files are for avatars of an imported checkpoint")
    with reading(path, "a selection of triangles"):
        triangles = np.asarray_chkfinite(Path(path).read_text("utf-8-sig").split(), float)
        if not len(triangles):
            raise ValueError("it lists none")
    return np.isin(
        avatar.dressed.binding.triangles
        % (len(avatar.body.proxy.faces) // (int(avatar.dressed.labels.shells.max()) + 1)),
        triangles,
    )
