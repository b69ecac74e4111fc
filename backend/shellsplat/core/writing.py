"""Writing without ever leaving half a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shellsplat.core.cleanup import temporary
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Yields a name to write to, which replaces `path` only once the block has finished."""
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary(target.parent, f".partial{target.suffix}") as partial:
            yield partial
            partial.replace(target)
    except OSError as error:
        raise ShellsplatError(f"cannot write {path}: {error.strerror or error}") from error


def write_bytes(path: PathLike, content: bytes) -> None:
    with writing(path) as partial:
        partial.write_bytes(content)
