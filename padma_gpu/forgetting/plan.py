"""What forgetting a person comes to, before anything is changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple


class Kind(Enum):
    """In the order of removal. What shows whose a file is outlasts it, so a second try goes on."""

    RESULT = "Results and videos of their recordings"
    REPORT = "Reports and logs that show them"
    CACHE = "Cached folds and lists"
    MODEL = "Models"
    TRACK = "Tracks and descriptors"
    LABELS = "Labels and photographs"
    RECORDING = "Recordings"


class Edit(NamedTuple):
    what: str
    """Such as "3 rows"."""
    edited: Callable[[], bytes]
    """The file as it is then, less that."""
    is_result: bool


@dataclass
class Plan:
    subject: str
    removals: dict[Path, Kind] = field(default_factory=dict)
    edits: dict[Path, Edit] = field(default_factory=dict)
    kept: dict[Path, str] = field(default_factory=dict)
    """What is theirs in part, or may be, and why it stays."""
    refit: dict[Path, str] = field(default_factory=dict)
    """Models that other people share, and what is known of each."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def has_settled(self, path: Path) -> bool:
        return path in self.removals or path in self.kept or path in self.refit
