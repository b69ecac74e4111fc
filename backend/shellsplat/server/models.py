"""The model that stays loaded between calls."""

from functools import lru_cache
from typing import TYPE_CHECKING

from shellsplat.loading import load_model

if TYPE_CHECKING:
    from shellsplat.generator.model import Model


@lru_cache(maxsize=1)
def loaded(folder: str) -> "Model":
    """An empty name stands for the shipped model."""
    return load_model(folder or None)
