"""The folder that a command writes into."""

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from padma_gpu.errors import InputError, OutputError
from padma_gpu.files.atomic import write_bytes
from padma_gpu.files.tables import rename_aside


class OutputFolder:
    def __init__(self, path: Path, warn: Callable[[str], None] = print) -> None:
        self.path, self._warn = path, warn

    def prepare(self, names: Iterable[str] = (), inputs: Iterable[Path] = ()) -> None:
        """Find out before the work that it can be written, and that no input is among `names`."""
        results = {os.path.realpath(self.path / name) for name in ("inputs.csv", *names)}
        for path in inputs:
            if os.path.realpath(path) in results:
                raise InputError(f"{path}: a result would replace this input; choose another -o")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            cause = "it is a file, not a folder" if self.path.is_file() else error.strerror
            raise OutputError(f"{self.path}: cannot be written: {cause}") from error

    def write(self, name: str, data: bytes) -> Path:
        """A file there that has another heading is kept."""
        path, heading = self.path / name, 1 if name.endswith(".csv") else 0
        with suppress(OSError):
            if path.read_bytes().splitlines()[:heading] != data.splitlines()[:heading]:
                self._warn(f"{path} held something else, which is now {rename_aside(path).name}")
        write_bytes(path, data)
        return path
