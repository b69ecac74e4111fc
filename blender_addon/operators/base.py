"""What the operators share."""

from pathlib import Path
from typing import Literal

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object

from .. import jobs
from ..errors import Failure
from ..scene import avatars, current

Status = set[Literal["RUNNING_MODAL", "CANCELLED", "FINISHED", "PASS_THROUGH", "INTERFACE"]]
_TIMER_STEP = 0.02  # seconds between two turns of a running job
_TURN = 0.015  # seconds that one turn may hold the interface up


class JobOperator(bpy.types.Operator):
    """Blocks in scripts. From the interface it runs in the background, and Esc cancels it."""

    bl_options = {"REGISTER", "UNDO"}
    activity = "Working"
    needs_avatar = False
    _timer: bpy.types.Timer | None = None

    def steps(self, context: Context) -> jobs.Steps[object]:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Context) -> bool:
        if jobs.busy() or (cls.needs_avatar and avatars.active() is None):
            cls.poll_message_set("Another Shellsplat job is running" if jobs.busy() else "Select an avatar")
            return False
        return True

    def execute(self, context: Context) -> Status:
        if bpy.app.background or not self.options.is_invoke or self.options.is_repeat:
            self._job = jobs.Job(self._all_steps(), self.activity)
            while (status := self._advance(1)) is None:
                pass
            return status
        status = self.start(context)
        if "RUNNING_MODAL" in status:
            current.window_manager().modal_handler_add(self)
        return status

    def start(self, context: Context) -> Status:
        """Begins the job, and the timer whose events `modal` needs to carry it on."""
        self._job = jobs.Job(self._all_steps(), self.activity)
        if status := self._advance(0):
            return status
        self._timer = current.window_manager().event_timer_add(_TIMER_STEP, window=context.window)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Status:
        if (event.type, event.value) == ("ESC", "PRESS") or self._job not in jobs.running:
            self.cancel(context)
            self.report({"INFO"}, "Cancelled")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        _show_status(context, f"{self._job.label}: {self._job.progress:.0%}. Esc cancels")
        try:
            return self._advance(_TURN) or {"PASS_THROUGH"}
        finally:
            if self._job not in jobs.running:
                self.cancel(context)

    def cancel(self, context: Context) -> None:
        if self._timer:  # it is also called when a file browser is dismissed
            self._job.cancel()
            current.window_manager().event_timer_remove(self._timer)
            self._timer = None
            _show_status(context, None)

    def _all_steps(self) -> jobs.Steps[None]:
        yield from self.steps(bpy.context)

    def _advance(self, seconds: float) -> Status | None:
        try:
            return {"FINISHED"} if self._job.advance(seconds) else None
        except (Failure, OSError) as failure:
            self.report({"ERROR"}, str(failure))
            return {"CANCELLED"}


class FileOperator(JobOperator):
    """Asks for `filepath` unless it is given."""

    filepath: StringProperty(subtype="FILE_PATH", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Status:
        if self.filepath:
            return self.execute(context)
        self.filepath = self.suggestion()
        current.window_manager().fileselect_add(self)
        return {"RUNNING_MODAL"}

    def suggestion(self) -> str:
        return ""

    @property
    def path(self) -> str:
        if not self.filepath:
            raise Failure("No file was named")
        return str(Path(bpy.path.abspath(self.filepath)).absolute())


class WritingOperator(FileOperator):
    bl_options = set()
    check_existing: BoolProperty(default=True, options={"HIDDEN"})


class DialogOperator(JobOperator):
    """Shows its properties first. It has no Adjust Last Operation panel, which would repeat long work."""

    bl_options = {"UNDO"}

    def invoke(self, context: Context, event: Event) -> Status:
        return current.window_manager().invoke_props_dialog(self)


class SceneOperator(bpy.types.Operator):
    """Changes the scene at once, without the backend."""

    bl_options = {"REGISTER", "UNDO"}

    def run(self, context: Context) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> Status:
        try:
            self.run(context)
        except (Failure, OSError) as failure:
            self.report({"ERROR"}, str(failure))
            return {"CANCELLED"}
        return {"FINISHED"}


def _show_status(context: Context, text: str | None) -> None:
    if context.workspace:
        context.workspace.status_text_set(text)
    jobs.redraw()


def selected_avatars() -> list[Object]:
    """The active one first. Like the sidebar, this counts it even when it is not selected."""
    if not (clouds := list(dict.fromkeys(filter(None, [avatars.active(), *avatars.selected()])))):
        raise Failure("Select an avatar")
    return clouds
