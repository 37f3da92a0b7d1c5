"""Writing files so that a reader sees the whole of one, or none of it."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from padma_gpu.errors import OutputError


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """Turn the system's errors into one that names `path`, and not a scratch file."""
    try:
        yield
    except OSError as error:
        first = error.__cause__ if isinstance(error, OutputError) else error
        if first is None:
            raise
        number = getattr(first, "errno", None)
        cause = os.strerror(number) if number and number > 0 else first
        raise OutputError(f"{path}: cannot be written: {cause}") from first


@contextmanager
def atomic(
    path: Path, final: Callable[[], Path] | None = None, within: Callable[[], Path] | None = None
) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block ends without an error.

    `final` may name another file at that moment, and `within` another folder for the scratch file.
    """
    with naming_failures(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = (within() if within else path.parent) / f".padma-{secrets.token_hex(8)}.part"
        try:
            yield scratch
            scratch.replace(final() if final else path)
        finally:
            with suppress(OSError):
                scratch.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Replace `path` with `data`."""
    with atomic(path) as scratch:
        scratch.write_bytes(data)
