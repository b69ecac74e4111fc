"""The Shellsplat render engine, for F12 and animations. It draws splats, and no other kind of object."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph, Scene, ViewLayer

from . import preferences
from .backend.process import call
from .errors import Failure
from .jobs import scratch
from .scene import as_rendered, lights, snapshot

NAME = as_rendered.ENGINE
_TICK = 0.05  # seconds between two looks at whether the render was cancelled
_PASSES = {"Combined": ("RGBA", "COLOR"), "Depth": ("Z", "VALUE"), "Normal": ("XYZ", "VECTOR")}


def _wanted(layer: ViewLayer | None) -> list[str]:
    enabled = {"Combined": True, "Depth": layer and layer.use_pass_z, "Normal": layer and layer.use_pass_normal}
    return [name for name in _PASSES if enabled[name]]


class SHELLSPLAT_RE_engine(bpy.types.RenderEngine):
    bl_idname = NAME
    bl_label = "Shellsplat"
    bl_use_eevee_viewport = True
    bl_use_postprocess = True
    bl_use_shading_nodes_custom = False

    def update_render_passes(self, scene: Scene | None = None, renderlayer: ViewLayer | None = None) -> None:
        for name in _wanted(renderlayer):
            channels, kind = _PASSES[name]
            self.register_pass(scene, renderlayer, name, len(channels), channels, kind)  # type: ignore[arg-type]

    def render(self, depsgraph: Depsgraph) -> None:  # type: ignore[override]
        if as_rendered.reader:
            return as_rendered.reader(depsgraph, self.camera_override)  # type: ignore[arg-type]
        try:
            self._render(depsgraph)
        except Failure as failure:
            self.report({"ERROR"}, str(failure))
            self.error_set(str(failure))

    def _render(self, depsgraph: Depsgraph) -> None:
        assert depsgraph.scene and depsgraph.view_layer
        shot = snapshot.shot(depsgraph, self.camera_override, preferences.current().device)
        camera = shot["camera"]
        render = depsgraph.scene.render
        names = _wanted(depsgraph.view_layer)
        if render.use_border:
            width, height = camera["size"]
            x, y = camera["center"]
            left = int(render.border_min_x * width)
            right = int(render.border_max_x * width)
            bottom = int(render.border_min_y * height)
            top = int(render.border_max_y * height)
            camera |= {"size": (right - left, top - bottom), "center": (x - left, y - height + top)}
        with scratch() as folder:
            credits = snapshot.write_splats(depsgraph, folder / "scene.npz", lambda _: True)
            files = {"output": folder / "pass", "scene": folder / "scene.npz"}
            task = call("passes", **files, shot=shot, names=names, credits=credits)
            while not task.done.wait(_TICK):
                if self.test_break():
                    return task.cancel()
            if task.error:
                raise Failure(task.error)
            result: Any = self.begin_result(0, 0, *camera["size"], layer=depsgraph.view_layer.name)
            for name in names:
                result.layers[0].passes[name].rect.foreach_set(np.load(folder / f"pass.{name}.npy").ravel())
            self.end_result(result)
        if task.result["is_empty"] and not self.is_animation:
            self.report({"WARNING"}, f"No splats of {depsgraph.view_layer.name} are in the camera's view")
        if (omitted := lights.omissions(depsgraph)) and (
            not self.is_animation or depsgraph.scene.frame_current == depsgraph.scene.frame_start
        ):
            self.report({"WARNING"}, omitted)
        if task.result["credits"]:
            self.get_result().stamp_data_add_field("Credits", task.result["credits"])


def _panels() -> list[Any]:
    """Blender's own panels that suit any engine, and the World's."""
    panels = (panel for panel in bpy.types.Panel.__subclasses__() if hasattr(panel, "COMPAT_ENGINES"))
    extra = ("EEVEE_WORLD_PT_surface", "DATA_PT_EEVEE_light", "EEVEE_MATERIAL_PT_context_material")
    return [panel for panel in panels if "BLENDER_RENDER" in panel.COMPAT_ENGINES or panel.__name__ in extra]


def register() -> None:
    bpy.utils.register_class(SHELLSPLAT_RE_engine)
    for panel in _panels():
        panel.COMPAT_ENGINES.add(NAME)


def unregister() -> None:
    for panel in _panels():
        panel.COMPAT_ENGINES.discard(NAME)
    if SHELLSPLAT_RE_engine.is_registered:  # type: ignore[attr-defined]
        bpy.utils.unregister_class(SHELLSPLAT_RE_engine)
