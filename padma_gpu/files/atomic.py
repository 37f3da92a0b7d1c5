"""Writing files so that a reader sees the whole of one, or none of it."""

import os
import platform
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from padma_gpu.errors import OutputError

_PREFIX = f".padma-{zlib.crc32(platform.node().encode()):08x}"


@contextmanager
def atomic(path: Path, final: Callable[[], Path] | None = None) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block ends without an error.

    `final` may name another file in the same folder at that moment.
    """
    scratch = path.with_name(f"{_PREFIX}-{os.getpid()}-{secrets.token_hex(6)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(final() if final else path)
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


def sweep(folders: Iterable[Path]) -> None:
    """Remove the scratch files that this machine's dead processes left in `folders`."""
    if os.name != "posix":  # elsewhere, asking after a process would end it
        return
    for folder in set(folders):
        for scratch in folder.glob(f"{_PREFIX}-*-*.part"):
            with suppress(OSError, ValueError):
                try:
                    os.kill(int(scratch.name.split("-")[2]), 0)
                except ProcessLookupError:
                    scratch.unlink()
