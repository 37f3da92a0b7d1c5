"""Carrying out a plan, so that a failure or a kill leaves what a second try needs."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

from padma_gpu.errors import OutputError, PadmaError
from padma_gpu.extraction.stand_ins import USES, read_uses
from padma_gpu.files.editing import lock_of, locked, rewrite
from padma_gpu.files.names import model_names
from padma_gpu.files.sources import RECORD
from padma_gpu.forgetting.claims import real
from padma_gpu.forgetting.ownership import Whose
from padma_gpu.forgetting.plan import Kind
from padma_gpu.forgetting.survey import Survey
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import short_digest
from padma_gpu.runs.record import (
    Entry,
    entry_files,
    entry_name,
    file_digest,
    pack_entries,
    read_entries,
    sitting_name,
)


class Removal:
    def __init__(self, survey: Survey) -> None:
        self._plan, self._folders, self._owners = survey.plan, survey.folders, survey.owners
        self._is_theirs = cache(self._is_their_basis)
        self._failures: list[str] = []

    def run(self) -> None:
        """The studies' rows go last, since they are what says whose the rest is."""
        records = [
            OutputFolder(folder, print)
            for folder in sorted(self._folders.outputs)
            if (folder / RECORD).is_dir() and not (folder / RECORD).is_symlink()
        ]
        self._remove(Kind.RESULT, Kind.REPORT, Kind.CACHE, Kind.MODEL)
        self._edit(results=True)
        self._remove(Kind.TRACK)
        for folder in records:
            with self._trying(folder.record), folder:  # leaving it clears a killed run's files
                self._clear_record(folder)
        self._remove(Kind.LABELS, Kind.RECORDING)
        self._edit(results=False)
        self._stop_if_failed()

    def _is_their_basis(self, content_or_path: str) -> bool:
        if Path(content_or_path).is_absolute():
            return real(Path(content_or_path)) in self._plan.removals
        return self._owners.of_recording(content_or_path) is Whose.THEIRS

    @contextmanager
    def _trying(self, path: Path) -> Iterator[None]:
        try:
            yield
        except PadmaError as error:
            self._failures.append(str(error))
        except OSError as error:
            self._failures.append(f"{path}: cannot be changed: {error.strerror}")

    def _stop_if_failed(self) -> None:
        if self._failures:
            again = (
                f"{self._plan.subject} is not yet forgotten; mend that, and give the command again"
            )
            raise OutputError("\n".join([*self._failures[:12], again]))

    def _remove(self, *kinds: Kind) -> None:
        self._stop_if_failed()
        for path, kind in self._plan.removals.items():
            if kind in kinds:
                with self._trying(path):
                    recorded = self._folders.recorded(path)
                    path.unlink(missing_ok=True)
                    if recorded and self._folders.holds(recorded.folder / RECORD / "files"):
                        (recorded.folder / RECORD / entry_name(recorded.name)).unlink()
                    self._prune(path.parent)

    def _prune(self, folder: Path) -> None:
        """An empty folder may still have their name."""
        with suppress(OSError):
            while folder not in self._folders.roots:
                folder.rmdir()
                folder = folder.parent

    def _edit(self, results: bool) -> None:
        self._stop_if_failed()
        for path, edit in self._plan.edits.items():
            if edit.is_result == results:
                turn = locked(path) if lock_of(path).exists() else nullcontext()
                with self._trying(path), turn:
                    recorded, before = self._folders.recorded(path), file_digest(path)
                    rewrite(path, edit.edited())
                    if recorded and self._folders.holds(recorded.folder / RECORD / "files"):
                        # It is still ours, so the next run replaces it and keeps no copy.
                        entries = [
                            Entry([file_digest(path)], entry.origin)
                            if before in entry.digests
                            else entry
                            for entry in recorded.entries
                        ]
                        rewrite(
                            recorded.folder / RECORD / entry_name(recorded.name),
                            pack_entries(entries),
                        )

    def _clear_record(self, folder: OutputFolder) -> None:
        changes = self._changes_to(folder.record, entry_files(folder.record))
        with ExitStack() as turn:
            if changes:  # a folder that knows nothing of them may be read-only
                turn.enter_context(folder.locked())
                entries = [path for path in changes if path.parent.name == "files"]
                changes = self._changes_to(folder.record, entries)
            for path, data in changes.items():
                if self._folders.holds(path):
                    path.unlink() if data is None else rewrite(path, data)

    def _changes_to(self, record: Path, entries_in: list[Path]) -> dict[Path, bytes | None]:
        """Each of its files that speaks of them, as it should be. None is for one that goes."""
        subject, digests = self._plan.subject, set(map(short_digest, self._owners.subjects))
        changes: dict[Path, bytes | None] = {}
        for file in entries_in:
            entries = read_entries(file)
            cleared = [
                e._replace(origin=e.origin.without(digests, self._is_theirs)) for e in entries
            ]
            if cleared != entries:
                left = [entry for entry in cleared if entry.origin.bases or entry.origin.rows]
                changes[file] = pack_entries(left) if left else None
        uses = read_uses(record)
        others = {
            key: use._replace(subjects=[each for each in use.subjects if each not in digests])
            for key, use in uses.items()
            if self._owners.of_content(use.content, key.partition(" ")[2]) is not Whose.THEIRS
            and record.parent / use.track not in self._plan.removals
        }
        if others != uses:
            changes[record / USES] = json.dumps(others).encode()
        displaced = f"displaced/{short_digest(model_names([subject])[subject])}"
        notes = (record / name for name in (displaced, sitting_name(subject)))
        return changes | {note: None for note in notes if note.exists()}
