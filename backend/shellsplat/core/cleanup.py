"""A small process that clears up after one that was killed, which could not do so itself.

Each line of its input is a JSON list of all that would be left behind at that moment: paths, and the numbers of child
processes. When the input closes, it removes what the last line lists. It imports only the standard library, so
build_addon.py gives the add-on this same file.
"""

import atexit
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_watched: dict[int, list[str | int]] = {}  # by process, so that a fork does not answer for its parent's
_lock = threading.RLock()
_DYING_SECONDS = 0.2  # after which a killed process writes no more


@contextmanager
def temporary(parent: Path, suffix: str = "") -> Iterator[Path]:
    """An unused, hidden name. Whatever has it is removed when the block ends, or when this process does."""
    path = parent.absolute() / f".shellsplat-{uuid.uuid4().hex[:12]}{suffix}"
    with watched(str(path)):
        try:
            yield path
        finally:
            _remove(path)


@contextmanager
def scratch(parent: str | Path = "") -> Iterator[Path]:
    """A temporary folder, by default among the system's."""
    with temporary(Path(parent or tempfile.gettempdir())) as folder:
        folder.mkdir(0o700)
        yield folder


@contextmanager
def watched(leftover: str | int) -> Iterator[None]:
    """A path to remove, or a process to end, only if this process dies inside the block."""
    leftovers = _watched.setdefault(os.getpid(), [])
    leftovers.append(leftover)
    _report()
    try:
        yield
    finally:
        leftovers.remove(leftover)
        _report()


def _report() -> None:
    with _lock, suppress(OSError, ValueError):  # the work can go on with no watchdog, or one dismissed at exit
        line = json.dumps(_watched.get(os.getpid(), [])).encode() + b"\n"
        _watchdog(os.getpid()).stdin.write(line)  # type: ignore[union-attr]


@cache
def _watchdog(_process: int) -> subprocess.Popen[bytes]:
    """In a session of its own, so that it survives a kill of the whole process group."""
    watchdog = subprocess.Popen(
        [sys.executable, "-I", "-S", __file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    atexit.register(_dismiss, watchdog)
    return watchdog


def _dismiss(watchdog: subprocess.Popen[bytes]) -> None:
    """Without waiting for it, as a fork of this process may still hold its input open."""
    watchdog.stdin.close()  # type: ignore[union-attr]
    watchdog.returncode = 0


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _sweep() -> None:
    leftovers = []
    for line in sys.stdin:
        if line.endswith("\n"):
            leftovers = json.loads(line)
    for process in (each for each in leftovers if isinstance(each, int)):
        with suppress(OSError):
            os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))
            time.sleep(_DYING_SECONDS)
    for path in (each for each in leftovers if isinstance(each, str)):
        _remove(Path(path))


if __name__ == "__main__":
    _sweep()
