"""What became of each input, and how a run tells of its progress."""

import errno
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from padma_gpu.errors import InputError, PadmaError
from padma_gpu.files.sources import Source
from padma_gpu.files.tables import rename_aside, set_aside, write_json, write_rows

Progress = Callable[[str, float, int], None]
"""Is called with the stage's name, the share of it that is done, and its frames so far (or 0)."""


_OF_ONE_FILE = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL)


def _errno(error: BaseException | None) -> int | None:
    return getattr(error, "errno", None)


def listed(names: Sequence[str]) -> str:
    """The first few, for a message."""
    return ", ".join(names[:5]) + f" and {len(names) - 5} more" * (len(names) > 5)


def silent(stage: str, share: float, frames: int) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class Outcome:
    source: Source
    track: Path | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    reused: bool = False
    gone: bool = False
    """Whether the recording has been deleted, and only its track is left."""
    fatal: PadmaError | None = None
    """The error, if it is one that every other input would meet too, such as a full disk."""

    @classmethod
    def of_error(cls, source: Source, error: Exception) -> "Outcome":
        if isinstance(error, PadmaError):
            own = isinstance(error, InputError) or _errno(error.__cause__) in _OF_ONE_FILE
            return cls(source, error=str(error), fatal=None if own else error)
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        return cls(source, error=f"{source.path}: {cause}")

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        if self.metadata["partial"]:
            return "partial"
        return "ok" if self.metadata["faces"] else "no face"

    def row(self) -> dict[str, Any]:
        """This input's line of `inputs.csv`."""
        frames = self.metadata.get("frames")
        return {
            "path": str(self.source.path),
            "face": self.source.face,
            "status": self.status,
            "frames": frames,
            "face_share": round(self.metadata["faces"] / frames, 4) if frames else None,
            "other_faces": self.metadata.get("others"),
            "reused": self.reused,
            "track": str(self.track or ""),
            "cause": self.error or self.metadata["partial"],
        }


@dataclass
class Result:
    """The part that every run's result has."""

    inputs: list[Outcome] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """What could not be done. The rest was."""
    warnings: list[str] = field(default_factory=list)
    """What was done, but deserves a look."""
    written: list[Path] = field(default_factory=list)
    """The result files, tracks aside."""

    def fail(self, *messages: str) -> None:
        """Note errors, and log them at once, so nobody waits for a run that they would stop."""
        self.errors += messages
        for message in messages:
            logging.getLogger("padma_gpu").error(message)

    def write(
        self, path: Path, rows: list[dict[str, Any]], heading: str, columns: Sequence[str] = ()
    ) -> None:
        """Write a table. A file there is replaced only if it begins with the pattern `heading`."""
        if kept := set_aside(path, heading):
            self.warnings.append(f"{path} held something else, which is now {kept.name}")
        write_rows(path, rows, columns)

    def write_json(self, path: Path, value: dict[str, Any], key: str) -> None:
        """A file there is replaced only if it has `key` at its top, as `value` does."""
        with suppress(OSError):
            if f'\n  "{key}": '.encode() not in path.read_bytes():
                kept = rename_aside(path)
                self.warnings.append(f"{path} held something else, which is now {kept.name}")
        write_json(path, value)

    def note(self, outcome: Outcome) -> None:
        """Tell of anything that went wrong with an input, or that deserves a look."""
        source, known = outcome.source, outcome.metadata
        if outcome.error:
            self.fail(f"{source.origin}: {outcome.error}" if source.origin else outcome.error)
            return
        frames, faces = known["frames"], known["faces"]
        if known["partial"]:
            self.fail(
                f"{source.path}: {known['partial']}; the track is partial, of {frames} frames"
            )
        if not faces:
            side = f" on the {source.face}" if known["others"] else ""
            self.warnings.append(f"{source.path}: no face was found{side} in its {frames} frames")
        elif faces < 0.8 * frames:
            self.warnings.append(f"{source.path}: no face in {frames - faces} of {frames} frames")
        if known.get("doubt"):
            self.warnings.append(f"{source.path}: {known['doubt']}")
        if known["others"] and source.face == "largest":
            self.warnings.append(
                f"{source.path}: {known['others']} other face(s) seen; the largest at the start "
                "was followed. Choose with --face, or with a study's face column."
            )
