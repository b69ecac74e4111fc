"""The settings that every kind of model generates from."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from shellsplat.avatar.avatar import Avatar
from shellsplat.core.errors import ShellsplatError

TRUNCATION = 0.7  # at which items come up as often as the catalogue says
VARIATION_REACH = 0.5  # of the way to another person, at a variation of 1
MAX_SEED = 2**32 - 1
Towards = tuple[int, float] | None


def checked_origin(model: str, seed: int, truncation: float, blend: Towards, vary: Towards) -> dict[str, Any]:
    """What an avatar records of these settings."""
    steering = {name: value for name, value in (("blend", blend), ("vary", vary)) if value is not None}
    for each in (seed, *(other for other, _ in steering.values())):
        if not isinstance(each, int | np.integer) or not 0 <= each <= MAX_SEED:
            raise ShellsplatError(f"a seed is a whole number from 0 to {MAX_SEED}, not {each}")
    if not 0 <= truncation <= 1.5:
        raise ShellsplatError(f"truncation runs from 0 to 1.5, so it cannot be {truncation}")
    for name, (_, amount) in steering.items():
        if not 0 <= amount <= 1:
            raise ShellsplatError(f"the amount to {name} runs from 0 to 1, so it cannot be {amount}")
    origin = {"model": model, "seed": int(seed), "truncation": float(truncation), "edits": []}
    return origin | {name: [int(other), float(amount)] for name, (other, amount) in steering.items()}


def locked(avatar: Avatar, base: Avatar | None, lock: Iterable[str]) -> Avatar:
    for region in lock:
        if base is None:
            raise ShellsplatError("locking needs an avatar to keep things from")
        avatar = avatar.redress(base, region)
    return avatar
