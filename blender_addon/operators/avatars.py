"""Generating, editing and redressing."""

import json
import random
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty

from ..editing import hex_color
from ..errors import Failure
from ..jobs import Steps
from ..scene import avatars, nodes
from ..settings import REDRESS_MODES, Steering
from ..workflows import avatars as workflows
from .base import FileOperator, JobOperator, SceneOperator, WritingOperator, selected_avatars


class Generate(JobOperator, Steering):
    """Generate a clothed, posable person"""

    bl_idname, bl_label, activity = "shellsplat.generate", "Generate", "Generating"
    replace: BoolProperty(name="Change Active", description="Keep its pose and animation", options={"SKIP_SAVE"})
    randomize: BoolProperty(name="Random Seed", options={"SKIP_SAVE", "HIDDEN"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return "Generate a person from a random seed" if properties.randomize else ""

    def steps(self, context: Any) -> Steps[None]:
        if self.randomize:
            self.seed, self.randomize = random.randrange(1_000_000), False
        settings = {
            "seed": self.seed,
            "truncation": round(self.truncation, 4),
            "blend": (self.blend_seed, round(self.blend, 4)) if self.blend else None,
            "vary": (self.variation_seed, round(self.variation, 4)) if self.variation else None,
            "lock": sorted(self.lock) if self.replace else [],
        }
        yield from workflows.generate(selected_avatars()[0] if self.replace else None, **settings)
        if self.options.is_invoke:  # so that the next press brings someone new
            context.scene.shellsplat.seed = min(self.seed + (not self.replace), 2**31 - 1)


class _Edit(JobOperator):
    activity, needs_avatar = "Dressing", True

    def edits(self) -> dict[str, Any]:
        raise NotImplementedError

    def steps(self, context: Any) -> Steps[Any]:
        return workflows.edit(avatars.active(), **self.edits())


class Wear(_Edit):
    """Put this on the active avatar"""

    bl_idname, bl_label = "shellsplat.wear", "Wear"
    item: StringProperty(name="Item")

    def edits(self) -> dict[str, Any]:
        return {"wear": [self.item]}


class WearAsset(FileOperator, _Edit):
    """Bake a MakeHuman garment, hairstyle or skin of your own and put it on the active avatar"""

    bl_idname, bl_label, activity = "shellsplat.wear_asset", "Wear MakeHuman Asset", "Baking"
    filter_glob: StringProperty(default="*.mhclo;*.mhmat", options={"HIDDEN"})
    slot: StringProperty(name="Slot", default="top")

    def edits(self) -> dict[str, Any]:
        return {"assets": {self.slot: self.path}}


class TakeOff(_Edit):
    """Take this off the active avatar"""

    bl_idname, bl_label = "shellsplat.take_off", "Take Off"
    slot: StringProperty(name="Slot")

    def edits(self) -> dict[str, Any]:
        return {"remove": [self.slot]}


class Recolor(_Edit):
    """Give a layer of the active avatar a colour and a pattern"""

    bl_idname, bl_label = "shellsplat.recolor", "Recolour"
    slot: StringProperty(name="Slot", default="top")
    color: FloatVectorProperty(name="Colour", subtype="COLOR_GAMMA", min=0, max=1)
    pattern: StringProperty(name="Pattern", default="plain")
    accent: FloatVectorProperty(name="Accent", subtype="COLOR_GAMMA", min=0, max=1, default=(0.92, 0.91, 0.89))

    def edits(self) -> dict[str, Any]:
        return {"colors": {self.slot: [hex_color(self.color), self.pattern, hex_color(self.accent)]}}


class Reshape(_Edit):
    """Set one of the active avatar's body sliders. Its clothes are refitted"""

    bl_idname, bl_label = "shellsplat.reshape", "Reshape"
    slider: StringProperty(name="Slider", default="weight")
    value: FloatProperty(name="Value", soft_min=-1, soft_max=1)

    def edits(self) -> dict[str, Any]:
        return {"shape": {self.slider: self.value}}


class Edit(JobOperator):
    """Apply what the sidebar's sliders and swatches have gathered"""

    bl_idname, bl_label, activity = "shellsplat.edit", "Edit Avatar", "Dressing"
    bl_options = {"INTERNAL", "UNDO"}
    uid: IntProperty()
    edits: StringProperty()

    def steps(self, context: Any) -> Steps[None]:
        edits = json.loads(self.edits)
        for cloud in [each for each in bpy.data.objects if each.session_uid == self.uid]:
            pieces = avatars.description(cloud)["pieces"]
            for slot, color in edits["colors"].items():  # a new colour keeps the pattern
                dye = pieces.get(slot, {}).get("dye")
                edits["colors"][slot] = [color, dye["pattern"], dye["accent"]] if dye else [color]
            yield from workflows.edit(cloud, **edits)


class Redress(JobOperator):
    """Move clothes between the selected avatars"""

    bl_idname, bl_label, activity, needs_avatar = "shellsplat.redress", "Redress", "Redressing", True
    region: StringProperty(name="Region", default="upper", description="A region, slot or body part, or selection")
    mode: EnumProperty(name="Direction", items=REDRESS_MODES)

    def steps(self, context: Any) -> Steps[None]:
        active, *others = selected_avatars()
        if not others or (len(others) > 1 and self.mode != "GIVE"):
            raise Failure("Select two or more avatars" if self.mode == "GIVE" else "Select exactly two avatars")
        taking, giving = [(active, others[0])], [(other, active) for other in others]
        pairs = {"TAKE": taking, "GIVE": giving, "SWAP": taking + giving}[self.mode]
        return workflows.redress(pairs, self.region.lower(), active if self.region.lower() == "selection" else None)


class Isolate(SceneOperator):
    """Show one layer or shell of the active avatar alone"""

    bl_idname, bl_label = "shellsplat.isolate", "Show Alone"
    layer: StringProperty(name="Layer", description="A slot. Leave empty for all", options={"SKIP_SAVE"})
    shell: IntProperty(name="Shell", default=-1, min=-1, description="-1 shows all", options={"SKIP_SAVE"})

    def run(self, context: Any) -> None:
        cloud = selected_avatars()[0]
        layers, modifier = avatars.description(cloud)["layers"], nodes.modifier_of(cloud, "Pose")
        if modifier is None or self.layer not in ("", *layers):
            raise Failure(f"There is no layer named {self.layer!r}" if modifier else "Its Pose modifier is gone")
        nodes.set_input(modifier, "Only Layer", layers.index(self.layer) if self.layer else -1)
        nodes.set_input(modifier, "Only Shell", self.shell)


class ImportAvatar(FileOperator):
    """Add an avatar from a Shellsplat .npz file"""

    bl_idname, bl_label, activity = "shellsplat.import_avatar", "Import Avatar", "Importing"
    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def steps(self, context: Any) -> Steps[Any]:
        return workflows.import_avatar(self.path)


class ExportAvatar(WritingOperator):
    """Save the active avatar, unposed, as a file that can be imported and redressed"""

    bl_idname, bl_label, activity, needs_avatar = "shellsplat.export_avatar", "Export Avatar", "Exporting", True
    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def suggestion(self) -> str:
        return "avatar.npz"

    def check(self, context: Any) -> bool:
        before, self.filepath = self.filepath, bpy.path.ensure_ext(self.filepath, ".npz")
        return before != self.filepath

    def steps(self, context: Any) -> Steps[None]:
        return workflows.export_avatar(avatars.active(), self.path)


CLASSES = (Generate, Wear, WearAsset, TakeOff, Recolor, Reshape, Edit, Redress, Isolate, ImportAvatar, ExportAvatar)
