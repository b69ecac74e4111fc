"""The sidebar's settings, stored with the scene. Operators that take the same ones inherit them."""

from typing import Any, cast

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Scene

from .crowd_defaults import MOTION_WEIGHTS
from .scene import avatars, materials, nodes, people

GREATEST_SEED = 2**31 - 1  # that an IntProperty holds
_TRUNCATION = 0.7
_LOCKS = ("body", "hair", "upper", "lower", "shoes", "accessories")


class GenerateOptions:
    seed: IntProperty(name="Seed", min=0, description="Each seed is a different person")
    truncation: FloatProperty(
        name="Truncation",
        default=_TRUNCATION,
        min=0,
        max=1.5,
        description="Lower is more typical, and higher more unusual",
    )
    blend_seed: IntProperty(name="Blend Seed", min=0, default=1, description="The person to blend towards")
    blend: FloatProperty(name="Blend", min=0, max=1, subtype="FACTOR", description="How far to go towards that seed")
    variation_seed: IntProperty(name="Variation Seed", min=0, default=1, description="Which variation")
    variation: FloatProperty(name="Variation", min=0, max=1, subtype="FACTOR", description="A relative of this person")
    lock: EnumProperty(
        name="Keep",
        items=[(name, name.title(), "Keep this when changing the active avatar") for name in _LOCKS],
        options={"ENUM_FLAG"},
    )


CROWD_MOTIONS = (*MOTION_WEIGHTS, "kick")


def _weight(motion: str, activity: str) -> Any:
    default = MOTION_WEIGHTS.get(motion, 0)
    return FloatProperty(
        name=motion.title(), default=default, min=0, soft_max=10, description=f"How common {activity} is"
    )


class CrowdOptions:
    placement: EnumProperty(
        name="Placement",
        items=[
            ("GRID", "Grid", "On level ground about the 3D cursor"),
            ("MESH", "On Mesh", "Over the active mesh, wherever it is level enough"),
            ("CURVE", "Along Curve", "In a band along the active curve"),
        ],
    )
    finest: EnumProperty(
        name="Finest",
        description="The most Gaussians that anyone near the camera gets. Finer levels make the file larger",
        items=[(str(count), f"{count:,}", "") for count in (3000, 12000, 25000, 50000)],
        default="25000",
    )
    thresholds: StringProperty(name="Thresholds", subtype="FILE_PATH", description="From a level-of-detail study")
    count: IntProperty(name="Count", default=100, min=1, soft_max=2000, description="How many people")
    spacing: FloatProperty(
        name="Spacing", default=1.3, min=0.8, soft_max=5, description="Metres between people, whatever the scene's unit"
    )
    crowd_seed: IntProperty(name="Seed", min=0)
    templates: IntProperty(
        name="Templates", default=16, min=0, max=256, description="How many avatars the crowd's people are mixed from"
    )
    guests: BoolProperty(name="Include Selected Avatars", description="They join the crowd, in their own clothes")
    walk: _weight("walk", "walking")
    idle: _weight("idle", "standing")
    jog: _weight("jog", "jogging")
    wave: _weight("wave", "waving")
    kick: _weight("kick", "kicking")


class PersonOptions:
    height: FloatProperty(
        name="Height",
        min=0,
        max=2.5,
        description="The person's standing height in metres, whatever the scene's unit. 0 works it out",
    )


class PrintOptions:
    side: EnumProperty(name="Side", items=[(side, side.title(), "") for side in ("front", "back", "left", "right")])
    width: FloatProperty(name="Width", default=0.2, min=0.005, max=2, soft_max=0.6, step=1, description="In metres")
    offset: FloatVectorProperty(
        name="Offset", size=2, soft_min=-0.5, soft_max=0.5, step=1, description="Metres to the right and up"
    )
    rotation: FloatProperty(name="Rotation", subtype="ANGLE", step=100, description="Anticlockwise")


SIDES = [(side, side.title(), "") for side in ("both", "left", "right")]
REDRESS_MODES = [
    ("TAKE", "Take", "The active avatar takes it from the other selected one"),
    ("SWAP", "Swap", "Two selected avatars exchange it"),
    ("GIVE", "Give", "All selected avatars take it from the active one"),
]


def _take_up_origin(settings: "Settings", _: Context) -> None:
    """Changing an avatar starts from the settings that made it."""
    if settings.target == "ACTIVE" and (cloud := avatars.active()):
        origin = avatars.description(cloud)["origin"]
        settings.seed = min(origin.get("seed", 0), GREATEST_SEED)
        settings.truncation = origin.get("truncation", _TRUNCATION)
        settings.blend_seed, settings.blend = origin.get("blend", (settings.blend_seed, 0))
        settings.variation_seed, settings.variation = origin.get("vary", (settings.variation_seed, 0))


def _relight(settings: "Settings", _: Context) -> None:
    scene = cast(Scene, settings.id_data)
    for owner in people.among(scene.objects):
        if owner.data and owner.data.is_editable:
            materials.apply(owner, scene, settings.lit, nodes.modifier_of(owner, "Look") is None)


class Settings(bpy.types.PropertyGroup, GenerateOptions, CrowdOptions, PersonOptions, PrintOptions):
    target: EnumProperty(
        name="Target",
        items=[
            ("NEW", "Add New", "Add an avatar at the 3D cursor"),
            ("ACTIVE", "Change Active", "Change the active avatar, keeping its pose and animation"),
        ],
        update=_take_up_origin,
    )
    page: IntProperty(name="Page", min=1, default=1, max=10**8, description="Of the gallery")
    library_page: IntProperty(name="Page", min=1, default=1, description="Of the library")
    redress_mode: EnumProperty(name="Direction", items=REDRESS_MODES)
    hands: EnumProperty(name="Hands", items=SIDES)
    in_place: BoolProperty(name="In Place", description="Keep the avatar on the spot instead of covering ground")
    lit: BoolProperty(
        name="Use Scene Lights",
        description="Light avatars like other objects. The Shellsplat engine uses the suns and the world's colour",
        update=_relight,
    )


CLASSES = (Settings,)


def current() -> Settings:
    return bpy.context.scene.shellsplat  # type: ignore[union-attr]


def register() -> None:
    bpy.types.Scene.shellsplat = PointerProperty(type=Settings)  # type: ignore[attr-defined]


def unregister() -> None:
    del bpy.types.Scene.shellsplat  # type: ignore[attr-defined]
