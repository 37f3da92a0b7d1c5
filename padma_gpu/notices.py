"""What a step has to tell the user, which it returns beside its value."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

Progress = Callable[[str, float, int], None]
"""Is called with the stage's name, the share of it that is done, and its frames so far (or 0)."""


def silent(stage: str, share: float, frames: int) -> None:
    """The `Progress` that shows nothing."""


class Noted(NamedTuple, Generic[T]):
    value: T
    errors: Sequence[str] = ()
    """What could not be done. The rest was."""
    warnings: Sequence[str] = ()
    """What was done, but deserves a look."""


def listed(names: Sequence[str]) -> str:
    """The first few, for a message."""
    first = ", ".join(names[:5])
    return f"{first} and {len(names) - 5} more" if len(names) > 5 else first
