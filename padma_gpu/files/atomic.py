"""Writing files so that a reader sees the whole of one, or none of it."""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from padma_gpu.errors import OutputError

_IN_USE = (5, 32)  # Windows' errors for renaming a file, or onto one, that a program has open
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds


def _is_in_use(error: BaseException) -> bool:
    return getattr(error, "winerror", None) in _IN_USE


def rename(source: Path, target: Path) -> None:
    """Replace `target`. On Windows, wait a moment for a reader, such as a virus scanner."""
    for pause in _PAUSES:
        try:
            source.replace(target)
            return
        except OSError as error:
            if not _is_in_use(error):
                raise
        time.sleep(pause)
    source.replace(target)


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
        hint = "; if another program has it open, close it there" if _is_in_use(first) else ""
        raise OutputError(f"{path}: cannot be written: {cause}{hint}") from first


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
            rename(scratch, final() if final else path)
        finally:
            with suppress(OSError):
                scratch.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Replace `path` with `data`."""
    with atomic(path) as scratch:
        scratch.write_bytes(data)
