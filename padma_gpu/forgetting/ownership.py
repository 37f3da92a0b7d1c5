"""Whose each recording and track is.

Today's tables have the last word, since they may correct what an earlier run was told. Where they
are silent, the output folders' records speak. A person's name within a file's name is no evidence.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path, PurePosixPath

from padma_gpu.errors import InputError
from padma_gpu.extraction.fingerprint import Fingerprint, place_of
from padma_gpu.files.faces import EVERYONE
from padma_gpu.files.sheets import Cells
from padma_gpu.files.sources import Source
from padma_gpu.forgetting.claims import LARGEST, Claim, face_of, find_claims
from padma_gpu.forgetting.folders import Folders
from padma_gpu.forgetting.tables import Table
from padma_gpu.forgetting.tracks import NOBODY, History, Name, TrackFile, find_tracks
from padma_gpu.runs.origin import Origin, short_digest


class Whose(Enum):
    THEIRS = auto()
    """The person's, and nobody else's."""
    SHARED = auto()
    UNSURE = auto()
    """There is reason to think it theirs, but not enough."""
    OTHERS = auto()
    UNKNOWN = auto()


class Ownership:
    def __init__(self, subject: str, folders: Folders, tables: list[Table]) -> None:
        self.subject, self.digest = subject, short_digest(subject)
        self.claims, self.tracks = find_claims(folders, tables, subject), find_tracks(folders)
        self._history = History(folders)
        self._tracks_by: dict[object, list[TrackFile]] = defaultdict(list)
        """By their own path, and by their recording's size, place and content."""
        for track in self.tracks:
            for key in (track.path, *map(track.source.get, ("size", "place", "sha256"))):
                self._tracks_by[key].append(track)
        self._places = {place_of(Source(path, PurePosixPath())): path for path in self.claims}
        self.contents = {path: self._content(path, place) for place, path in self._places.items()}
        """The digest of each file that rows name, where it is known."""
        self._claims_on: dict[str | None, list[Claim]] = defaultdict(list)
        for path, claims in self.claims.items():
            self._claims_on[self.contents[path]] += [c for c in claims if c.is_recording]
        self._claims_on[None] = []
        self._names: dict[str, set[tuple[Name, Whose]]] = defaultdict(set)
        self._learn_names(tables)
        self.former = self._former_names(tables)
        self.subjects = {subject, *(name for name, is_sure in self.former.items() if is_sure)}
        """Their name, and any that they surely had in earlier results."""

    def of_file(self, path: Path) -> Whose:
        """Of a file that rows name, with all who are in it."""
        claims, content = self.claims[path], self.contents[path]
        if tracks := self._tracks_by.get(path):
            return self._of_face(claims, content, tracks[0].name.face, is_alone=True)
        whose = self._among(short_digest(claim.subject) for claim in claims)
        if whose is not Whose.THEIRS or not any(claim.is_recording for claim in claims):
            return whose
        if self._shows_several(claims, content):
            return Whose.SHARED
        return self._of_face(claims, content, LARGEST)

    def of_track(self, track: TrackFile) -> Whose:
        if any(claim.subject for claim in self.claims.get(track.path, ())):
            return self.of_file(track.path)
        if not track.source:  # damaged, or made in Python
            return self.of_name(track.name, of_file=True)
        made_from = self._places.get(track.source.get("place", ""))
        if made_from and self.contents[made_from] == track.content:
            whose = self._of_face(self.claims[made_from], track.content, track.name.face)
            if whose is not Whose.UNKNOWN:
                return whose
        whose = self.of_content(track.content, track.name.face)
        if whose is Whose.UNKNOWN and made_from and self.names_them(made_from):
            return Whose.UNSURE  # it is of another recording that once had this path
        return whose

    def of_content(self, content: str | None, face: str) -> Whose:
        return self._of_face(self._claims_on.get(content, []), content, face)

    def of_name(self, name: Name, of_file: bool = False) -> Whose:
        """Of the recordings whose paths end most like this. The name `of_file` must fit whole."""
        overlaps = defaultdict(list)
        for known, whose in self._names.get(name.parts[-1], ()) if name.parts else ():
            length = len(name.parts) if of_file else min(len(known.parts), len(name.parts))
            if known.parts[-length:] == name.parts[-length:] and known.face in (name.face, ""):
                overlaps[known.face == name.face, length].append(whose)
        verdicts = set(overlaps[max(overlaps)]) if overlaps else {Whose.UNKNOWN}
        if len(verdicts) == 1:
            return verdicts.pop()
        return Whose.OTHERS if verdicts <= {Whose.OTHERS, Whose.UNKNOWN} else Whose.UNSURE

    def of_row(self, table: Table, cells: Cells) -> Whose:
        """Of the recording that a row of results names."""
        return self.of_name(_name_in(table, cells))

    def names_them(self, path: Path) -> bool:
        return any(claim.subject == self.subject for claim in self.claims[path])

    def went_into(self, origin: Origin) -> bool:
        """Whether a result was made from them, among others or alone."""
        wanted = (Whose.THEIRS, Whose.SHARED) if NOBODY in origin.subjects else (Whose.THEIRS,)
        return self.digest in origin.subjects or any(
            self.of_recording(content) in wanted for content in origin.contents
        )

    def of_recording(self, content: str) -> Whose:
        """With all who are in it."""
        claims = self._claims_on.get(content, [])
        faces = {LARGEST, *self._history.faces.get(content, ()), *(c.face for c in claims)}
        verdicts = {self.of_content(content, face) for face in faces}
        if verdicts.isdisjoint((Whose.THEIRS, Whose.SHARED)):
            return Whose.OTHERS
        alone = verdicts == {Whose.THEIRS} and not self._shows_several(claims, content)
        return Whose.THEIRS if alone else Whose.SHARED

    def has_passers_by(self, path: Path) -> bool:
        return any((track.people or 0) > 1 for track in self._tracks_of(self.contents[path]))

    def _of_face(
        self, claims: list[Claim], content: str | None, face: str, is_alone: bool = False
    ) -> Whose:
        """`is_alone` says that the `claims` are on a file which holds this face and no other."""
        earlier = self._history.faces.get(content or "", {})
        named = [claim for claim in claims if claim.subject]
        if not is_alone and self._shows_several(claims, content):
            is_in_it = any(claim.subject == self.subject for claim in named)
            is_in_it |= any(self.digest in subjects for subjects in earlier.values())
            named = [claim for claim in named if claim.face == face != EVERYONE]
            before = earlier.get(face, set())
            if sum(each.isdigit() and bool(earlier[each] & before) for each in earlier) > 1:
                before = set()  # with --face all, everyone is given the row's subject
            if not named and not before:
                return Whose.UNSURE if is_in_it else Whose.UNKNOWN
        else:
            before = earlier.get(face, set()) if is_alone else set().union(*earlier.values())
        subjects = {short_digest(claim.subject) for claim in named}
        if all(claim.is_part for claim in named):  # a table elsewhere may have the other parts
            subjects |= before
        if not subjects and content in self._history.among:
            among = self._history.among[content]
            return Whose.UNKNOWN if self._among(among) is Whose.SHARED else self._among(among)
        return self._among(subjects)

    def _among(self, digests: Iterable[str]) -> Whose:
        people = set(digests) - {NOBODY}
        if self.digest in people:
            return Whose.THEIRS if len(people) == 1 else Whose.SHARED
        return Whose.OTHERS if people else Whose.UNKNOWN

    def _shows_several(self, claims: list[Claim], content: str | None) -> bool:
        """Whether someone chose between its faces. One that merely passed by is nobody's data."""
        tracks, earlier = self._tracks_of(content), self._history.faces.get(content or "", {})
        faces = {claim.face for claim in claims} | {track.name.face for track in tracks}
        people = {claim.subject for claim in claims if claim.subject}
        if len(people) > 1 and len({claim.face for claim in claims}) > 1:
            return True
        only_one_was_seen = bool(tracks) and all(track.people == 1 for track in tracks)
        return bool((faces | set(earlier)) - {LARGEST}) and not only_one_was_seen

    def _tracks_of(self, content: str | None) -> list[TrackFile]:
        return self._tracks_by.get(content, []) if content else []

    def _content(self, path: Path, place: str) -> str | None:
        """Other people's recordings are read only if a track's stamp does not settle it."""
        if tracks := self._tracks_by.get(path):
            return tracks[0].content
        if not any(claim.is_recording for claim in self.claims[path]):
            return None
        with suppress(InputError, OSError):
            fingerprint = Fingerprint(Source(path, PurePosixPath()))
            alike = self._tracks_by.get(fingerprint.size, [])
            for track in sorted(alike, key=lambda track: track.source.get("place") != place):
                if fingerprint.matches(track.source):
                    return track.content
            return fingerprint.sha256 if self.names_them(path) else None
        # It is gone. Its path may have been another person's since, or before.
        subjects = {short_digest(claim.subject) for claim in self.claims[path]}
        for track in sorted(self._tracks_by.get(place, []), key=lambda each: len(each.path.parts)):
            earlier = set().union(*self._history.faces.get(track.content or "", {}).values())
            earlier = earlier or self._history.among.get(track.content or "", set())
            if not earlier or earlier & subjects:
                return track.content
        return None

    def _learn_names(self, tables: list[Table]) -> None:
        def learn(name: Name, whose: Whose) -> None:
            if name.parts:
                self._names[name.parts[-1]].add((name, whose))

        for path, claims in self.claims.items():
            whole, content = self.of_file(path), self.contents[path]
            for claim in claims:
                if claim.is_recording and whole is not Whose.UNKNOWN:
                    is_track = path in self._tracks_by
                    of_face = whole if is_track else self._of_face(claims, content, claim.face)
                    for text in (claim.typed, str(claim.path), str(path)):
                        learn(Name.of_text(text, claim.face), of_face)
                        learn(Name.of_text(text, ""), whole)  # for any other face
        for track in self.tracks:
            if track.source:
                learn(track.name, self.of_track(track))
        # Where the study itself is not at hand, its results still say whose each recording was.
        said = defaultdict(set)
        for table in tables:
            for cells in table.rows.values() if table.is_result and "path" in table.names else ():
                said[_name_in(table, cells)].add(short_digest(table.subject(cells)))
        news = {name: self._among(subjects) for name, subjects in said.items()}
        for name in [name for name in news if self.of_name(name) is Whose.UNKNOWN]:
            learn(name, news[name])

    def _former_names(self, tables: list[Table]) -> dict[str, bool]:
        """The names that results give to their recordings, and that no study has any more.

        With each is whether all the recordings of that name are now theirs.
        """
        verdicts = defaultdict(set)
        for content, faces in self._history.faces.items():
            for face, digests in faces.items():
                for digest in digests - {self.digest, NOBODY}:
                    verdicts[digest].add(self.of_content(content, face))
        earlier = {digest for digest, each in verdicts.items() if Whose.THEIRS in each}
        found, in_use = set(), set()
        for table in tables if earlier else ():
            for cells in table.rows.values() if "path" in table.names else ():
                if (digest := short_digest(name := table.subject(cells))) not in earlier:
                    continue
                if table.is_result:
                    found.add(name)
                    verdicts[digest].add(self.of_row(table, cells))
                else:
                    in_use.add(name)
        return {name: verdicts[short_digest(name)] == {Whose.THEIRS} for name in found - in_use}

    def recording_names(self) -> set[str]:
        """The file names that only their recordings have."""
        return {
            name
            for name, known in self._names.items()
            if all(whose is Whose.THEIRS for _, whose in known)
        }


def _name_in(table: Table, cells: Cells) -> Name:
    return Name.of_text(cells["path"], face_of(table.face(cells), table.path.parent))
