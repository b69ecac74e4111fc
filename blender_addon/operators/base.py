"""What the operators share."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from .. import jobs
from ..errors import Failure
from ..scene import avatars, strays


class JobOperator(bpy.types.Operator):
    """Blocks in scripts. From the interface it runs in the background, and Esc cancels it."""

    bl_options: Any = {"REGISTER", "UNDO"}
    activity = "Working"
    needs_avatar = False

    def steps(self, context: Any) -> jobs.Steps[Any]:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        if jobs.busy() or (cls.needs_avatar and avatars.active() is None):
            cls.poll_message_set("Another Shellsplat job is running" if jobs.busy() else "Select an avatar")
            return False
        return True

    def execute(self, context: Any) -> Any:
        def steps() -> jobs.Steps[None]:
            strays.rebind()
            yield from self.steps(bpy.context)

        self._job, self._timer = jobs.Job(steps(), self.activity), None
        if bpy.app.background or not self.options.is_invoke or self.options.is_repeat:
            while (status := self._advance(1)) is None:
                pass
            return status
        if status := self._advance(0):
            return status
        self._timer = context.window_manager.event_timer_add(0.02, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if (event.type, event.value) == ("ESC", "PRESS") or self._job not in jobs.running:
            self.cancel(context)
            self.report({"INFO"}, "Cancelled")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        context.workspace.status_text_set(f"{self._job.label}: {self._job.progress:.0%}. Esc cancels")
        jobs.redraw()
        try:
            return self._advance(0.015) or {"PASS_THROUGH"}
        finally:
            if self._job not in jobs.running:
                self.cancel(context)

    def cancel(self, context: Any) -> None:
        if getattr(self, "_timer", None):  # also called when a file browser is dismissed
            self._job.cancel()
            context.window_manager.event_timer_remove(self._timer)
            self._timer = None
            if context.workspace:
                context.workspace.status_text_set(None)
            jobs.redraw()

    def _advance(self, seconds: float) -> set[str] | None:
        try:
            return {"FINISHED"} if self._job.advance(seconds) else None
        except (Failure, OSError) as failure:
            self.report({"ERROR"}, str(failure))
            return {"CANCELLED"}


class FileOperator(JobOperator):
    """Asks for `filepath` unless it is given."""

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> Any:
        if self.filepath:
            return self.execute(context)
        self.filepath = self.suggestion()
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def suggestion(self) -> str:
        return ""

    @property
    def path(self) -> str:
        if not self.filepath:
            raise Failure("No file was named")
        return str(Path(bpy.path.abspath(self.filepath)).absolute())


class WritingOperator(FileOperator):
    bl_options: Any = set()
    check_existing: BoolProperty(default=True, options={"HIDDEN"})


class SceneOperator(bpy.types.Operator):
    """Changes the scene at once, without the backend."""

    bl_options: Any = {"REGISTER", "UNDO"}

    def run(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        try:
            self.run(context)
        except (Failure, OSError) as failure:
            self.report({"ERROR"}, str(failure))
            return {"CANCELLED"}
        return {"FINISHED"}


def selected_avatars() -> list[Any]:
    """The active one first. Like the sidebar, this counts it even when it is not selected."""
    if not (found := list(dict.fromkeys(filter(None, [avatars.active(), *avatars.selected()])))):
        raise Failure("Select an avatar")
    return found
