"""The requests of a batch: a list of them, or one request filled in from each row of a table."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from gammasmith.api import MAX_REQUEST
from gammasmith.bench.cells import is_broken, key
from gammasmith.bench.files import json_lines, read_text
from gammasmith.bench.tables import Table, read_table
from gammasmith.errors import GammasmithError
from gammasmith.texts import listing

_PLACEHOLDER = re.compile(r"\{([^\W\d][^{}\"':,]*)\}")
_NAMES = ("name", "source", "sourcename", "target", "object")


@dataclass(frozen=True)
class Item:
    row: int
    cells: dict[str, str]
    """The user's own columns, which the result table repeats."""
    request: str


def _listed(path: Path) -> list[Item]:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        items = []
        for number, fields in json_lines(path):
            if not isinstance(request := fields.get("request"), str) or not request.strip():
                raise GammasmithError(f"{path}, line {number}, field 'request': it holds no text. Add the request.")
            items.append(Item(number, {"id": str(fields.get("id", ""))}, request.strip()))
        return items
    if path.suffix.lower() not in (".csv", ".tsv", ".ecsv", ".xlsx", ".xls"):
        lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
        return [Item(number, {}, line) for number, line in lines if line and not line.startswith("#")]
    table = read_table(path, ["request"])
    if "request" not in map(key, table.columns):
        raise GammasmithError(
            f"{path} has no column 'request'. Add one, or give a request for each row: \"Spectrum of {{name}}\"."
        )
    return [
        Item(item.row, {name: cell for name, cell in item.cells.items() if key(name) != "request"}, item.request)
        for item in _filled(path, table, "{request}")
    ]


def _with_source(path: Path, table: Table, request: str) -> str:
    """A request that names no column is about each row's source."""
    columns = {key(name): name for name in table.columns}
    name = next((f"{{{name}}}" for name in _NAMES if name in columns), "")
    in_degrees = all(table.units.get(columns.get(axis, ""), "").lower() in ("", "deg", "°") for axis in ("ra", "dec"))
    position = "at RA {ra}, Dec {dec}" if {"ra", "dec"} <= columns.keys() and in_degrees else ""
    used = {*_NAMES, *(("ra", "dec") if position else ())}
    if not (name or position) or (columns.keys() & {"ra", "dec"}) - used:
        raise GammasmithError(
            f"The request names no column of {path}. Put a column in braces where its value belongs; "
            f"the columns are {listing(f'{{{column}}}' for column in table.columns)}."
        )
    return f"{request.rstrip().rstrip('.')}. Source: {f'{name} {position}'.strip()}."


def _filled(path: Path, table: Table, template: str) -> list[Item]:
    columns = {key(name): name for name in table.columns}
    for name in _PLACEHOLDER.findall(template):
        if key(name) not in columns:
            raise GammasmithError(f"{path} has no column '{name}'. Use one of: {listing(table.columns)}.")

    def fill(number: int, row: dict[str, str]) -> str:
        def cell(match: re.Match[str]) -> str:
            name = columns[key(match[1])]
            if not row[name] or is_broken(row[name]):
                problem = f"the cell holds no value ({row[name]})" if row[name] else "the cell is empty"
                raise GammasmithError(f"{path}, row {number}, column '{name}': {problem}. Fill it, or remove the row.")
            return row[name]

        return _PLACEHOLDER.sub(cell, template)

    return [Item(number, row, fill(number, row)) for number, row in table.rows]


def read_batch(path: Path, request: str | None = None) -> list[Item]:
    if request is None or not request.strip():
        items = _listed(path)
    elif wanted := [key(name) for name in _PLACEHOLDER.findall(request)]:
        items = _filled(path, read_table(path, wanted), request)
    else:
        table = read_table(path, [*_NAMES, "ra", "dec"])
        items = _filled(path, table, _with_source(path, table, request))
    if not items:
        raise GammasmithError(f"{path} holds no rows to run. Add one for each request or source.")
    for item in items:
        if len(item.request) > MAX_REQUEST:
            raise GammasmithError(f"{path}, row {item.row}: the request is over {MAX_REQUEST} characters. Shorten it.")
    return items
