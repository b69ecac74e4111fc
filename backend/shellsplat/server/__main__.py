"""Serves calls over standard input and output, one JSON object per line. docs/architecture.md has the protocol."""

import json
import os
import queue
import sys
import threading
import traceback
from collections.abc import Generator
from typing import Any, TextIO

from shellsplat.core.errors import ShellsplatError

_GRACE = 5  # seconds for a running call to clean up once the client has gone


class _Server:
    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self._requests, self._replies = requests, replies
        self._waiting: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._cancelled: set[Any] = set()
        self._closed = False

    def run(self) -> None:
        from shellsplat.server.calls import CALLS

        threading.Thread(target=self._listen, daemon=True).start()
        while (request := self._waiting.get()) is not None and not self._closed:
            number = request.get("id")
            try:
                if request.get("call") not in CALLS:
                    raise ShellsplatError(f"the backend has no call named {request.get('call')!r}; set it up again")
                result = None if number in self._cancelled else CALLS[request["call"]](**request.get("arguments", {}))
                self._reply(id=number, result=self._follow(number, result) if isinstance(result, Generator) else result)
            except (ShellsplatError, OSError, MemoryError) as error:
                self._reply(id=number, error=str(error) or "the backend ran out of memory")
            except Exception as error:
                traceback.print_exc()
                self._reply(id=number, error=f"{type(error).__name__} in the backend: {error}".splitlines()[0])
            self._cancelled.discard(number)

    def _listen(self) -> None:
        for line in self._requests:
            try:
                message = dict(json.loads(line))
            except (ValueError, TypeError):
                message = {"call": line.strip()[:40]}
            if "cancel" in message:
                self._cancelled.add(message["cancel"])
            else:
                self._waiting.put(message)
        self._closed = True
        self._waiting.put(None)
        threading.Event().wait(_GRACE)
        os._exit(0)

    def _follow(self, number: Any, steps: Generator[float, None, Any]) -> Any:
        """Runs a call that yields its progress, stopping between steps if it is cancelled."""
        try:
            while number not in self._cancelled and not self._closed:
                self._reply(id=number, progress=next(steps))
        except StopIteration as finished:
            return finished.value
        finally:
            steps.close()

    def _reply(self, **message: Any) -> None:
        if not self._closed:
            print(json.dumps(message), file=self._replies, flush=True)


def main() -> None:
    # Private copies of both pipes: libraries print to standard output, and on Windows a pending read of standard
    # input blocks the loading of DLLs.
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _Server(requests, replies).run()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
