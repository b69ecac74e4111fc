"""Cameras, renders and exports."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context, Object

from .. import engine
from ..jobs import Steps
from ..scene import avatars, cameras, current, framing, modes
from ..workflows import outputs
from .base import JobOperator, SceneOperator, WritingOperator


class _SceneWriter(WritingOperator):
    animation: BoolProperty(name="Every Frame", description="One numbered file for each frame of the scene's range")
    credits: BoolProperty(
        name="Write Credits", description="List the source assets' authors in a file beside it", default=True
    )
    file_format: Any

    def suggestion(self) -> str:
        return f"{Path(bpy.data.filepath).stem or 'avatars'}.{self.file_format}"

    def check(self, context: Context) -> bool:
        """Keeps the browser's file name in step with the chosen format."""
        before = self.filepath
        if Path(before).stem and not before.endswith(("/", "\\")):
            self.filepath = str(Path(before).with_suffix(f".{self.file_format}"))
        return before != self.filepath


def _formats(*suffixes: str) -> Any:
    return EnumProperty(name="Format", items=[(suffix, suffix.upper(), "") for suffix in suffixes])


class SHELLSPLAT_OT_render(_SceneWriter):
    """Render the scene's splats from its camera to a file"""

    bl_idname = "shellsplat.render"
    bl_label = "Render to File"
    activity = "Rendering"
    file_format: _formats("png", "exr", "jpg", "mp4")

    def steps(self, context: Context) -> Steps[None]:
        warning = yield from outputs.render(self.path, self.animation, self.credits)
        self.report({"INFO"}, f"Wrote {self.path}")
        if warning:
            self.report({"WARNING"}, warning)


class SHELLSPLAT_OT_export_splats(_SceneWriter):
    """Write the posed splats for other tools"""

    bl_idname = "shellsplat.export_splats"
    bl_label = "Export Splats"
    activity = "Exporting"
    file_format: _formats("ply", "spz", "glb", "gltf")
    selected: BoolProperty(name="Selected Only")

    def steps(self, context: Context) -> Steps[None]:
        yield from outputs.export_splats(self.path, self.animation, self.selected, self.credits)
        self.report({"INFO"}, f"Wrote {self.path}")


class SHELLSPLAT_OT_preview(JobOperator):
    """Render the scene's splats from its camera, and show the picture"""

    bl_idname = "shellsplat.preview"
    bl_label = "Render"
    activity = "Rendering"
    bl_options = {"UNDO"}

    def steps(self, context: Context) -> Steps[None]:
        image, warning = yield from outputs.preview()
        if warning:
            self.report({"WARNING"}, warning)
        if not bpy.app.background:
            _show(image)


def _show(image: bpy.types.Image) -> None:
    """Where Blender shows its own renders."""
    bpy.ops.render.view_show("INVOKE_DEFAULT")
    for area in current.areas():
        space = area.spaces.active
        if isinstance(space, bpy.types.SpaceImageEditor) and space.image and space.image.type == "RENDER_RESULT":
            space.image = image


class SHELLSPLAT_OT_add_camera(JobOperator):
    """Add a camera that frames the selected avatars, or all of them, and make it the scene's"""

    bl_idname = "shellsplat.add_camera"
    bl_label = "Frame Avatars"
    activity = "Framing"

    def steps(self, context: Context) -> Steps[None]:
        cameras.add((yield from framing.of_poses(_subjects())))
        _look_through_camera(context)


class SHELLSPLAT_OT_turntable(JobOperator):
    """Add a camera that circles the selected avatars, or all of them, once over the scene's frames"""

    bl_idname = "shellsplat.turntable"
    bl_label = "Turntable"
    activity = "Framing"

    def steps(self, context: Context) -> Steps[None]:
        yield from framing.add_turntable(_subjects())
        _look_through_camera(context)


def _subjects() -> list[Object]:
    """The selected avatars and instanced collections. With none, everyone is framed."""
    return [*avatars.selected(), *(each for each in modes.selected() if each.instance_collection)]


def _look_through_camera(context: Context) -> None:
    if isinstance(context.space_data, bpy.types.SpaceView3D) and context.space_data.region_3d:
        context.space_data.region_3d.view_perspective = "CAMERA"


class SHELLSPLAT_OT_use_engine(SceneOperator):
    """Make F12 render with Shellsplat, in the Standard view transform that shows avatars in their own colours"""

    bl_idname = "shellsplat.use_engine"
    bl_label = "Use for F12"

    def run(self, context: Context) -> None:
        scene: Any = current.scene()  # the stubs know only the built-in engines
        scene.render.engine = engine.NAME
        scene.view_settings.view_transform = "Standard"


CLASSES = (
    SHELLSPLAT_OT_render,
    SHELLSPLAT_OT_export_splats,
    SHELLSPLAT_OT_preview,
    SHELLSPLAT_OT_add_camera,
    SHELLSPLAT_OT_turntable,
    SHELLSPLAT_OT_use_engine,
)
