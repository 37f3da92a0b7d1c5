"""The second copy of each answer that `collect` saves, and which of them its study has lost.

A spreadsheet that saves an older copy of the study undoes all that was added since it was opened.
So what is missing from the end is lost, and a row that is missing before one that stayed was
deleted on purpose.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from padma_gpu.files.sheets import Cells, Sheet
from padma_gpu.files.sources import RECORD

STUDY = "study.csv"


class Answer(NamedTuple):
    cells: Cells
    """Its row of the study, as it was last written."""
    added: int
    changed: int
    """When the row was added and when it was last changed, as a count of all writes."""
    earlier: list[Cells]
    """For each change, what the cells held before."""

    @property
    def clip(self) -> tuple[str, str]:
        return self.cells["subject"], self.cells.get("stimulus", "")

    @property
    def paths(self) -> list[str]:
        """Of each viewing's recording, the latest first, as `path_key` gives them."""
        versions = [self.cells, *self.earlier]
        return [path_key(cells["path"]) for cells in versions if "path" in cells]


class Loss(NamedTuple):
    number: int | None
    """Of the row that must get the `cells`, or None if the whole row is missing."""
    cells: Cells


def answers_file(folder: Path) -> Path:
    return folder / RECORD / "answers"


def read_answers(folder: Path) -> list[Answer]:
    with suppress(OSError, ValueError, TypeError):
        return [Answer(*answer) for answer in json.loads(answers_file(folder).read_bytes())]
    return []


def pack_answers(answers: list[Answer]) -> bytes:
    return json.dumps(answers).encode()


def path_key(cell: str) -> str:
    """Equal for the ways in which one path may be typed."""
    return cell.replace("\\", "/").casefold()


def find_losses(study: Sheet) -> list[Loss]:
    """What must be put back. An answer whose recording is gone has been given up."""
    folder = study.path.parent
    answers = read_answers(folder) if study.path.name == STUDY and study.titles else []
    if not answers:
        return []
    rows = {path_key(cells["path"]): (number, cells) for number, cells in study.rows}
    found = [next((rows[p] for p in answer.paths if p in rows), None) for answer in answers]
    # The owner may have given a row another path, after converting its recording.
    ours = {row[0] for row in found if row}
    moved = {
        (cells.get("subject"), cells.get("stimulus", "")): cells.get("recorded")
        for number, cells in study.rows
        if number not in ours
    }
    last_seen = 0
    for answer, row in zip(answers, found, strict=True):
        if row or moved.get(answer.clip) == answer.cells["recorded"]:
            last_seen = max(last_seen, answer.added)

    losses = []
    for answer, row in zip(answers, found, strict=True):
        if row:
            number, cells = row
            undone = _undone(answer, cells) if answer.changed > last_seen else {}
            loss = Loss(number, undone | _lost_zeros(answer, cells))
        else:
            is_lost = answer.added > last_seen and answer.clip not in moved
            loss = Loss(None, answer.cells if is_lost else {})
        if loss.cells and (folder / answer.cells["path"]).is_file():
            losses.append(loss)
    return losses


def _undone(answer: Answer, row: Cells) -> Cells:
    """The cells that are as they were before the person changed their answer."""
    return {
        title: answer.cells[title]
        for before in answer.earlier
        if all(row.get(title.casefold(), "") == text for title, text in before.items())
        for title in before
        if answer.cells[title] != before[title]
    }


def _lost_zeros(answer: Answer, row: Cells) -> Cells:
    """A spreadsheet saves the subject 01 as 1."""
    ours, theirs = answer.cells["subject"], row.get("subject", "")
    return {"subject": ours} if ours != theirs and are_one_number(ours, theirs) else {}


def are_one_number(first: str, second: str) -> bool:
    return first.isdecimal() and second.isdecimal() and first.lstrip("0") == second.lstrip("0")
