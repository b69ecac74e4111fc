"""The GSM authors' region files: a triangle of the shell mesh on each line."""

from pathlib import Path

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.body.proxy import Part
from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike, reading


def load_selection(path: PathLike, avatar: Avatar) -> Array:
    """A mask for `Avatar.redress`: the drawn Gaussians over the listed triangles, on any shell."""
    count = _faces_per_shell(avatar)
    with reading(path, "a selection of triangles"):
        listed = np.asarray_chkfinite(Path(path).read_text("utf-8-sig").split(), float)
        if not len(listed):
            raise ValueError("it lists none")
    if not 0 <= listed.min() <= listed.max() < count:
        raise ShellsplatError(f"a selection lists triangles of the shell mesh, numbered from 0 to {count - 1}")
    triangles = avatar.dressed.binding.triangles
    on_shells = avatar.body.proxy.faces_in(Part.SHELLS, Part.SKIN)[triangles]
    return on_shells & np.isin(triangles % count, listed)


def _faces_per_shell(avatar: Avatar) -> int:
    """On the default body, the shell mesh is the skin."""
    skin = next((piece.gaussians for piece in avatar.pieces if piece.clothed), None)
    if skin is None:
        raise ShellsplatError("selection files are for avatars of a GSM model, such as an imported checkpoint")
    if not avatar.body.t_posed:
        return int(avatar.body.proxy.faces_in(Part.SKIN).sum())
    shell_count = int(skin.attributes.get("shells", skin.default("shells")).max()) + 1
    return len(avatar.body.proxy.faces) // shell_count
