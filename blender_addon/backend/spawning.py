"""Starting other programs, and other work that must not hold Blender up."""

import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import cleanup
from ..errors import Failure
from ..jobs import Task


def spawn(
    command: Sequence[str | Path], variables: Mapping[str, str] | None = None, **streams: Any
) -> subprocess.Popen[str]:
    """With no console window, and none of Blender's own Python settings."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    environment.update(variables or {})
    quiet = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        return subprocess.Popen(
            command, env=environment, encoding="utf-8", errors="replace", creationflags=quiet, **streams
        )
    except OSError as error:
        raise Failure(f"Cannot start {command[0]}: {error.strerror}") from error


class Command(Task):
    """Runs a program to its end. `variables` are added to its environment."""

    def __init__(self, label: str, *command: str | Path, **variables: str) -> None:
        super().__init__(label)
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = spawn(command, variables, **streams)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        title = self.label
        lines = []
        with cleanup.watched(self._process.pid), self._process as process:
            for line in process.stdout or ():
                with suppress(OSError, ValueError):  # a console that is closed, or lacks a character
                    print(line, end="")
                lines.append(line.strip())
                if lines[-1].startswith("Collecting "):
                    self.label = f"Downloading {line.split()[1].partition('=')[0]}"
        self.finish(error=f"{title} failed: {' '.join(lines[-3:])}" if process.returncode else None)

    def cancel(self) -> None:
        self._process.kill()
        self._process.wait()


class Call(Task):
    """Runs a function on another thread. A cancel only stops the waiting."""

    def __init__(self, label: str, function: Callable[..., None], *arguments: object) -> None:
        super().__init__(label)
        threading.Thread(target=self._run, args=(function, *arguments), daemon=True).start()

    def _run(self, function: Callable[..., None], *arguments: object) -> None:
        try:
            function(*arguments)
        except OSError as error:
            self.finish(error=f"{self.label} failed: {error}")
        else:
            self.finish()

    def cancel(self) -> None:
        pass
