"""Work that does not freeze Blender.

A job is a generator. It yields a `Task` to wait for another process and gets its result back, or a number from 0 to
1 to report progress. It changes the scene only after its last task, so a failure or a cancel leaves nothing half done.
"""

import threading
import time
from collections.abc import Generator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import bpy

from . import cleanup
from .errors import Failure
from .scene import current


class Task:
    """Something that another process is doing."""

    def __init__(self, label: str = "") -> None:
        self.label = label
        self.progress = 0.0
        self.done = threading.Event()
        self.result: Any = None
        self.error: str | None = None

    def finish(self, result: Any = None, error: str | None = None) -> None:
        self.result = result
        self.error = error
        self.done.set()

    def cancel(self) -> None:
        raise NotImplementedError


T = TypeVar("T")
Steps = Generator[Task | float, Any, T]
running: list["Job"] = []
_TICK = 0.05  # seconds between two looks at a job in the background


class Job:
    def __init__(self, steps: Steps[Any], label: str, exclusive: bool = True) -> None:
        """While an `exclusive` job runs, no other may start."""
        self.exclusive = exclusive
        self._label = label
        self._steps = steps
        self.result: Any = None
        self._task: Task | None = None
        self._progress = 0.0
        running.append(self)

    @property
    def label(self) -> str:
        return (self._task and self._task.label) or self._label

    @property
    def progress(self) -> float:
        return max(self._progress, self._task.progress if self._task else 0)

    def advance(self, seconds: float) -> bool:
        """Works for about that long. Returns whether the job is over."""
        deadline = time.monotonic() + seconds
        try:
            while self in running:
                task = self._task
                if task is not None and not task.done.wait(max(deadline - time.monotonic(), 0)):
                    return False
                self._task = None
                if task is not None and task.error is not None:
                    step = self._steps.throw(Failure(task.error))
                else:
                    step = self._steps.send(task and task.result)
                if isinstance(step, Task):
                    self._task = step
                else:
                    self._progress = step
                if time.monotonic() > deadline:
                    return False
        except StopIteration as finished:
            self.result = finished.value
            self.cancel()
        except BaseException:
            self.cancel()
            raise
        return True

    def cancel(self) -> None:
        if self in running:
            running.remove(self)
            if self._task is not None:
                self._task.cancel()
            self._steps.close()


def complete(steps: Steps[T]) -> T:
    """Runs a job to its end, as scripts want."""
    job = Job(steps, "", exclusive=False)
    while not job.advance(1):
        pass
    return job.result


def in_background(steps: Steps[Any], label: str) -> Job:
    """Runs a job that changes no scene data, and so needs no operator."""
    job = Job(steps, label, exclusive=False)
    if not bpy.app.background:  # where timers never fire, and one that is left makes Blender 4.5 hang at exit
        bpy.app.timers.register(lambda: _tick(job), persistent=True)
    return job


def _tick(job: Job) -> float | None:
    redraw()
    return None if job.advance(0) else _TICK


def busy() -> bool:
    return any(job.exclusive for job in running)


def redraw() -> None:
    for area in current.areas():
        for region in area.regions:
            if area.type == "PREFERENCES" or (area.type, region.type) == ("VIEW_3D", "UI"):
                region.tag_redraw()


def scratch() -> AbstractContextManager[Path]:
    """A folder for the files that carry arrays to and from the backend."""
    return cleanup.scratch(bpy.app.tempdir)
