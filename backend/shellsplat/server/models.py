"""The model that stays loaded between calls, and the call that imports one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import shellsplat
from shellsplat.avatar.model import Model
from shellsplat.core.errors import ShellsplatError
from shellsplat.loading import load_model


def loaded(folder: str) -> Model:
    """An empty name stands for the shipped model. One that has been trained further is read again."""
    files = Path(folder).glob("*.safetensors") if folder else ()
    return _loaded(folder, max((file.stat().st_mtime for file in files), default=0))


@lru_cache(maxsize=1)
def _loaded(folder: str, _written: float) -> Model:
    with _needing_torch():
        return load_model(folder or None)


def import_checkpoint(path: str, folder: str) -> None:
    with _needing_torch():
        shellsplat.import_checkpoint(path, folder)


@contextmanager
def _needing_torch() -> Iterator[None]:
    """Set Up goes on without torch where it cannot get the CPU build."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise ShellsplatError(
            "this model needs PyTorch, which Set Up could not get: allow download.pytorch.org and repair the backend"
        ) from error
