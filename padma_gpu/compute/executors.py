"""Pools of workers, behind `concurrent.futures.Executor`."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def local_executor(processes: int) -> Executor:
    """Worker processes, or a thread of this process where one is enough.

    The processes do not import the user's script, so it needs no `__main__` guard.
    """
    if processes == 1:
        return ThreadPoolExecutor(1)
    from joblib.externals.loky import ProcessPoolExecutor

    single = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    return ProcessPoolExecutor(processes, env=single)


def thread_map(function: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    """`map` over threads, for work that runs without the GIL. An error drops what has not begun."""
    if threads <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
