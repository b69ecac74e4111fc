"""The command that checks an installation."""

from argparse import Namespace

from shellsplat.doctor import check


def doctor(_: Namespace) -> None:
    for topic, finding in check():
        print(f"{topic:12}{finding}", flush=True)
