"""Taking rows out of an xlsx workbook, and leaving the rest of it as it was.

It edits the workbook's own XML. Saving through openpyxl would drop charts, pictures and the stored
values of formulas, and would not move the formulas' references along with the rows.
"""

import io
import posixpath
import re
import zipfile
from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any
from xml.dom import minidom

from padma_gpu.errors import InputError
from padma_gpu.files.editing import IsHeader, Rows
from padma_gpu.files.sheets import cell_text, shown_value

_NAMES_CELLS = re.compile(
    rb"<(\w+:)?(f|formula1?|mergeCell|hyperlink|tablePart|drawing|legacyDrawing|autoFilter|brk"
    rb"|dataValidation|conditionalFormatting|definedName|pivotCache)[ >]"
)
_CHAIN = re.compile(rb"<(\w+:)?(Override|Relationship) [^>]*calcChain[^>]*/>")


def read_worksheets(
    path: Path, data: bytes, is_header: IsHeader
) -> dict[str, tuple[list[str], Rows]]:
    """By its title, the columns' names and the rows of each sheet that has such a header."""
    import openpyxl

    tables: dict[str, tuple[list[str], Rows]] = {}
    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state them wrongly
            names: list[str] = []
            for number, row in enumerate(sheet.iter_rows(), 1):
                cells = [cell_text(shown_value(cell)) for cell in row]
                folded = [cell.casefold() for cell in cells]
                if not names and is_header(folded):
                    tables[sheet.title] = (names := folded), {}
                elif names and any(cells) and folded != names:
                    tables[sheet.title][1][number] = dict(zip_longest(names, cells, fillvalue=""))
    except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError, OSError) as error:
        raise InputError(f"{path}: not a table that can be read ({error})") from error
    return tables


def without_rows(data: bytes, numbers: dict[str, Collection[int]]) -> bytes:
    """The workbook less some rows of the sheets of these titles, and less the text only they held.

    The rows below move up, unless a formula, a chart or the like counts on where they are.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        parts = {member.filename: archive.read(member) for member in members}
    close_up = not any(map(_NAMES_CELLS.search, parts.values()))
    freed: set[int] = set()
    used: set[int] = set()
    for title, name in _sheet_parts(parts):
        sheet = minidom.parseString(parts[name])
        freed |= _strings_used(sheet)
        if numbers.get(title):
            _remove_rows(sheet, sorted(numbers[title]), close_up)
            parts[name] = sheet.toxml("UTF-8")
        used |= _strings_used(sheet)
    for name in list(parts):
        if name.lower().endswith("sharedstrings.xml"):
            parts[name] = _blanked(parts[name], freed - used)
        elif name.endswith("calcChain.xml"):  # it lists the formulas, and is made again if absent
            del parts[name]
        elif name.endswith((".rels", "[Content_Types].xml")):
            parts[name] = _CHAIN.sub(b"", parts[name])
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for member in members:
            if member.filename in parts:
                archive.writestr(member, parts[member.filename])
    return out.getvalue()


def _all(node: Any, name: str) -> list[Any]:
    return list(node.getElementsByTagNameNS("*", name))


def _sheet_parts(parts: dict[str, bytes]) -> Iterator[tuple[str, str]]:
    """Each sheet's title, and the name of its XML in the archive."""

    def links(folder: str, name: str) -> Iterator[tuple[Any, str]]:
        listing = minidom.parseString(parts[posixpath.join(folder, "_rels", f"{name}.rels")])
        for link in _all(listing, "Relationship"):
            target = posixpath.join("/", folder, link.getAttribute("Target"))
            yield link, posixpath.normpath(target).lstrip("/")

    book = next(
        name for link, name in links("", "") if link.getAttribute("Type").endswith("officeDocument")
    )
    targets = {link.getAttribute("Id"): name for link, name in links(*posixpath.split(book))}
    for sheet in _all(minidom.parseString(parts[book]), "sheet"):
        for attribute in sheet.attributes.values():
            if attribute.localName == "id":
                yield sheet.getAttribute("name"), targets[attribute.value]


def _strings_used(sheet: Any) -> set[int]:
    texts = (cell for cell in _all(sheet, "c") if cell.getAttribute("t") == "s")
    return {int(v.firstChild.data) for cell in texts for v in _all(cell, "v") if v.firstChild}


def _remove_rows(sheet: Any, numbers: list[int], close_up: bool) -> None:
    _spell_out_formulas(sheet)
    number, going = 0, set(numbers)
    for row in _all(_all(sheet, "sheetData")[0], "row"):
        number = int(row.getAttribute("r") or number + 1)
        if number in going:
            row.parentNode.removeChild(row)
            continue
        now = str(number - bisect_left(numbers, number) if close_up else number)
        row.setAttribute("r", now)
        for cell in _all(row, "c"):
            if cell.hasAttribute("r"):
                cell.setAttribute("r", cell.getAttribute("r").rstrip("0123456789") + now)
    for size in _all(sheet, "dimension") if close_up else ():
        corner, last = re.split(r"(\d*)$", size.getAttribute("ref"))[:2]
        if ":" in corner and last:
            size.setAttribute("ref", f"{corner}{max(1, int(last) - len(numbers))}")


def _spell_out_formulas(sheet: Any) -> None:
    """A formula that was filled down is stored in its first cell alone, whose row may go."""
    from openpyxl.formula.translate import Translator

    firsts: dict[str, Any] = {}
    for formula in _all(sheet, "f"):
        if formula.getAttribute("t") != "shared":
            continue
        family, place = formula.getAttribute("si"), formula.parentNode.getAttribute("r")
        if formula.firstChild:
            firsts[family] = Translator(f"={formula.firstChild.data}", place)
        else:
            formula.appendChild(sheet.createTextNode(firsts[family].translate_formula(place)[1:]))
        for name in {"t", "si", "ref"} & set(formula.attributes.keys()):
            formula.removeAttribute(name)


def _blanked(strings: bytes, places: set[int]) -> bytes:
    """Cells name their text by its place in this list, so the places stay."""
    document = minidom.parseString(strings)
    for place, item in enumerate(_all(document, "si")):
        if place in places:
            for child in list(item.childNodes):
                item.removeChild(child)
            item.appendChild(document.createElement(item.tagName.removesuffix("si") + "t"))
    return document.toxml("UTF-8")
