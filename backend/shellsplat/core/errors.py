"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class ShellsplatError(ValueError):
    """Bad input or an impossible request. The message is one line that names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """For imports of what only that extra installs."""
    try:
        yield
    except ImportError as error:
        raise ShellsplatError(f"this needs more packages ({error}): pip install 'shellsplat[{extra}]'") from error
