"""How Numba kernels are compiled and spread over the cores.

Kernels release the GIL and run on a plain thread pool. Unlike Numba's own `parallel=True`, that compiles quickly,
can be called from several threads at once, and does not compete with torch for an OpenMP runtime.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numba

T = TypeVar("T")
THREADS: int = numba.config.NUMBA_NUM_THREADS
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "arcp", "nsz", "reassoc", "afn"}}

kernel = numba.njit(cache=True, **_OPTIONS)
inline = numba.njit(forceinline=True, _nrt=False, **_OPTIONS)  # allocates nothing, so counts no references


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS, thread_name_prefix="shellsplat")


def in_background(function: Callable[[], T]) -> Future[T]:
    """Starts work on a thread of its own, beside the caller's."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(function)
    executor.shutdown(wait=False)
    return future


def in_parallel(function: Callable[..., None], count: int, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` on one share of `range(count)` per thread."""
    shares = max(1, min(THREADS, count))
    bounds = [count * share // shares for share in range(shares + 1)]
    others = [_pool(os.getpid()).submit(function, a, b, *arguments) for a, b in zip(bounds[1:-1], bounds[2:])]
    try:
        function(bounds[0], bounds[1], *arguments)
    finally:
        for other in others:
            other.result()


def each_in_parallel(function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`function` of each item. It must not itself use the pool."""
    return list(_pool(os.getpid()).map(function, items))
