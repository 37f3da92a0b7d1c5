"""Standard output and error that may be full or closed."""

import io
import os
import sys
from typing import Any


class _Stream(io.FileIO):
    """Without messages the work can go on. Without its output, a command has failed."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if self.fileno() == 1:
                print(
                    f"error: standard output cannot be written: {error.strerror}", file=sys.stderr
                )
                raise SystemExit(2) from None
            return len(data)


def guard_streams() -> None:
    for number, name in ((1, "stdout"), (2, "stderr")):
        stream = getattr(sys, name)
        if stream is None:  # closed, so the next file that is opened would take its number
            os.dup2(os.open(os.devnull, os.O_RDONLY), number)
        elif stream.isatty():
            continue
        raw = io.BufferedWriter(_Stream(number, "w", closefd=False))
        encoding = stream.encoding if stream else "utf-8"
        setattr(sys, name, io.TextIOWrapper(raw, encoding, "backslashreplace", line_buffering=True))
