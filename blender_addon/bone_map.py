"""How the bones of the last motion's skeleton were matched, and what the artist has changed. The scene stores it."""

from collections.abc import Mapping
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, PointerProperty, StringProperty
from bpy.types import Context


def _choose(row: "JointRow", _: Context) -> None:
    row.is_chosen = True


class JointRow(bpy.types.PropertyGroup):
    """Its name is the joint's."""

    bone: StringProperty(name="Bone", description="The source's bone that drives this joint", update=_choose)
    is_chosen: BoolProperty(name="Chosen", description="Keep this bone. Otherwise Apply finds the joint's bone afresh")
    is_needed: BoolProperty()
    is_unsure: BoolProperty()

    @property
    def is_finger(self) -> bool:
        return self.name.startswith(("left", "right")) and self.name[-1].isdigit()


class SourceBone(bpy.types.PropertyGroup):
    """Only a name."""


class BoneMap(bpy.types.PropertyGroup):
    rows: CollectionProperty(type=JointRow)
    bones: CollectionProperty(type=SourceBone)
    shows_fingers: BoolProperty(name="Fingers", description="List the joints of the fingers too")
    # The source, so that it can be applied again.
    filepath: StringProperty()
    armature: StringProperty()
    fps: FloatProperty()
    up: StringProperty()

    @property
    def has_source(self) -> bool:
        return bool(self.filepath or self.armature)

    def choices(self) -> dict[str, str]:
        return {row.name: row.bone for row in self.rows if row.is_chosen}

    def unsure(self) -> list[str]:
        return [row.name for row in self.rows if row.is_unsure and not row.is_chosen]

    def request(self) -> dict[str, Any]:
        """The arguments by which the backend applies the artist's choices to another motion of this skeleton."""
        return {"known_bones": self.bones.keys(), "choices": self.choices()}

    def joints(self) -> dict[str, str]:
        return {row.name: row.bone for row in self.rows if row.bone or row.is_chosen}

    def unmapped(self) -> list[str]:
        taken = {row.bone for row in self.rows}
        return [bone.name for bone in self.bones if bone.name not in taken]

    def show(self, found: Mapping[str, Any], source: Mapping[str, Any]) -> None:
        """`found` is the backend's answer. `source` has the `filepath` or the `armature`, and any `fps` and `up`."""
        self.filepath = source.get("filepath", "")
        self.armature = source.get("armature", "")
        self.fps = source.get("fps") or 0
        self.up = source.get("up") or ""
        self.bones.clear()
        for name in found["bones"]:
            self.bones.add().name = name
        self.rows.clear()
        for joint in dict.fromkeys([*found["missing"], *found["joints"]]):
            row = self.rows.add()
            row.name = joint
            row.bone = found["joints"][joint] or ""
            row.is_chosen = joint in found["chosen"]
            row.is_needed = joint in found["missing"]
            row.is_unsure = joint in found.get("unsure", ())

    def forget_source(self) -> None:
        """After a motion that has no bones to match. Any choices stay, for the next motion of their skeleton."""
        self.filepath = ""
        self.armature = ""
        if not self.choices():
            self.rows.clear()
            self.bones.clear()


CLASSES = (JointRow, SourceBone, BoneMap)


def current() -> BoneMap:
    return bpy.context.scene.shellsplat_bones  # type: ignore[union-attr]


def register() -> None:
    bpy.types.Scene.shellsplat_bones = PointerProperty(type=BoneMap)  # type: ignore[attr-defined]


def unregister() -> None:
    del bpy.types.Scene.shellsplat_bones  # type: ignore[attr-defined]
