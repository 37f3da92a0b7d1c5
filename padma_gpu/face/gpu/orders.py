"""A decoder's task, as the owner holds it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from torch import Tensor


class Order(NamedTuple):
    task: Any
    """A `Look` or a `Describe`."""
    number: int
    slot: Tensor
    """The floats in shared memory that its answers go to."""
    done: Callable[[list[int], Exception | None], None]
    """Called with orders' numbers once their answers are there, or with why they never will be."""


class Station(Protocol):
    """One kind of work on the device."""

    @property
    def busy(self) -> bool: ...

    def add(self, order: Order) -> None: ...

    def launch(self) -> list[Order]:
        """Queue one batch, without waiting for the device. Returns the orders that it completes."""
