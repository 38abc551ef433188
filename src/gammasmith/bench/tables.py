"""Tables of sources, as people and spreadsheets save them: CSV, TSV, ECSV and XLSX."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from gammasmith.bench.cells import Row, as_text, is_broken, key, plain_numbers
from gammasmith.bench.extras import require
from gammasmith.bench.files import read_bytes, read_text
from gammasmith.domains.gammapy.units import parse_unit
from gammasmith.errors import GammasmithError
from gammasmith.texts import listing, one_line

Line = tuple[int, list[str]]
_TOTAL = re.compile(r"(?:grand )?(?:total|sum|summe|gesamt)s?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    """Each row by column name, after its number in the file."""
    units: dict[str, str]


def _workbook(path: Path, content: bytes, wanted: Collection[str]) -> list[Line]:
    require("Reading XLSX", "bench", "openpyxl")
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            values, formulas = (openpyxl.load_workbook(io.BytesIO(content), data_only=only) for only in (True, False))
    except Exception as error:  # a damaged archive raises many kinds
        raise GammasmithError(
            f"{path} is no XLSX workbook ({one_line(str(error), 80)}). Save it as XLSX or CSV."
        ) from None
    sheets = {}
    for sheet in (sheet for sheet in values.worksheets if sheet.sheet_state == "visible"):
        lines = []
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [as_text(cell.value) for cell in row]
            for column, cell in enumerate(formulas[sheet.title][number]):
                if cell.data_type == "f" and not cells[column]:
                    cells[column] = "#VALUE!"  # a formula that no spreadsheet has computed
            lines.append((number, cells))
        for merged in sheet.merged_cells.ranges:  # a value that stands for several rows
            for number in range(merged.min_row + 1, min(merged.max_row, len(lines)) + 1):
                lines[number - 1][1][merged.min_col - 1] = lines[merged.min_row - 1][1][merged.min_col - 1]
        sheets[sheet.title] = lines
    return max(sheets.values(), key=lambda lines: _fit(lines, wanted), default=[])


def _ecsv(path: Path, text: str) -> Table:
    from astropy.table import Table as AstropyTable

    try:
        with warnings.catch_warnings(action="ignore"):
            table = AstropyTable.read(text.strip().split("\n"), format="ascii.ecsv")
    except Exception as error:  # the header is YAML, and fails in many ways
        raise GammasmithError(f"{path} is no valid ECSV ({one_line(str(error), 160)}). Write it again.") from None
    cells, units = {}, {}
    for name, column in table.columns.items():
        parts = {"ra": column.icrs.ra, "dec": column.icrs.dec} if hasattr(column, "icrs") else {name: column}
        for part, values in parts.items():
            plain_values = getattr(values, "value", values) if hasattr(values, "to_value") else values
            if str(getattr(values, "dtype", "")) == "float32":  # or 83.63 would read 83.62999725
                cells[part] = ["" if str(value) == "--" else str(value) for value in plain_values]
            else:
                items = plain_values.tolist() if hasattr(plain_values, "tolist") else list(plain_values)
                cells[part] = [as_text(value) for value in items]
            units[part] = str(getattr(values, "unit", None) or "")
    rows = [(n, dict(zip(cells, row, strict=True))) for n, row in enumerate(zip(*cells.values(), strict=True), 1)]
    return Table(list(cells), rows, units)


def _fit(lines: Sequence[Line], wanted: Collection[str]) -> tuple[int, int]:
    """How well a reading went: the wanted columns that it finds, then the rows with the commonest width."""
    found = max((len(set(wanted) & set(map(key, cells))) for _, cells in lines[:50]), default=0)
    widths = Counter(len(cells) for _, cells in lines if len(cells) > 1 and any(cells))
    return found, max(widths.values(), default=0)


def _delimited(path: Path, text: str, wanted: Collection[str]) -> list[Line]:
    stated = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)
    text = "\n" + text[stated.end() :] if stated else text

    def split(delimiter: str, strict: bool) -> list[Line]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
        try:
            return [(reader.line_num, [as_text(cell) for cell in cells]) for cells in reader]
        except csv.Error as error:
            if strict and "expected after" in str(error):  # a space after a closing quote
                return split(delimiter, False)
            raise GammasmithError(f"{path}, line {reader.line_num}: {error}. Close the open quote.") from None

    # The comma comes last of the usual three, because it is also a decimal mark.
    best = max(stated[1] if stated else "\t;,|", key=lambda d: (_fit(split(d, False), wanted), d in text))
    lines = split(best, True)
    return lines if _fit(lines, wanted)[1] else split("\t", True)


def _header(lines: Sequence[Line], wanted: Collection[str]) -> int:
    """Titles and notes may stand above it."""
    filled = [sum(map(bool, cells)) for _, cells in lines[:50]]
    matches = [len(set(wanted) & set(map(key, cells))) for _, cells in lines[:50]]
    if any(matches):
        return max(range(len(filled)), key=lambda n: (matches[n], filled[n] > 1))
    return next(n for n, width in enumerate(filled) if width > max(filled) / 2)


def _are_units(first: dict[str, str], second: dict[str, str]) -> bool:
    """Whether the row under the header holds units: no value, and a unit above a number."""
    words = {name: cell.strip("()[]") for name, cell in first.items() if cell.strip("-")}
    above_numbers = [word for name, word in words.items() if re.match(r"[+-]?\.?\d", second[name])]
    return len(above_numbers) == len(words) and any(map(parse_unit, words.values()))


def _from_lines(path: Path, lines: list[Line], wanted: Collection[str]) -> Table:
    lines = [(number, cells) for number, cells in lines if any(cells)]
    if not lines:
        raise GammasmithError(f"{path} is empty. Write a header, and one row for each source.")
    start = _header(lines, wanted)
    header = [name.lstrip("# ") or name for name in lines[start][1]]
    columns = [name for name in header if name]
    if twice := [name for name in columns if list(map(key, columns)).count(key(name)) > 1]:
        raise GammasmithError(f"{path} has the same column twice: {listing(twice)}. Rename or remove one.")
    rows, units = [], {name: found[1] for name in columns if (found := re.search(r"\S\s*[(\[](.*)[)\]]$", name))}
    for number, cells in lines[start + 1 :]:
        comment = cells[0].startswith("#") and not is_broken(cells[0]) and not any(cells[1:])
        if comment or cells == lines[start][1]:  # tables that were joined repeat their header
            continue
        if any(cells[len(header) :]):
            raise GammasmithError(
                f"{path}, row {number} has more cells than the header. Quote text that holds a comma."
            )
        padded = [*cells, *[""] * len(header)]
        rows.append((number, {name: cell for name, cell in zip(header, padded, strict=False) if name}))
    if len(rows) > 1 and _are_units(rows[0][1], rows[1][1]):
        units |= {name: cell.strip("()[]") for name, cell in rows.pop(0)[1].items() if cell}
    if len(rows) > 1 and _TOTAL.fullmatch(next(filter(None, rows[-1][1].values()), "")):
        rows.pop()
    plain_numbers(path, [name for name in columns if key(name) in wanted], rows)
    return Table(columns, rows, units)


def read_table(path: Path, wanted: Collection[str] = ()) -> Table:
    """`wanted` are keys of columns that the caller looks for; they help to find the header and the sheet."""
    content = read_bytes(path)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise GammasmithError(f"{path} is an old or a locked Excel file. Save it as XLSX or CSV, with no password.")
    if content.startswith(b"PK\x03\x04"):
        return _from_lines(path, _workbook(path, content, wanted), wanted)
    text = read_text(path)
    if text.lstrip().startswith("# %ECSV"):
        return _ecsv(path, text)
    return _from_lines(path, _delimited(path, text, wanted), wanted)
