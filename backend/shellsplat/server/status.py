"""Calls about the backend itself."""

import shellsplat
from shellsplat.avatar import slots
from shellsplat.avatar.cuts import BODY_PARTS
from shellsplat.avatar.dye import PATTERNS
from shellsplat.body.shape import FACE
from shellsplat.motion import builtin, presets
from shellsplat.rendering.devices import choose
from shellsplat.server.models import loaded


def hello(device: str) -> dict[str, str]:
    chosen = choose(device)
    return {"version": shellsplat.__version__, "device": chosen.name, "reason": chosen.reason}


def catalog(model: str) -> dict[str, object]:
    """All that the panels offer. Loading the model here also spares the first Generate the wait."""
    names = {
        "slots": slots.SLOTS, "required": slots.REQUIRED, "clothes": slots.CLOTHES, "regions": slots.REGIONS,
        "body_parts": BODY_PARTS, "patterns": PATTERNS, "face": FACE,
        "poses": presets.POSES, "hands": presets.HAND_POSES, "motions": builtin.NAMES,
    }  # fmt: skip
    items = {name: item.slot for name, item in loaded(model).items.items()}
    return {key: list(values) for key, values in names.items()} | {"items": items, "sliders": loaded(model).sliders}
