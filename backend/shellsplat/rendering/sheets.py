"""Contact sheets."""

from collections.abc import Iterable, Sequence

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.core.arrays import Array
from shellsplat.core.colors import premultiplied, straight
from shellsplat.motion.builtin import built_in
from shellsplat.motion.presets import POSES
from shellsplat.rendering.pictures import render

_VIEWS = {"front": 0, "back": 180, "portrait": 18, "stride": 50}  # degrees around the figure
SHOTS = tuple(_VIEWS)


def shot(avatar: Avatar, name: str, height: int) -> Array:
    """One of SHOTS. It is rendered at twice the size and averaged down, which is crisper."""
    size = (2 * height if name == "portrait" else height // 2 * 2, 2 * height)
    pose = built_in("walk")[0] if name == "stride" else POSES["relaxed"]
    rgba = premultiplied(render(avatar, pose, size, view=_VIEWS[name], portrait=name == "portrait"))
    return straight((rgba[::2, ::2] + rgba[1::2, ::2] + rgba[::2, 1::2] + rgba[1::2, 1::2]) / 4)


def grid(cells: Sequence[Array], columns: int) -> Array:
    padded = [*cells, *[np.zeros_like(cells[0])] * (-len(cells) % columns)]
    return np.vstack([np.hstack(padded[first : first + columns]) for first in range(0, len(padded), columns)])


def contact_sheet(
    avatars: Iterable[Avatar], shots: Sequence[str] = SHOTS, height: int = 320, columns: int = 2
) -> Array:
    return grid([np.hstack([shot(avatar, name, height) for name in shots]) for avatar in avatars], columns)
