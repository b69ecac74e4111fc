"""Calls about the backend itself."""

from typing import Any

import shellsplat
from shellsplat.doctor import check
from shellsplat.render.devices import choose
from shellsplat.server.models import loaded


def hello(device: str) -> dict[str, str]:
    chosen = choose(device)
    return {"version": shellsplat.__version__, "device": chosen.name, "reason": chosen.reason}


def catalog(model: str) -> dict[str, str]:
    """The slot of each item. Loading the model here also spares the first Generate the wait."""
    return {name: item.slot for name, item in loaded(model).items.items()}


def self_test() -> dict[str, Any]:
    return dict(check())
