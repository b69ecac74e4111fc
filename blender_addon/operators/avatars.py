"""Generating, editing and redressing."""

import json
import random
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, OperatorProperties

from .. import settings
from ..editing import hex_color
from ..errors import Failure
from ..jobs import Steps
from ..scene import avatars, nodes
from ..workflows import avatars as workflows
from .base import FileOperator, JobOperator, SceneOperator, WritingOperator, selected_avatars

_RANDOM_SEEDS = 1_000_000


class SHELLSPLAT_OT_generate(JobOperator, settings.GenerateOptions):
    """Generate a clothed, posable person"""

    bl_idname = "shellsplat.generate"
    bl_label = "Generate"
    activity = "Generating"
    replace: BoolProperty(name="Change Active", description="Keep its pose and animation", options={"SKIP_SAVE"})
    randomize: BoolProperty(name="Random Seed", options={"SKIP_SAVE", "HIDDEN"})

    @classmethod
    def description(cls, context: Context, properties: OperatorProperties) -> str:
        return "Generate a person from a random seed" if getattr(properties, "randomize", False) else ""

    def steps(self, context: Context) -> Steps[None]:
        if self.randomize:
            self.seed = random.randrange(_RANDOM_SEEDS)
            self.randomize = False
        options = {
            "seed": self.seed,
            "truncation": round(self.truncation, 4),
            "blend": (self.blend_seed, round(self.blend, 4)) if self.blend else None,
            "vary": (self.variation_seed, round(self.variation, 4)) if self.variation else None,
            "lock": sorted(self.lock) if self.replace else [],
        }
        yield from workflows.generate(selected_avatars()[0] if self.replace else None, **options)
        if self.options.is_invoke:  # so that the next press brings someone new
            settings.current().seed = self.seed if self.replace else min(self.seed + 1, settings.GREATEST_SEED)


class _Edit(JobOperator):
    activity = "Dressing"
    needs_avatar = True

    def edits(self) -> dict[str, Any]:
        raise NotImplementedError

    def steps(self, context: Context) -> Steps[object]:
        return workflows.edit(avatars.required(), **self.edits())


class SHELLSPLAT_OT_wear(_Edit):
    """Put this on the active avatar"""

    bl_idname = "shellsplat.wear"
    bl_label = "Wear"
    item: StringProperty(name="Item")

    def edits(self) -> dict[str, Any]:
        return {"wear": [self.item]}


class SHELLSPLAT_OT_wear_asset(FileOperator, _Edit):
    """Bake a MakeHuman garment, hairstyle or skin of your own and put it on the active avatar"""

    bl_idname = "shellsplat.wear_asset"
    bl_label = "Wear MakeHuman Asset"
    activity = "Baking"
    filter_glob: StringProperty(default="*.mhclo;*.mhmat", options={"HIDDEN"})
    slot: StringProperty(name="Slot", default="top")

    def edits(self) -> dict[str, Any]:
        return {"assets": {self.slot: self.path}}


class SHELLSPLAT_OT_take_off(_Edit):
    """Take this off the active avatar"""

    bl_idname = "shellsplat.take_off"
    bl_label = "Take Off"
    slot: StringProperty(name="Slot")

    def edits(self) -> dict[str, Any]:
        return {"remove": [self.slot]}


class SHELLSPLAT_OT_recolor(_Edit):
    """Give a layer of the active avatar a colour and a pattern"""

    bl_idname = "shellsplat.recolor"
    bl_label = "Recolour"
    slot: StringProperty(name="Slot", default="top")
    color: FloatVectorProperty(name="Colour", subtype="COLOR_GAMMA", min=0, max=1)
    pattern: StringProperty(name="Pattern", default="plain")
    accent: FloatVectorProperty(name="Accent", subtype="COLOR_GAMMA", min=0, max=1, default=(0.92, 0.91, 0.89))

    def edits(self) -> dict[str, Any]:
        return {"colors": {self.slot: [hex_color(self.color), self.pattern, hex_color(self.accent)]}}


class SHELLSPLAT_OT_reshape(_Edit):
    """Set one of the active avatar's body sliders. Its clothes are refitted"""

    bl_idname = "shellsplat.reshape"
    bl_label = "Reshape"
    slider: StringProperty(name="Slider", default="weight")
    value: FloatProperty(name="Value", soft_min=-1, soft_max=1)

    def edits(self) -> dict[str, Any]:
        return {"shape": {self.slider: self.value}}


class SHELLSPLAT_OT_refit(_Edit):
    """Bring back the skin and clothes under points that you have deleted, or a proxy that is gone"""

    bl_idname = "shellsplat.refit"
    bl_label = "Refit"

    def edits(self) -> dict[str, Any]:
        return {}


class SHELLSPLAT_OT_edit(JobOperator):
    """Apply what the sidebar's sliders and swatches have gathered"""

    bl_idname = "shellsplat.edit"
    bl_label = "Edit Avatar"
    activity = "Dressing"
    bl_options = {"INTERNAL", "UNDO"}
    uid: IntProperty()
    edits: StringProperty()

    def steps(self, context: Context) -> Steps[None]:
        edits = json.loads(self.edits)
        for cloud in [each for each in bpy.data.objects if each.session_uid == self.uid]:
            pieces = avatars.description(cloud)["pieces"]
            for slot, color in edits["colors"].items():  # a new colour keeps the pattern
                dye = pieces.get(slot, {}).get("dye")
                edits["colors"][slot] = [color, dye["pattern"], dye["accent"]] if dye else [color]
            yield from workflows.edit(cloud, **edits)


class SHELLSPLAT_OT_redress(JobOperator):
    """Move clothes between the selected avatars"""

    bl_idname = "shellsplat.redress"
    bl_label = "Redress"
    activity = "Redressing"
    needs_avatar = True
    region: StringProperty(name="Region", default="upper", description="A region, slot or body part, or selection")
    mode: EnumProperty(name="Direction", items=settings.REDRESS_MODES)

    def steps(self, context: Context) -> Steps[None]:
        active, *others = selected_avatars()
        if not others or (len(others) > 1 and self.mode != "GIVE"):
            raise Failure("Select two or more avatars" if self.mode == "GIVE" else "Select exactly two avatars")
        taking = [(active, others[0])]
        giving = [(other, active) for other in others]
        pairs = {"TAKE": taking, "GIVE": giving, "SWAP": taking + giving}[self.mode]
        return workflows.redress(pairs, self.region.lower(), active if self.region.lower() == "selection" else None)


class SHELLSPLAT_OT_isolate(SceneOperator):
    """Show one layer or shell of the active avatar alone"""

    bl_idname = "shellsplat.isolate"
    bl_label = "Show Alone"
    layer: StringProperty(name="Layer", description="A slot. Leave empty for all", options={"SKIP_SAVE"})
    shell: IntProperty(name="Shell", default=-1, min=-1, description="-1 shows all", options={"SKIP_SAVE"})

    def run(self, context: Context) -> None:
        cloud = selected_avatars()[0]
        layers = avatars.description(cloud)["layers"]
        modifier = nodes.modifier_of(cloud, "Pose")
        if modifier is None:
            raise Failure("Its Pose modifier is gone")
        if self.layer not in ("", *layers):
            raise Failure(f"There is no layer named {self.layer!r}")
        nodes.set_input(modifier, "Only Layer", layers.index(self.layer) if self.layer else -1)
        nodes.set_input(modifier, "Only Shell", self.shell)


class SHELLSPLAT_OT_import_avatar(FileOperator):
    """Add an avatar from a Shellsplat .npz file"""

    bl_idname = "shellsplat.import_avatar"
    bl_label = "Import Avatar"
    activity = "Importing"
    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[object]:
        return workflows.import_avatar(self.path)


class SHELLSPLAT_OT_export_avatar(WritingOperator):
    """Save the active avatar, unposed, as a file that can be imported and redressed"""

    bl_idname = "shellsplat.export_avatar"
    bl_label = "Export Avatar"
    activity = "Exporting"
    needs_avatar = True
    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def suggestion(self) -> str:
        return "avatar.npz"

    def check(self, context: Context) -> bool:
        before = self.filepath
        self.filepath = bpy.path.ensure_ext(self.filepath, ".npz")
        return before != self.filepath

    def steps(self, context: Context) -> Steps[None]:
        return workflows.export_avatar(avatars.required(), self.path)


CLASSES = (
    SHELLSPLAT_OT_generate,
    SHELLSPLAT_OT_wear,
    SHELLSPLAT_OT_wear_asset,
    SHELLSPLAT_OT_take_off,
    SHELLSPLAT_OT_recolor,
    SHELLSPLAT_OT_reshape,
    SHELLSPLAT_OT_refit,
    SHELLSPLAT_OT_edit,
    SHELLSPLAT_OT_redress,
    SHELLSPLAT_OT_isolate,
    SHELLSPLAT_OT_import_avatar,
    SHELLSPLAT_OT_export_avatar,
)
