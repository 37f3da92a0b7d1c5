"""What became of each input."""

import errno
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from padma_gpu.errors import InputError, OutputError, PadmaError
from padma_gpu.features.flaws import flaw_cells, in_words
from padma_gpu.files.faces import RULES
from padma_gpu.files.sources import Source
from padma_gpu.files.track import flaw_counts
from padma_gpu.notices import Noted

_OF_ONE_FILE = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL)
_MUCH_FLAWED = 0.2  # of the frames that have a face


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
            number = getattr(error.__cause__, "errno", None)
            local = isinstance(error, InputError) or number in _OF_ONE_FILE
            return cls(source, error=str(error), fatal=None if local else error)
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            full = OutputError(f"{getattr(error, 'filename', None) or 'a temporary file'}: {cause}")
            return cls(source, error=str(full), fatal=full)
        return cls(source, error=f"{source.path}: {cause}")

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        if self.metadata["partial"]:
            return "partial"
        return "ok" if self.metadata["faces"] else "no face"

    @property
    def content(self) -> str | None:
        """The digest of the recording, if its track knows it."""
        return self.metadata.get("source", {}).get("sha256")

    @property
    def landmarker(self) -> str | None:
        return self.metadata.get("landmarker")

    @property
    def flawed(self) -> int:
        """How many of its frames have a flaw."""
        return sum(flaw_counts(self.metadata).values())

    @property
    def has_pixels(self) -> bool:
        return not (self.gone or self.source.is_track or self.source.is_table)

    @property
    def file(self) -> Path:
        """The recording or, once that is gone, its track."""
        return self.track if self.gone and self.track else self.source.path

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
            "faces": self.metadata.get("faces"),
            "flawed": self.flawed if frames else None,
            **flaw_cells(flaw_counts(self.metadata), frames or 0),
        }

    def noted(self) -> Noted["Outcome"]:
        """With anything that went wrong, or that deserves a look."""
        source, known = self.source, self.metadata
        if self.error:
            return Noted(self, [f"{source.origin}: {self.error}" if source.origin else self.error])
        frames, faces, errors, warnings = known["frames"], known["faces"], [], []
        if known["partial"]:
            errors.append(f"{known['partial']}; the track is partial, of {frames} frames")
        if not faces:
            side = f" on the {source.face}" if source.face in ("left", "right") else ""
            warnings.append(f"no face was found{side} in its {frames} frames")
        elif faces < 0.8 * frames and not source.face.isdigit():
            warnings.append(f"no face in {frames - faces} of {frames} frames")
        if self.flawed > _MUCH_FLAWED * faces:
            warnings.append(
                f"{self.flawed} of {frames} frames are flawed "
                f"({in_words(flaw_counts(known), frames)}); "
                "results leave such frames out, unless --keep-flawed is given"
            )
        warnings += [known[key] for key in ("doubt", "stillness") if known.get(key)]
        if source.face.isdigit():
            warnings = [f"person {source.face}: {text}" for text in warnings]
        face = known.get("settings", {}).get("face", source.face)  # a track's own
        if known["others"] and face == "largest":
            warnings.append(
                f"{known['others']} other face(s) seen; the largest at the start was followed. "
                "Choose with --face or a study's face column, or take everyone with --face all."
            )
        if known.get("pictures") and face in (*RULES, "1"):
            warnings.append(
                f"{known['pictures']} face(s) kept one expression throughout, and were taken for "
                f"pictures; --face {known['people'] + 1} is the first of them"
            )
        if known.get("turned") and face in (*RULES, "1"):
            warnings.append(
                f"the picture lies turned by {known['turned']}°; pose and gaze are as if upright"
            )
        named = ([f"{source.path}: {text}" for text in texts] for texts in (errors, warnings))
        return Noted(self, *named)
