"""Keeping torch's own threads out of work that we spread over threads ourselves."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
_entered: list[int] = []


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
