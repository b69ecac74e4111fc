"""The model that stays loaded between calls, and the call that imports one."""

from functools import lru_cache
from pathlib import Path

import shellsplat
from shellsplat.avatar.model import Model
from shellsplat.loading import load_model


def loaded(folder: str) -> Model:
    """An empty name stands for the shipped model. One that has been trained further is read again."""
    files = Path(folder).glob("*.safetensors") if folder else ()
    return _loaded(folder, max((file.stat().st_mtime for file in files), default=0))


@lru_cache(maxsize=1)
def _loaded(folder: str, _written: float) -> Model:
    return load_model(folder or None)


def import_checkpoint(path: str, folder: str) -> None:
    shellsplat.import_checkpoint(path, folder)
