"""The tracks that stand in for recordings which are no longer there.

A path is no evidence of whose face a track holds: every study has a `videos/01.mp4`, and a camera's
card is used again. So the tracks' folder remembers which track each path had, and whose it was.
"""

import json
import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from padma_gpu.errors import InputError
from padma_gpu.extraction.fingerprint import place_of
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.store import candidates, readable_metadata, settings_of
from padma_gpu.files.sources import Source
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import short_digest

USES = "uses"


class Use(NamedTuple):
    """The latest track of one face at one path. All but `track` are digests."""

    track: str
    content: str
    relative: str
    """The path as seen from the tracks' folder, which stays when a project is moved whole."""
    names: list[str]
    subjects: list[str]
    """What tables have called it, and whose they said it was."""


class StandIns:
    def __init__(self, folder: OutputFolder) -> None:
        self._folder, self._uses = folder, read_uses(folder.record)
        self._folders: dict[str, str] = {}

    def find(self, source: Source, subjects: set[str], options: Extraction) -> Outcome | None:
        """The track that was made from that very path, unless it was another subject's.

        Where a table's whole folder of recordings is absent, as when it was sent on with its
        tracks, it is the track that a table had under the same name for the same subject.
        """
        use = self._uses.get(_key(source)) or self._by_relative.get(self._relative(source))
        if use and use.subjects and not _digests(subjects) <= set(use.subjects):
            raise self._unproven(source, use.track)
        found = self._still_there(source, use) if use else self._made_from_path(source)
        if not found and source.origin and len(source.name.parts) > 1:
            found = None if source.path.parent.exists() else self._sent_on(source, subjects)
        if found:
            made = found.metadata["settings"]
            if made != settings_of(source, options) | {"fps": made.get("fps")}:
                raise InputError(
                    f"{source.path}: no such file, and {found.track} was made with other settings"
                )
        return found

    def remember(self, outcomes: list[Outcome], subjects: dict[Any, set[str]]) -> None:
        """Note the tracks of the recordings that are there. `subjects` are by `Source.key`."""
        new, skip = {}, len(self._folder.path.parts)
        for outcome in outcomes:
            source = outcome.source
            if outcome.track and outcome.content and not (outcome.gone or source.is_track):
                key, old = _key(source), self._uses.get(_key(source))
                names = {short_digest(source.name)} if source.origin else set()
                people = _digests(subjects[source.key])
                if old and old.content == outcome.content:
                    names, people = names.union(old.names), people.union(old.subjects)
                track, relative = "/".join(outcome.track.parts[skip:]), self._relative(source)
                if (
                    use := Use(track, outcome.content, relative, sorted(names), sorted(people))
                ) != old:
                    new[key] = use
        with suppress(OSError):  # a folder of finished tracks may be read-only
            if new:
                with self._folder.locked():
                    latest = {
                        k: use for k, use in read_uses(self._folder.record).items() if k not in new
                    }
                    self._folder.save_note(USES, json.dumps(latest | new).encode())

    def _relative(self, source: Source) -> str:
        folder, name = os.path.split(source.path)
        if folder not in self._folders:  # thousands of recordings share a few
            try:
                self._folders[folder] = os.path.relpath(folder or ".", self._folder.path)
            except ValueError:  # on another drive
                self._folders[folder] = folder
        return short_digest(self._folders[folder], name, source.face)

    @cached_property
    def _by_relative(self) -> dict[str, Use]:
        return {use.relative: use for use in self._uses.values()}

    @cached_property
    def _by_name(self) -> dict[str, list[Use]]:
        uses = defaultdict(list)
        for use in self._uses.values():
            for name in use.names:
                uses[name].append(use)
        return uses

    def _still_there(self, source: Source, use: Use) -> Outcome | None:
        metadata = readable_metadata(track := self._folder.path / use.track)
        if metadata and metadata["source"].get("sha256") == use.content:
            return Outcome(source, track, metadata, reused=True, gone=True)
        return None

    def _made_from_path(self, source: Source) -> Outcome | None:
        for track in candidates(self._folder.path, source):
            metadata = readable_metadata(track)
            if metadata and metadata["source"].get("place") == place_of(source):
                return Outcome(source, track, metadata, reused=True, gone=True)
        return None

    def _sent_on(self, source: Source, subjects: set[str]) -> Outcome | None:
        namesakes = self._by_name.get(short_digest(source.name), [])
        theirs = [use for use in namesakes if _digests(subjects) <= set(use.subjects)]
        if len({use.content for use in theirs}) == 1:
            return self._still_there(source, theirs[0])
        track = candidates(self._folder.path, source)[0]
        if not (metadata := readable_metadata(track)):
            return None
        # With nothing on record, the name is evidence only if it has the subject in it.
        unclaimed = not any(use.subjects for use in namesakes)
        words = [rf"(?<![^\W_]){re.escape(subject)}(?![^\W_])" for subject in subjects]
        named = all(subjects) and all(re.search(word, str(source.name), re.I) for word in words)
        if unclaimed and named and metadata["source"].get("name") == source.path.name:
            return Outcome(source, track, metadata, reused=True, gone=True)
        raise self._unproven(source, str(track.relative_to(self._folder.path)))

    def _unproven(self, source: Source, track: str) -> InputError:
        return InputError(
            f"{source.path}: no such file, and nothing shows that {self._folder.path / track} is "
            "of this row's person. If it is, put the track's path in the table."
        )


def read_uses(record: Path) -> dict[str, Use]:
    """By `_key`, the latest last."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        stored = json.loads((record / USES).read_bytes())
        return {key: Use(*use) for key, use in stored.items()}
    return {}


def _key(source: Source) -> str:
    return f"{place_of(source)} {source.face}"


def _digests(subjects: set[str]) -> set[str]:
    return {short_digest(subject) for subject in subjects if subject}
