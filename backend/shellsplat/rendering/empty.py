"""Pictures that show nothing, which no command passes off as a result."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError

_LEAST_ALPHA = 0.02


def is_empty(rgba: Array) -> bool:
    return not rgba[..., 3].max() >= _LEAST_ALPHA


def not_all_empty(pictures: Iterable[Array], cause: str) -> Iterator[Array]:
    """The same pictures. None comes before one has shown something, so a refusal leaves every file as it was."""
    remaining = iter(pictures)
    for skipped, picture in enumerate(remaining):
        if not is_empty(picture):
            return chain((np.zeros_like(picture) for _ in range(skipped)), [picture], remaining)
    raise ShellsplatError(f"the picture would be empty: {cause}")
