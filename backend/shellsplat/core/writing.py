"""Writing that never leaves half a file, and never loses a finished one."""

import itertools
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shellsplat.core.cleanup import temporary
from shellsplat.core.errors import ShellsplatError
from shellsplat.core.files import PathLike
from shellsplat.core.kinds import check_kind

_RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8)  # virus scanners and thumbnailers hold a file only briefly
_LOCKED = "it is read-only, or open in another program"


@contextmanager
def writing(path: PathLike) -> Iterator[Path]:
    """Yields a name to write to, which replaces `path` only once the block has finished, and takes its permissions.

    If `path` is locked by then, the result is kept under another name, which the error gives.
    """
    with _naming(path):
        target = _target(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary(target.parent, f".partial{target.suffix}") as partial:
            if target.exists():
                partial.touch(0o600)  # nobody else reads it before it has the target's permissions
            yield partial
            with suppress(OSError):  # there is no earlier file, or the file system has no permissions
                shutil.copymode(target, partial)
            if not _replaced(target, partial):
                kept = partial.rename(_unused_name(target))
                raise ShellsplatError(f"cannot replace {path}: {_LOCKED}. The result is in {kept.name}")


def write_bytes(path: PathLike, content: bytes) -> None:
    with writing(path) as partial:
        partial.write_bytes(content)


def check_writable(path: PathLike) -> None:
    """For before long work, so that a locked file is reported while nothing can be lost."""
    with _naming(path):
        try:
            _open_for_writing(_target(path))
        except PermissionError as error:
            raise ShellsplatError(f"cannot write {path}: {_LOCKED}") from error


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ShellsplatError(f"cannot write {path}: {error.strerror or error}") from error


def _target(path: PathLike) -> Path:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ShellsplatError(f"cannot write {path}: it is {'a folder' if target.is_dir() else 'not a regular file'}")
    check_kind(path)
    return target


def _open_for_writing(target: Path) -> None:
    """Raises PermissionError for a read-only file, and on Windows for one that a player holds. It changes nothing."""
    with suppress(FileNotFoundError):
        target.open("r+b").close()


def _replaced(target: Path, partial: Path) -> bool:
    for seconds in (0, *_RETRY_SECONDS):
        time.sleep(seconds)
        with suppress(PermissionError):
            _open_for_writing(target)
            partial.replace(target)
            return True
    return False


def _unused_name(target: Path) -> Path:
    names = (target.with_stem(f"{target.stem} ({number})") for number in itertools.count(2))
    return next(name for name in names if not name.exists())
