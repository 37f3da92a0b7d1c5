"""Keeping torch's own threads out of work that we spread over threads ourselves."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

_lock = threading.Lock()
_entered: list[int] = []  # for each open block: torch's threads before the first of them
_LARGE = 8 << 20  # entries of a matrix


@contextmanager
def serial_torch() -> Iterator[None]:
    """Run torch's CPU operators on one thread each, until the last such block has ended.

    Its pool spins at a barrier after each small operator, which on a busy machine can cost ten
    times the operator.
    """
    with _lock:
        _entered.append(_entered[0] if _entered else torch.get_num_threads())
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            before = _entered.pop()
            if not _entered:
                torch.set_num_threads(before)


def use_cores(count: int) -> None:
    """Give torch so many threads outside `serial_torch`, whatever the environment has told it."""
    with _lock:
        if _entered:
            _entered[:] = [count] * len(_entered)
        else:
            torch.set_num_threads(count)


def threads_for(entries: int, threads: int) -> AbstractContextManager[None]:
    """`serial_torch`, unless there are several cores and a matrix large enough to share out."""
    return nullcontext() if entries > _LARGE and threads > 1 else serial_torch()
