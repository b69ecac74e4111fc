"""How Numba kernels are compiled and spread over the cores.

Kernels release the GIL and run on a plain thread pool. Unlike Numba's own `parallel=True`, that compiles quickly,
can be called from several threads at once, and does not compete with torch for an OpenMP runtime.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import numba

from shellsplat.core.kernel_cache import KernelCache, use_temporary_folder

Item = TypeVar("Item")
Result = TypeVar("Result")
THREADS: int = numba.config.NUMBA_NUM_THREADS
_FAST_MATH = ("contract", "arcp", "nsz", "reassoc", "afn")  # all of LLVM's flags but those that assume finite values
_OPTIONS = {"nogil": True, "error_model": "numpy"}

# For helpers of kernels. They cannot allocate, and so count no references.
inline = numba.njit(forceinline=True, _nrt=False, fastmath=set(_FAST_MATH), **_OPTIONS)


def kernel(function: Any) -> Any:
    """Compiles a function on first use, and keeps the machine code on disk."""
    dispatcher = numba.njit(function, fastmath=set(_FAST_MATH), **_OPTIONS)
    options = repr((_FAST_MATH, _OPTIONS))
    try:
        dispatcher._cache = KernelCache(function, options)
    except RuntimeError:  # Numba finds no folder to write to
        with suppress(RuntimeError, OSError):  # without a temporary one either, each process compiles for itself
            use_temporary_folder()
            dispatcher._cache = KernelCache(function, options)
    return dispatcher


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS, thread_name_prefix="shellsplat")


def in_background(function: Callable[[], Result]) -> Future[Result]:
    """Starts work on a new thread, beside the caller's."""
    executor = ThreadPoolExecutor(1)
    future = executor.submit(function)
    executor.shutdown(wait=False)
    return future


def in_parallel(function: Callable[..., None], count: int, *arguments: Any) -> None:
    """Calls `function(start, stop, *arguments)` on one share of `range(count)` per thread."""
    shares = max(1, min(THREADS, count))
    bounds = [count * share // shares for share in range(shares + 1)]
    pool = _pool(os.getpid())
    others = [pool.submit(function, start, stop, *arguments) for start, stop in zip(bounds[1:-1], bounds[2:])]
    try:
        function(bounds[0], bounds[1], *arguments)
    finally:
        for other in others:
            other.result()


def each_in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item. It must not itself use the pool."""
    return list(_pool(os.getpid()).map(function, items))
