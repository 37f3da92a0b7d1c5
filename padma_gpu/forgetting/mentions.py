"""Finding a person's name, or their recordings' names, in text and in JSON."""

import html
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

_TEXTS = {".csv", ".tsv", ".txt", ".md", ".json", ".html", ".eaf", ".xml", ".log", ".svg", ".pfsx"}
_LONGEST = 64 << 20  # bytes of a file that are searched
_OF_PEOPLE = re.compile(r"(?!subject_weighted).*(subject|people|person).*")


class Mentions:
    """A name counts as a whole word, and not as a part of a longer one of `everyone`'s."""

    def __init__(self, subject: str, recordings: Iterable[str], everyone: Iterable[str]) -> None:
        self.subject, self._recordings = subject, sorted(recordings)
        self._longer = sorted((name for name in everyone if subject in name != subject), key=len)
        self._is_number = re.fullmatch(r"[\d.,]+", subject) is not None

    def in_text(self, text: str) -> bool:
        if any(_has_word(text, name) for name in self._recordings):
            return True
        for name in reversed(self._longer):
            text = re.sub(_word(name), " ", text) if name in text else text
        if self._is_number:  # which any figure might be
            return bool(re.search(rf"subjects? ([^\s,]+(,| and) )*{_word(self.subject)}", text))
        return _has_word(text, self.subject)

    def in_file(self, path: Path) -> bool:
        """Only text and workbooks are searched."""
        with suppress(OSError, zipfile.BadZipFile):
            if path.suffix.lower() == ".xlsx":
                with zipfile.ZipFile(path) as book:
                    parts = (book.open(name).read(_LONGEST) for name in book.namelist())
                    return any(self._in_bytes(part, is_markup=True) for part in parts)
            if path.suffix.lower() in _TEXTS:
                with path.open("rb") as file:
                    is_markup = path.suffix.lower() in (".html", ".eaf", ".xml", ".svg", ".pfsx")
                    return self._in_bytes(file.read(_LONGEST), is_markup)
        return False

    def out_of_json(self, value: Any, key: str = "") -> Any:
        """A result's JSON less the person's own figures, and the warnings that speak of them."""
        of_people = _OF_PEOPLE.fullmatch(key)
        if isinstance(value, dict):
            return {
                name: self.out_of_json(item, name)
                for name, item in value.items()
                if not (of_people and name == self.subject)
            }
        if isinstance(value, list):
            return [self.out_of_json(item) for item in value if not self._is_theirs(item, key)]
        return value

    def _is_theirs(self, item: Any, key: str) -> bool:
        if isinstance(item, dict):
            return item.get("subject") == self.subject
        if isinstance(item, str) and key == "warnings":
            return self.in_text(item)
        return item == self.subject and _OF_PEOPLE.fullmatch(key) is not None

    def _in_bytes(self, data: bytes, is_markup: bool) -> bool:
        text = data.replace(b"\0", b"").decode(errors="replace")
        if is_markup:  # drawings and embedded pictures spell short words by chance
            text = html.unescape(re.sub(r' d="[^"]*"|base64,[^"\']*', "", text))
        return self.in_text(text)


def _word(name: str) -> str:
    return rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"


def _has_word(text: str, name: str) -> bool:
    return name in text and re.search(_word(name), text) is not None
