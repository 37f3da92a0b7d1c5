"""Finding a person's name, or their recordings' names, in text and in JSON."""

import html
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from padma_gpu.files.sheets import cell_text, worksheets

_NOTES = {".csv", ".tsv", ".txt", ".md"}
_MARKUP = {".html", ".eaf", ".xml", ".svg", ".pfsx"}
_TEXTS = {*_NOTES, *_MARKUP, ".json", ".log"}
_LONGEST = 64 << 20  # bytes of a file that are searched
_OF_FRAMES = re.compile(r"\W*(frame|time|start|seconds)", re.IGNORECASE)  # a table's first heading
_BEFORE_NUMBER = r"(?:^\W{0,3}|\b(?:p|pp|s|id|sub|subject|participant|person)[ _#.:-]{0,2})"
_OF_PEOPLE = re.compile(r"(?!subject_weighted).*(subject|people|person).*")


class Mentions:
    """A name counts as a whole word, and not as a part of a longer one of `everyone`'s."""

    def __init__(
        self, subject: str, names: set[str], recordings: Iterable[str], everyone: Iterable[str]
    ) -> None:
        """`names` are all that results call them."""
        self.subject, self._names, self._recordings = subject, names, sorted(recordings)
        self._longer = sorted((name for name in everyone if subject in name != subject), key=len)
        self.is_number = re.fullmatch(r"[\d.,]+", subject) is not None

    def in_text(self, text: str) -> bool:
        if any(_has_word(text, name) for name in self._recordings):
            return True
        for name in reversed(self._longer):
            text = re.sub(_word(name), " ", text) if name in text else text
        if self.is_number:  # which any figure might be
            return bool(re.search(rf"subjects? ([^\s,]+(,| and) )*{_word(self.subject)}", text))
        return _has_word(text, self.subject)

    def in_own_file(self, path: Path, name: str) -> bool:
        """Whether a file that the researcher made has a subject that is a number, as a code.

        It counts in the file's `name`, at the start of a line, and after a word such as "ID".
        """
        number = rf"{re.escape(self.subject)}(?!\d)"
        if re.search(rf"(?<!\d){number}", name.removesuffix(path.suffix)):
            return True
        with suppress(OSError, zipfile.BadZipFile, KeyError, SyntaxError):
            if _OF_FRAMES.match(text := _lines_of(path)):
                return False
            digits = re.escape(self.subject.lstrip("0"))
            pattern = rf"{_BEFORE_NUMBER}(?=\d)0*{digits}(?![^\W_]|[.:]\d)"
            return re.search(pattern, text, re.IGNORECASE | re.MULTILINE) is not None
        return False

    def in_file(self, path: Path) -> bool:
        """Only text and workbooks are searched."""
        with suppress(OSError, zipfile.BadZipFile):
            if path.suffix.lower() == ".xlsx":
                with zipfile.ZipFile(path) as book:
                    parts = (book.open(name).read(_LONGEST) for name in book.namelist())
                    return any(self._in_bytes(part, is_markup=True) for part in parts)
            if path.suffix.lower() in _TEXTS:
                with path.open("rb") as file:
                    return self._in_bytes(file.read(_LONGEST), path.suffix.lower() in _MARKUP)
        return False

    def out_of_json(self, value: Any, key: str = "") -> Any:
        """A result's JSON less the person's own figures, and the warnings that speak of them."""
        of_people = _OF_PEOPLE.fullmatch(key)
        if isinstance(value, dict):
            return {
                name: self.out_of_json(item, name)
                for name, item in value.items()
                if not (of_people and name in self._names)
            }
        if isinstance(value, list):
            return [self.out_of_json(item) for item in value if not self._is_theirs(item, key)]
        return value

    def _is_theirs(self, item: Any, key: str) -> bool:
        if isinstance(item, dict):
            return self._is_name(item.get("subject"))
        if isinstance(item, str) and key == "warnings":
            return self.in_text(item)
        return self._is_name(item) and _OF_PEOPLE.fullmatch(key) is not None

    def _is_name(self, value: Any) -> bool:
        return isinstance(value, str) and value in self._names

    def _in_bytes(self, data: bytes, is_markup: bool) -> bool:
        text = _decoded(data)
        if is_markup:  # drawings and embedded pictures spell short words by chance
            text = html.unescape(re.sub(r' d="[^"]*"|base64,[^"\']*', "", text))
        return self.in_text(text)


def _lines_of(path: Path) -> str:
    """The text of a note or a table. It is empty for other files."""
    if path.suffix.lower() == ".xlsx":
        rows = (row for sheet in worksheets(path.read_bytes()) for row in sheet)
        return "\n".join(",".join(map(cell_text, row)) for row in rows)
    if path.suffix.lower() in _NOTES:
        with path.open("rb") as file:
            return _decoded(file.read(_LONGEST))
    return ""


def _decoded(data: bytes) -> str:
    return data.replace(b"\0", b"").decode(errors="replace")  # which makes ASCII of UTF-16


def _word(name: str) -> str:
    return rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"


def _has_word(text: str, name: str) -> bool:
    return name in text and re.search(_word(name), text) is not None
