"""Avatars that were imported from a scan or a character: their record, their place, and views of their split."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from bpy.types import NodesModifier, Object
from mathutils import Matrix

from ..errors import Failure
from . import affine, avatars, clouds, current, modes, nodes, points

_KEY = "import"  # in an avatar's origin
_UPRIGHT = np.cos(np.radians(30))
_MOST_RESIZE = 3  # a scan in millimetres stands hundreds of metres from where the artist works
# A name for the legend, and a linear colour. Other slots keep their own colours.
SLOT_COLORS = {
    "skin": ("pink", (0.95, 0.45, 0.4)),
    "hair": ("yellow", (0.95, 0.75, 0.02)),
    "top": ("blue", (0.03, 0.2, 0.95)),
    "bottom": ("green", (0.03, 0.55, 0.08)),
    "dress": ("violet", (0.4, 0.05, 0.85)),
    "coat": ("cyan", (0.03, 0.75, 0.8)),
    "shoes": ("orange", (0.95, 0.22, 0.01)),
    "hat": ("white", (0.9, 0.9, 0.9)),
    "prop": ("red", (0.8, 0.01, 0.01)),
}
_TINT = 0.75  # the share of a slot's colour, which lets the features show through


class Record(NamedTuple):
    name: str
    notes: list[str]
    props: dict[str, str]  # the bone of each
    pose: dict[str, Any]  # that was scanned


def is_imported(cloud: Object) -> bool:
    return _KEY in avatars.description(cloud)["origin"]


def record(cloud: Object) -> Record:
    if not is_imported(cloud):
        raise Failure(f"{cloud.name} was not imported from a scan or a character")
    stored = avatars.description(cloud)["origin"][_KEY]
    try:
        quats = {joint: np.array(quat, float).reshape(4) for joint, quat in stored["quats"].items()}
        pose = {"quats": quats, "travel": np.array(stored["root_motion"], float).reshape(3)}
        props = {name: str(bone) for name, bone in stored["props"].items()}
        return Record(str(stored["name"]), list(map(str, stored["notes"])), props, pose)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise Failure(f"The description of {cloud.name} is damaged") from error


def take_name(cloud: Object) -> None:
    name = record(cloud).name
    rig, *children = avatars.family(cloud)
    rig.name = name
    for child in children:
        child.name = f"{name} {'splats' if child == cloud else 'proxy'}"


def take_place(cloud: Object) -> None:
    """Stands a new avatar where the objects that it was made from stand, if they are upright and near life size."""
    to_source = np.array(avatars.description(cloud)["to_source"])  # to the world, in metres
    turn = affine.orthogonal_part(to_source)
    size = np.linalg.norm(to_source[:3, 2])
    if turn[2, 2] > _UPRIGHT and 1 / _MOST_RESIZE < size < _MOST_RESIZE:
        rig = avatars.rig_of(cloud)
        rig.location = to_source[:3, 3] * current.metre()
        rig.rotation_euler = Matrix(turn.tolist()).to_euler()


def select_slot(cloud: Object, slot: str) -> None:
    """Enters Edit Mode with the points of that slot selected."""
    layers = avatars.description(cloud)["layers"]
    points.check_attributes(cloud, ["layer"])
    if slot not in layers:
        raise Failure(f"There is no slot named {slot!r}")
    modes.work_on(cloud, "EDIT")
    data = clouds.data_of(cloud)
    if ".selection" in data.attributes:  # it may be of another type
        data.attributes.remove(data.attributes[".selection"])
    clouds.write(data, ".selection", "BOOLEAN", clouds.read(data, "layer") == layers.index(slot))
    data.update_tag()


def is_colored(cloud: Object) -> bool:
    return nodes.modifier_of(cloud, "Slots") is not None


def color_slots(cloud: Object, enable: bool) -> None:
    """By a modifier for the viewport alone, so that no render or export has those colours."""
    avatars.check_editable(cloud)
    if earlier := nodes.modifier_of(cloud, "Slots"):
        cloud.modifiers.remove(earlier)
    if enable:
        layers = avatars.description(cloud)["layers"]
        modifier = cast(NodesModifier, cloud.modifiers.new("Slots", "NODES"))
        modifier.node_group = nodes.group("Slots", lambda g: _tinted(g, layers), " ".join(layers))
        modifier.show_render = False
        cloud.modifiers.move(len(cloud.modifiers) - 1, 0)


def _tinted(g: nodes.Group, layers: Sequence[str]) -> nodes.Socket:
    albedo = g.read("albedo", "FLOAT_COLOR")
    layer = g.read("layer", "INT")
    color = albedo
    for slot in SLOT_COLORS.keys() & layers:
        share = g.math("MULTIPLY", g.math("COMPARE", layer, layers.index(slot), 0.5), _TINT)
        color = g("ShaderNodeMix", share, color, (*SLOT_COLORS[slot][1], 1), data_type="RGBA")
    red, green, blue, _ = g.node("FunctionNodeSeparateColor", color)
    alpha = g.outputs("FunctionNodeSeparateColor", albedo)["Alpha"]
    return g.store(g.geometry, "albedo", "BYTE_COLOR", g("FunctionNodeCombineColor", red, green, blue, alpha))
