"""The checkpoint that lets a killed run go on."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from shellsplat.core.errors import ShellsplatError
from shellsplat.core.writing import writing
from shellsplat.wardrobe.model_description import check_model_target


@dataclass(frozen=True)
class Checkpoint:
    folder: Path  # of the model
    job: str  # stands for the data and settings, which must not change during a run

    @property
    def path(self) -> Path:
        return self.folder / "training" / "checkpoint.pt"

    def save(self, state: dict[str, Any]) -> None:
        with writing(self.path) as partial, partial.open("wb") as file:
            torch.save(state | {"job": self.job}, file)

    def load(self) -> dict[str, Any] | None:
        """None for a new run, which never replaces a finished model."""
        if not self.path.exists():
            check_model_target(self.folder)
            return None
        try:
            state = torch.load(self.path, "cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise ShellsplatError(f"{self.path} is damaged; delete it to start again") from error
        if not isinstance(state, dict) or state.get("job") != self.job:
            raise ShellsplatError(f"{self.path} is from other data or settings; repeat those, or choose another folder")
        return state
