"""Setting the backend up."""

from pathlib import Path

from bpy.props import StringProperty
from bpy.types import Context, Event

from .. import jobs, preferences
from ..backend import catalog, environment, process
from ..scene import current
from .base import FileOperator, JobOperator, SceneOperator, Status

_NO_TORCH = (
    "Shellsplat is ready, but PyTorch could not be had from download.pytorch.org. "
    "Only GSM checkpoints and model folders from 0.2.0 need it"
)


class SHELLSPLAT_OT_set_up(JobOperator):
    """Build the backend's private Python environment and test it. Run it again to repair one"""

    bl_idname = "shellsplat.set_up"
    bl_label = "Set Up"
    activity = "Setting up"
    bl_options = set()

    def steps(self, context: Context) -> jobs.Steps[None]:
        process.stop()
        has_torch = yield from environment.build()
        if has_torch:
            self.report({"INFO"}, "Shellsplat is ready")
        else:
            self.report({"WARNING"}, _NO_TORCH)


class SHELLSPLAT_OT_remove_backend(SceneOperator):
    """Delete the backend's environment, and any that earlier versions left. Your avatars are not touched"""

    bl_idname = "shellsplat.remove_backend"
    bl_label = "Remove Backend"
    bl_options = set()

    def invoke(self, context: Context, event: Event) -> Status:
        return current.window_manager().invoke_confirm(self, event)

    def run(self, context: Context) -> None:
        for job in list(jobs.running):
            job.cancel()
        process.stop()
        environment.remove()


class SHELLSPLAT_OT_import_checkpoint(FileOperator):
    """Convert a .pkl from the GSM authors' code into a model folder beside it, and generate with that from now on"""

    bl_idname = "shellsplat.import_checkpoint"
    bl_label = "Import GSM Checkpoint"
    activity = "Converting"
    bl_options = set()
    filter_glob: StringProperty(default="*.pkl", options={"HIDDEN"})

    def steps(self, context: Context) -> jobs.Steps[None]:
        folder = Path(self.path).with_name(f"{Path(self.path).stem}-model")
        yield process.call("import_checkpoint", path=self.path, folder=folder)
        preferences.current().model = str(folder)
        self.report({"INFO"}, f"Now using {folder}. It holds SMPL's data, so do not redistribute it")


class SHELLSPLAT_OT_reconnect(SceneOperator):
    """Start the backend again"""

    bl_idname = "shellsplat.reconnect"
    bl_label = "Try Again"
    bl_options = {"INTERNAL"}

    def run(self, context: Context) -> None:
        process.stop()
        catalog.keep_fresh(again=True)


class SHELLSPLAT_OT_cancel(SceneOperator):
    """Stop the running job"""

    bl_idname = "shellsplat.cancel"
    bl_label = "Cancel"
    bl_options = {"INTERNAL"}

    def run(self, context: Context) -> None:
        for job in [job for job in jobs.running if job.exclusive]:
            job.cancel()


CLASSES = (
    SHELLSPLAT_OT_set_up,
    SHELLSPLAT_OT_remove_backend,
    SHELLSPLAT_OT_import_checkpoint,
    SHELLSPLAT_OT_reconnect,
    SHELLSPLAT_OT_cancel,
)
