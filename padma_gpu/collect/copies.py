"""Keeping a copy of each answer, and putting back what the study loses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from padma_gpu.collect.table import read_table, write_rows
from padma_gpu.files.answers import (
    Answer,
    answers_file,
    find_losses,
    pack_answers,
    path_key,
    read_answers,
)
from padma_gpu.files.editing import locked, rewrite
from padma_gpu.files.sheets import Cells


class Copies:
    """Call each of its methods while the study is `locked`."""

    def __init__(self, study: Path, scratch: Callable[[], Path]) -> None:
        self._study, self._scratch = study, scratch

    def add(self, row: Cells) -> None:
        """It takes the place of an answer to the same clip whose row was deleted."""
        listed = {path_key(cells["path"]) for _, cells in read_table(self._study).rows}
        with self._editing() as (answers, count):
            new = Answer(row, count, count, [])

            def gives_way(old: Answer) -> bool:
                is_deleted = old.clip == new.clip and listed.isdisjoint(old.paths)
                return is_deleted or old.paths[0] == new.paths[0]

            answers[:] = [*(old for old in answers if not gives_way(old)), new]

    def change(self, path: str, before: Cells, after: Cells) -> None:
        with self._editing() as (answers, count):
            for n, old in enumerate(answers):
                if path_key(path) in old.paths:
                    answers[n] = Answer(old.cells | after, old.added, count, [before, *old.earlier])

    def put_back(self) -> int:
        """Returns how many rows of the study were mended."""
        if losses := find_losses(read_table(self._study)):
            write_rows(self._study, losses, self._scratch)
        return len(losses)

    @contextmanager
    def _editing(self) -> Iterator[tuple[list[Answer], int]]:
        """Yield the answers to change in place, and the count of this write."""
        file = answers_file(self._study.parent)
        file.parent.mkdir(exist_ok=True)
        with locked(file):  # `forget` takes this lock too
            answers = read_answers(self._study.parent)
            yield answers, 1 + max((answer.changed for answer in answers), default=0)
            rewrite(file, pack_answers(answers), self._scratch)
