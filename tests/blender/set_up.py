"""Runs on a zip that was built with --offline, and with no interpreter named."""

from support import attribute, generate, ops


def test_set_up_cancel_and_remove(addon):
    environment, jobs = addon("backend.environment"), addon("jobs")
    ops.set_up()
    python = environment.installed()
    assert len(attribute(generate(1)[1])) > 100_000

    repair = jobs.Job(environment.build(), "Repairing")
    assert not repair.advance(1.5)
    repair.cancel()
    assert environment.installed() == python
    assert len(list(environment.home().glob("env-*"))) == 1

    ops.remove_backend()
    assert environment.installed() is None
    assert not list(environment.home().iterdir())
