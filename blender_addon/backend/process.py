"""The long-lived backend. It starts with the first call, again after it has died, and exits when its pipe closes."""

import atexit
import itertools
import json
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from typing import Any

from .. import cleanup, preferences
from ..errors import Failure
from ..jobs import Task
from . import bundle, environment
from .spawning import spawn

_GRACE = 2  # seconds that the backend gets to exit by itself
_GREETING = {"id": "greeting", "call": "hello", "arguments": {"device": "cpu"}}  # which every version answers


class _Request(Task):
    def __init__(self, backend: "Backend", number: int) -> None:
        super().__init__()
        self._backend = backend
        self._number = number

    def cancel(self) -> None:
        self._backend.send({"cancel": self._number})


class Backend:
    """It is sent no call until it has reported the add-on's own version."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.alive = True
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log)
        self._numbers = itertools.count()
        self._lock = threading.RLock()  # the render engine calls from its own thread
        self._pending: dict[int, Task] = {}
        self._exit_message = ""
        self._held: list[dict[str, Any]] | None = []  # until the version is known
        self._refusal = ""
        self._watching = ExitStack()
        self._watching.enter_context(cleanup.watched(self.process.pid))
        self._write(_GREETING)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        atexit.register(self.stop)  # after the watchdog's own, so that this runs first

    def call(self, name: str, arguments: dict[str, Any]) -> Task:
        with self._lock:
            number = next(self._numbers)
            request = self._pending[number] = _Request(self, number)
            self.send({"id": number, "call": name, "arguments": arguments})
            if not self.alive:
                request.finish(error=self._exit_message)
        return request

    def send(self, message: dict[str, Any]) -> None:
        with self._lock:
            if self._held is None:
                self._write(message)
            else:
                self._held.append(message)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        with suppress(OSError):
            self.process.stdin.close()  # type: ignore[union-attr]
        try:
            self.process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._listener.join(_GRACE)

    def _write(self, message: dict[str, Any]) -> None:
        with suppress(OSError, ValueError):  # a closed pipe is reported by the listener
            print(json.dumps(message, default=str), file=self.process.stdin, flush=True)

    def _check_version(self, reply: dict[str, Any]) -> None:
        version = reply.get("result", {}).get("version", "unknown")
        if version != bundle.VERSION:
            self._refusal = (
                f"The backend in {self.command[0]} is version {version}, and the add-on is {bundle.VERSION}: "
                "update it there, or name no interpreter and press Set Up"
            )
            self.process.kill()
            return
        with self._lock:
            for message in self._held or ():
                self._write(message)
            self._held = None

    def _read_replies(self) -> None:
        for line in self.process.stdout or ():
            with suppress(ValueError, KeyError, TypeError):  # whatever an interpreter prints as it starts
                reply = json.loads(line)
                if reply["id"] == _GREETING["id"]:
                    self._check_version(reply)
                elif "progress" in reply:
                    self._pending[reply["id"]].progress = reply["progress"]
                else:
                    error = reply.get("error")
                    self._pending.pop(reply["id"]).finish(reply.get("result"), error and error[0].upper() + error[1:])

    def _listen(self) -> None:
        with self._watching:
            self._read_replies()
        status = self.process.wait()
        with self._lock, self._log:
            self._log.seek(0)
            last_line = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
            self.alive = False
            self._exit_message = self._refusal or ": ".join([f"The backend stopped with status {status}", *last_line])
            for request in self._pending.values():
                request.finish(error=self._exit_message)


current: Backend | None = None


def command() -> list[str] | None:
    """How to start the backend, once there is one. Neither way imports from the working directory."""
    if named := preferences.named_python():
        return [named, "-P", "-m", "shellsplat.server"]
    private = environment.installed()
    return [str(private), "-I", "-m", "shellsplat.server"] if private else None


def call(name: str, /, **arguments: Any) -> Task:
    global current
    if (wanted := command()) is None:
        raise Failure("The backend is not set up: press Set Up in the Shellsplat tab")
    if current is None or current.process.poll() is not None or current.command != wanted:
        stop()
        current = Backend(wanted)
    return current.call(name, arguments)


def stop() -> None:
    global current
    if current is not None:
        current.stop()
    current = None
