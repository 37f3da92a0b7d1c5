"""Holding a recording's measurements until it is known whose they are."""

import bisect
import pickle
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from padma_gpu.face.people import Person
from padma_gpu.face.sightings import Sighting
from padma_gpu.files.atomic import naming_failures
from padma_gpu.runs.folder import OutputFolder

Columns = dict[str, np.ndarray]
_IN_MEMORY = 16 << 20  # bytes


class Spool:
    """What does not fit in memory goes to a nameless file in `folder`. With none, all stays."""

    def __init__(self, folder: OutputFolder | None) -> None:
        self._path = folder.path if folder else Path()
        with naming_failures(self._path):
            most, room = (_IN_MEMORY, str(folder.scratch())) if folder else (0, None)
        self._file = SpooledTemporaryFile(most, dir=room)  # noqa: SIM115
        self._places: dict[Sighting, list[tuple[range, int]]] = defaultdict(list)
        """The frames of each piece and where it lies in the file, by its sighting's origin."""

    def close(self) -> None:
        self._file.close()

    def add(self, sighting: Sighting, columns: Columns) -> None:
        """The next frames of the face that the tracker follows."""
        places = self._places[sighting.origin]
        first = places[-1][0].stop if places else sighting.origin.first
        frames = range(first, first + len(columns["confidence"]))
        with naming_failures(self._path):
            places.append((frames, self._file.seek(0, 2)))
            pickle.dump(columns, self._file, pickle.HIGHEST_PROTOCOL)

    def blocks(
        self, person: Person | None, blank: Columns, frames: int, size: int
    ) -> Iterator[Columns]:
        """All `frames` in blocks of `size`, a whole number of stretches.

        The columns are those of `blank`, which has a row of each for a frame without the person.
        That row also fills what a piece's column leaves of its frames.
        """
        pieces = self._pieces(person)
        piece = next(pieces, None)
        for start in range(0, max(frames, 1), size):
            count = min(size, frames - start)
            block = {name: np.repeat(row[None], count, 0) for name, row in blank.items()}
            while piece and piece[0] < start + count:
                first, columns = piece
                for name, values in block.items():
                    values[first - start :][: len(columns[name])] = columns[name]
                piece = next(pieces, None)
            yield block

    def _pieces(self, person: Person | None) -> Iterator[tuple[int, Columns]]:
        """Each with its first frame. A dissolve may have left a sighting only part of a piece."""
        for sighting in person.sightings if person else ():
            places = self._places[sighting.origin]
            begin = bisect.bisect(places, sighting.first, key=lambda each: each[0].stop)
            end = bisect.bisect_left(places, sighting.stop, key=lambda each: each[0].start)
            for frames, place in places[begin:end]:
                self._file.seek(place)
                columns, first = pickle.load(self._file), max(frames.start, sighting.first)
                own = slice(first - frames.start, sighting.stop - frames.start)
                yield first, {name: values[own] for name, values in columns.items()}
