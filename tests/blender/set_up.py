"""Runs on a zip that was built with --offline, and with no interpreter named."""

import random
import subprocess
import sys
import time

from support import PACKAGE, attribute, generate, ops

from killing import KILLS, doomed

_SECOND_BLENDER = f"""
import bpy
bpy.ops.preferences.addon_enable(module="{PACKAGE}")
print("ready", flush=True)
bpy.ops.shellsplat.set_up()
"""


def test_set_up_cancel_kill_and_remove(addon, tmp_path):
    environment = addon("backend.environment")
    jobs = addon("jobs")
    ops.set_up()
    python = environment.installed()
    assert len(attribute(generate(1)[1])) > 100_000

    repair = jobs.Job(environment.build(), "Repairing")
    assert not repair.advance(1.5)
    repair.cancel()
    for kill in range(KILLS if sys.platform == "linux" else 0):
        with doomed([sys.executable, "-c", _SECOND_BLENDER], tmp_path, stdout=subprocess.PIPE) as other:
            assert b"ready\n" in other.stdout
            time.sleep(random.Random(kill).uniform(0, 15))
    assert environment.installed() == python
    assert len(list(environment.home().glob("env-*"))) == 1

    ops.remove_backend()
    assert environment.installed() is None
    assert not list(environment.home().iterdir())
