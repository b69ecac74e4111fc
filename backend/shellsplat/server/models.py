"""The model that stays loaded between calls."""

from functools import lru_cache
from typing import TYPE_CHECKING

import shellsplat
from shellsplat.loading import load_model

if TYPE_CHECKING:
    from shellsplat.generator.model import Model
    from shellsplat.generator.whole import WholeModel


@lru_cache(maxsize=1)
def loaded(folder: str) -> "Model | WholeModel":
    """An empty name stands for the shipped model."""
    return load_model(folder or None)


def import_checkpoint(path: str, folder: str) -> None:
    shellsplat.import_checkpoint(path, folder)
