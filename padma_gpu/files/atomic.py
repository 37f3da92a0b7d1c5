"""Writing files so that a reader sees the whole of one, or none of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from padma_gpu.errors import OutputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block ends without an error."""
    scratch = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OutputError:
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise OutputError(f"{path}: cannot be written: {cause}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Replace `path` with `data`."""
    with atomic(path) as scratch:
        scratch.write_bytes(data)
