"""The cells of a table as plain text, with numbers written the way a request needs them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, time
from pathlib import Path
from typing import Any

from gammasmith.errors import GammasmithError
from gammasmith.texts import plain

Row = tuple[int, dict[str, str]]

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\u00ad]")
_BROKEN = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|#+)")
_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[ '’]\d{3})+(?:[.,]\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_TWO_RUNS = re.compile(r"[1-9]\d{3,},[1-9]\d{3,}")
_ANGLES = ("ra", "dec", "glon", "glat", "l", "b")


def key(name: str) -> str:
    """A column's name, whatever its case, spacing and unit in brackets."""
    return re.sub(r"[\W_]+", "", re.sub(r"(?<=\S)\s*[(\[].*[)\]]$", "", name)).casefold() or name


def as_text(value: Any) -> str:
    if isinstance(value, float):
        value = int(value) if value.is_integer() and abs(value) < 1e15 else f"{value:.15g}"
    elif isinstance(value, datetime):
        value = value.date() if value.time() == time() else value.isoformat()
    text = "" if value is None else " ".join(_INVISIBLE.sub("", plain(str(value))).split())
    text = re.sub(r'^="(.*)"$|^\'(?=[-+=@\d][^\']*$)', lambda match: match[1] or "", text)  # kept as text
    return re.sub(r"^[−–](?=[\d.])", "-", text)


def is_broken(cell: str) -> bool:
    """Whether a spreadsheet left an error in place of a value."""
    return bool(_BROKEN.fullmatch(cell))


def _number(cell: str) -> str | None:
    """The cell with a leading sign and no grouping, or None if it is no number."""
    if all(letter.isascii() or unicodedata.east_asian_width(letter) == "F" for letter in cell):
        cell = unicodedata.normalize("NFKC", cell)
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", cell):
        cell = f"-{negative[1] or negative[2]}"
    if _GROUPED.fullmatch(cell):
        cell = re.sub("[ '’]", "", cell)
    return cell if _NUMBER.fullmatch(cell) and not _TWO_RUNS.fullmatch(cell) else None


def plain_numbers(path: Path, columns: Sequence[str], rows: Sequence[Row]) -> None:
    """Rewrite those `columns` that hold only numbers, with decimal points. A doubtful separator is an error."""
    found = {name: [(n, row, _number(row[name]) or "") for n, row in rows if row[name]] for name in columns}
    numeric = {name: cells for name, cells in found.items() if all(text for _, _, text in cells)}
    # Where commas mark decimals, a point may mark thousands.
    marks = ",." if any("," in text for cells in numeric.values() for _, _, text in cells) else ","
    for name, cells in numeric.items():
        for mark in "" if key(name) in _ANGLES else marks:
            marked = [(n, text) for n, _, text in cells if mark in text]
            if marked and all(_THOUSANDS.fullmatch(text) for _, text in marked):
                raise GammasmithError(
                    f"{path}, row {marked[0][0]}, column '{name}': the '{mark}' in {marked[0][1]} could mark decimals "
                    "or thousands. Save the table with decimal points and no thousands separators."
                )
        for _, row, text in cells:
            row[name] = text.replace(",", ".")
