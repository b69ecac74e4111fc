"""Progress bars."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def counted(steps: Iterable[T], total: int, activity: str) -> Iterable[T]:
    """Shows a bar on standard error for jobs of several steps, once they have taken a second."""
    if total == 1:
        return steps
    from tqdm import tqdm

    return tqdm(steps, activity, total, delay=1)
