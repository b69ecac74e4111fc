"""Starting other programs."""

import os
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import cleanup
from ..errors import Failure
from ..jobs import Task


def spawn(command: Sequence[str | Path], **streams: Any) -> subprocess.Popen[str]:
    """With no console window, and none of Blender's own Python settings."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONHOME"}
    quiet = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    try:
        return subprocess.Popen(
            command, env=environment, encoding="utf-8", errors="replace", creationflags=quiet, **streams
        )
    except OSError as error:
        raise Failure(f"Cannot start {command[0]}: {error.strerror}") from error


class Command(Task):
    """Runs a program to its end."""

    def __init__(self, label: str, *command: str | Path) -> None:
        super().__init__(label)
        self._process = spawn(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        title = self.label
        lines = []
        with cleanup.watched(self._process.pid), self._process as process:
            for line in process.stdout or ():
                print(line, end="")
                lines.append(line.strip())
                if line.startswith("Downloading "):
                    self.label = line.strip()
        self.finish(error=f"{title} failed: {' '.join(lines[-3:])}" if process.returncode else None)

    def cancel(self) -> None:
        self._process.kill()
        self._process.wait()
