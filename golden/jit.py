"""How the models are compiled with numba, and run on every core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from cellsom.golden.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
R = TypeVar("R")

THREADS: int = numba.config.NUMBA_NUM_THREADS


def shared(function: F) -> F:
    """Leave `function` plain Python for NumPy, and let compiled kernels inline it."""
    return cast(F, register_jitable(forceinline=True, error_model="numpy")(function))


def compiled(function: F) -> F:
    """Compile `function` on first use, cached on disk, to run without the interpreter lock."""
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    kernel._cache = KernelCache(function)
    return cast(F, kernel)


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    # One for each process, since threads do not survive a fork. (numba's own do not either.)
    return ThreadPoolExecutor(THREADS, thread_name_prefix="cellsom")


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map a compiled `function` over `items`, in order. Calls must not be nested."""
    items, pool = list(items), _pool(os.getpid())
    if not 0 < len(items) <= THREADS:
        return list(pool.map(function, items))
    # Waking a thread takes long, so this one does not stand idle.
    others = pool.map(function, items[1:])
    return [function(items[0]), *others]
