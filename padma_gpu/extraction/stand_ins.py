"""The tracks that stand in for recordings which are no longer there.

A name is no evidence of whose face a track holds: every study has a `videos/01.mp4`. So the
tracks' folder remembers which track each path had, and for which subject a table named it.
"""

import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from padma_gpu.errors import InputError
from padma_gpu.extraction.fingerprint import place_of
from padma_gpu.extraction.outcome import Outcome
from padma_gpu.extraction.store import candidates, readable_metadata, settings_of
from padma_gpu.files.sources import Source
from padma_gpu.options import Extraction
from padma_gpu.runs.folder import OutputFolder
from padma_gpu.runs.origin import short_digest

_FILE = "uses"


class StandIns:
    """Its file has, for each path and face, the track's name, its recording's digest, and digests
    of the names and subjects that tables have given it."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder, self._uses = folder, self._read(folder)

    def find(self, source: Source, subjects: set[str], options: Extraction) -> Outcome | None:
        """The track that was made from that very path.

        Where a table's whole folder of recordings is absent, as when it was sent on with its
        tracks, it is the track that a table had under the same name for the same subject.
        """
        if use := self._uses.get(_key(source)):
            found = self._still_there(source, use)
        else:
            found = self._made_from_path(source)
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
            if outcome.track and not (outcome.gone or source.is_track):
                key, name = _key(source), "/".join(outcome.track.parts[skip:])
                use: dict[str, Any] = {"track": name, "content": outcome.content, "rows": []}
                if (old := self._uses.get(key, use))["content"] == outcome.content:
                    use["rows"] = old["rows"]
                if source.origin:
                    use["rows"] = sorted({*use["rows"], *_rows(source, subjects[source.key])})
                if use != self._uses.get(key):
                    new[key] = use
        with suppress(OSError):  # a folder of finished tracks may be read-only
            if new:
                with self._folder.locked():
                    uses = self._read(self._folder) | new
                    self._folder.save_note(_FILE, json.dumps(uses).encode())

    @staticmethod
    def _read(folder: OutputFolder) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads((folder.record / _FILE).read_bytes())
        return {}

    @cached_property
    def _by_row(self) -> dict[str, list[dict[str, Any]]]:
        uses: dict[str, list[dict[str, Any]]] = {}
        for use in self._uses.values():
            for row in use["rows"]:
                uses.setdefault(row, []).append(use)
        return uses

    @cached_property
    def _with_subjects(self) -> set[str]:
        return {use["content"] for use in self._uses.values() if use["rows"]}

    def _still_there(self, source: Source, use: dict[str, Any]) -> Outcome | None:
        metadata = readable_metadata(track := self._folder.path / use["track"])
        if metadata and metadata["source"].get("sha256") == use["content"]:
            return Outcome(source, track, metadata, reused=True, gone=True)
        return None

    def _made_from_path(self, source: Source) -> Outcome | None:
        for track in candidates(self._folder.path, source):
            metadata = readable_metadata(track)
            if metadata and metadata["source"].get("place") == place_of(source):
                return Outcome(source, track, metadata, reused=True, gone=True)
        return None

    def _sent_on(self, source: Source, subjects: set[str]) -> Outcome | None:
        rows = _rows(source, subjects)
        uses = [use for use in self._by_row.get(min(rows), []) if rows <= set(use["rows"])]
        if len({use["content"] for use in uses}) == 1:
            return self._still_there(source, uses[0])
        track = candidates(self._folder.path, source)[0]
        if not (metadata := readable_metadata(track)):
            return None
        # With nothing on record, the name is evidence only if it has the subject in it.
        unclaimed = not uses and metadata["source"].get("sha256") not in self._with_subjects
        words = [rf"(?<![^\W_]){re.escape(subject)}(?![^\W_])" for subject in subjects]
        named = all(subjects) and all(re.search(word, str(source.name), re.I) for word in words)
        if unclaimed and named and metadata["source"].get("name") == source.path.name:
            return Outcome(source, track, metadata, reused=True, gone=True)
        raise InputError(
            f"{source.path}: no such file, and nothing shows that {track} is of this row's person. "
            "If it is, put the track's path in the table."
        )


def _key(source: Source) -> str:
    return f"{place_of(source)} {source.face}"


def _rows(source: Source, subjects: set[str]) -> set[str]:
    return {short_digest(source.name, subject) for subject in subjects}
