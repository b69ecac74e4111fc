"""Cameras, renders and exports."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty

from .. import engine
from ..jobs import Steps
from ..scene import avatars, staging
from ..workflows import outputs
from .base import JobOperator, SceneOperator, WritingOperator


class _SceneWriter(WritingOperator):
    animation: BoolProperty(name="Every Frame", description="One numbered file for each frame of the scene's range")
    credits: BoolProperty(name="Write Credits", description="List the source assets' authors in a file beside it")
    file_format: Any

    def suggestion(self) -> str:
        return f"{Path(bpy.data.filepath).stem or 'avatars'}.{self.file_format}"

    def check(self, context: Any) -> bool:
        """Keeps the browser's file name in step with the chosen format."""
        before = self.filepath
        if Path(before).stem and not before.endswith(("/", "\\")):
            self.filepath = str(Path(before).with_suffix(f".{self.file_format}"))
        return before != self.filepath


def _formats(*suffixes: str) -> Any:
    return EnumProperty(name="Format", items=[(suffix, suffix.upper(), "") for suffix in suffixes])


class Render(_SceneWriter):
    """Render the scene's splats from its camera to a file"""

    bl_idname, bl_label, activity = "shellsplat.render", "Render to File", "Rendering"
    file_format: _formats("png", "exr", "jpg", "mp4")

    def steps(self, context: Any) -> Steps[None]:
        yield from outputs.render(self.path, self.animation, self.credits)
        self.report({"INFO"}, f"Wrote {self.path}")


class ExportSplats(_SceneWriter):
    """Write the posed splats for other tools"""

    bl_idname, bl_label, activity = "shellsplat.export_splats", "Export Splats", "Exporting"
    file_format: _formats("ply", "spz", "glb", "gltf")
    selected: BoolProperty(name="Selected Only")

    def steps(self, context: Any) -> Steps[None]:
        yield from outputs.export_splats(self.path, self.animation, self.selected, self.credits)
        self.report({"INFO"}, f"Wrote {self.path}")


class Preview(JobOperator):
    """Render the scene's splats from its camera, and show the picture"""

    bl_idname, bl_label, activity = "shellsplat.preview", "Render", "Rendering"
    bl_options = {"UNDO"}

    def steps(self, context: Any) -> Steps[None]:
        image = yield from outputs.preview()
        if not bpy.app.background:
            bpy.ops.render.view_show("INVOKE_DEFAULT")
            for area in (area for window in context.window_manager.windows for area in window.screen.areas):
                shown = area.spaces.active.image if area.type == "IMAGE_EDITOR" else None
                if shown and shown.type == "RENDER_RESULT":
                    area.spaces.active.image = image


class AddCamera(SceneOperator):
    """Add a camera that frames the selected avatars, or all of them, and make it the scene's"""

    bl_idname, bl_label = "shellsplat.add_camera", "Frame Avatars"
    turntable = False

    def run(self, context: Any) -> None:
        subjects = avatars.selected() or outputs.splat_objects(context.visible_objects)
        staging.add_camera(subjects, self.turntable)
        if context.space_data and context.space_data.type == "VIEW_3D":
            context.space_data.region_3d.view_perspective = "CAMERA"


class Turntable(SceneOperator):
    """Add a camera that circles the selected avatars, or all of them, once over the scene's frames"""

    bl_idname, bl_label = "shellsplat.turntable", "Turntable"
    turntable = True
    run = AddCamera.run


class UseEngine(SceneOperator):
    """Make F12 render with Shellsplat, in the Standard view transform that shows avatars in their own colours"""

    bl_idname, bl_label = "shellsplat.use_engine", "Use for F12"

    def run(self, context: Any) -> None:
        context.scene.render.engine, context.scene.view_settings.view_transform = engine.NAME, "Standard"


CLASSES = (Render, ExportSplats, Preview, AddCamera, Turntable, UseEngine)
