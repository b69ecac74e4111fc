"""Serves calls over standard input and output, one JSON object per line. docs/architecture.md has the protocol."""

import json
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Generator
from typing import TextIO

from shellsplat.core.errors import ShellsplatError
from shellsplat.server.protocol import Cancel, Malformed, Request, RequestId, invoke, parse

_GRACE_SECONDS = 5  # for a running call to clean up once the client has gone
_STDIN = 0
_STDOUT = 1
_STDERR = 2


class _Server:
    """One thread reads requests, so that a cancel arrives during a call. The main thread answers them in order."""

    def __init__(self, requests: TextIO, replies: TextIO) -> None:
        self._requests = requests
        self._replies = replies
        self._waiting: queue.SimpleQueue[Request | Malformed | None] = queue.SimpleQueue()
        self._cancelled: set[RequestId] = set()
        self._closed = False

    def run(self) -> None:
        from shellsplat.server.calls import CALLS  # only now that what libraries print cannot reach the client

        threading.Thread(target=self._listen, daemon=True).start()
        while (request := self._waiting.get()) is not None and not self._closed:
            try:
                if isinstance(request, Malformed):
                    raise ShellsplatError(request.error)
                if request.call not in CALLS:
                    raise ShellsplatError(f"the backend has no call named {request.call!r}; set it up again")
                result = None if request.id in self._cancelled else invoke(CALLS[request.call], request.arguments)
                if isinstance(result, Generator):
                    result = self._follow(request.id, result)
                self._reply(id=request.id, result=result)
            except (ShellsplatError, OSError, MemoryError) as error:
                self._reply(id=request.id, error=str(error) or "the backend ran out of memory")
            except Exception as error:
                traceback.print_exc()
                self._reply(id=request.id, error=f"{type(error).__name__} in the backend: {error}".splitlines()[0])
            self._cancelled.discard(request.id)

    def _listen(self) -> None:
        for message in map(parse, self._requests):
            if isinstance(message, Cancel):
                self._cancelled.add(message.cancel)
            else:
                self._waiting.put(message)
        self._closed = True
        self._waiting.put(None)
        time.sleep(_GRACE_SECONDS)
        os._exit(0)

    def _follow(self, request_id: RequestId, steps: Generator[float, None, object]) -> object:
        """Runs a call that yields its progress, stopping between steps if it is cancelled."""
        try:
            while request_id not in self._cancelled and not self._closed:
                self._reply(id=request_id, progress=next(steps))
        except StopIteration as finished:
            return finished.value
        finally:
            steps.close()
        return None

    def _reply(self, **message: object) -> None:
        if not self._closed:
            print(json.dumps(message), file=self._replies, flush=True)


def main() -> None:
    # Private copies of both pipes: libraries print to standard output, and on Windows a pending read of standard
    # input blocks the loading of DLLs.
    requests = os.fdopen(os.dup(_STDIN), encoding="utf-8")
    replies = os.fdopen(os.dup(_STDOUT), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), _STDIN)
    os.dup2(_STDERR, _STDOUT)
    _Server(requests, replies).run()
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
