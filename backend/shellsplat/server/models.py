"""The model that stays loaded between calls."""

from functools import lru_cache
from pathlib import Path

import shellsplat
from shellsplat.avatar.model import Model
from shellsplat.loading import load_model


def loaded(folder: str) -> Model:
    """An empty name stands for the shipped model. One that has been trained further is read again."""
    return _loaded(
        folder, max((file.stat().st_mtime for file in Path(folder).glob("*.safetensors")), default=0) if folder else 0
    )


@lru_cache(maxsize=1)
def _loaded(folder: str, _written: float) -> Model:
    return load_model(folder or None)


def import_checkpoint(path: str, folder: str) -> None:
    shellsplat.import_checkpoint(path, folder)
