"""Setting the backend up."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty

from .. import jobs, preferences
from ..backend import catalog, environment, process
from .base import FileOperator, JobOperator, SceneOperator


class SetUp(JobOperator):
    """Build the backend's private Python environment and test it. Run it again to repair one"""

    bl_idname, bl_label, activity = "shellsplat.set_up", "Set Up", "Setting up"
    bl_options = set[str]()

    def steps(self, context: Any) -> jobs.Steps[None]:
        process.stop()
        yield from environment.build()
        self.report({"INFO"}, "Shellsplat is ready")


class Remove(SceneOperator):
    """Delete the backend's private environment. Avatars in your files are not touched"""

    bl_idname, bl_label = "shellsplat.remove_backend", "Remove Backend"
    bl_options = set[str]()

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Any) -> None:
        for job in list(jobs.running):
            job.cancel()
        process.stop()
        environment.remove()


class ImportCheckpoint(FileOperator):
    """Convert a .pkl from the GSM authors' code into a model folder beside it, and generate with that from now on"""

    bl_idname, bl_label, activity = "shellsplat.import_checkpoint", "Import GSM Checkpoint", "Converting"
    bl_options: Any = set()
    filter_glob: StringProperty(default="*.pkl", options={"HIDDEN"})

    def steps(self, context: Any) -> jobs.Steps[None]:
        folder = Path(self.path).with_name(f"{Path(self.path).stem}-model")
        yield process.call("import_checkpoint", path=self.path, folder=folder)
        preferences.current().model = str(folder)
        self.report({"INFO"}, f"Now using {folder}. It holds SMPL's data, so do not redistribute it")


class Reconnect(SceneOperator):
    """Start the backend again"""

    bl_idname, bl_label = "shellsplat.reconnect", "Try Again"
    bl_options = {"INTERNAL"}

    def run(self, context: Any) -> None:
        process.stop()
        catalog.keep_fresh(again=True)


class Cancel(SceneOperator):
    """Stop the running job"""

    bl_idname, bl_label = "shellsplat.cancel", "Cancel"
    bl_options = {"INTERNAL"}

    def run(self, context: Any) -> None:
        for job in [job for job in jobs.running if job.exclusive]:
            job.cancel()


CLASSES: tuple[type[bpy.types.Operator], ...] = (SetUp, Remove, ImportCheckpoint, Reconnect, Cancel)
