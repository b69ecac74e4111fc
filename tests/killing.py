"""Kills programs, and checks that nothing of them stays. Tests inside Blender use it too."""

import os
import signal
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

KILLS = int(os.environ.get("SHELLSPLAT_TEST_KILLS", 1))  # of each job
needs_proc = pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="looks processes up in /proc")


def temporaries(*folders):
    """Also right while a folder is being removed."""
    return [
        name
        for folder in folders
        for _, *kinds in os.walk(folder)
        for names in kinds
        for name in names
        if name.startswith(".shellsplat-")
    ]


def _descendants(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [path.parent.name] * (mark.encode() in path.read_bytes())
    return found


@contextmanager
def doomed(command, folder, **options):
    """Starts a program with `folder` as its TMPDIR. Afterwards it is killed, and all that it started must follow."""
    mark = uuid.uuid4().hex
    variables = os.environ | {"TMPDIR": str(folder), "SHELLSPLAT_TEST_MARK": mark}
    with subprocess.Popen(command, env=variables, **options) as process:
        try:
            yield process
            process.send_signal(signal.SIGSTOP)
            print("killed with temporary files:", bool(temporaries(folder)))
        finally:
            process.kill()
    deadline = time.monotonic() + 30
    while _descendants(mark):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not temporaries(folder)
