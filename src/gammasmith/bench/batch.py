"""`ask --batch`: many requests, one result table."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gammasmith.bench.cluster import Cluster, Notify
from gammasmith.bench.files import write_csv
from gammasmith.bench.requests import Item
from gammasmith.bench.store import BENCH_FORMAT, changed_setting, read_manifest, reserved
from gammasmith.bench.work import Order, is_finished, stored_result, travelling
from gammasmith.domains import load_domain
from gammasmith.domains.gammapy.units import factor
from gammasmith.errors import GammasmithError
from gammasmith.llm.providers import resolve_endpoint
from gammasmith.records import Result
from gammasmith.runs import write_whole
from gammasmith.scripts import read_inputs
from gammasmith.settings import Settings

MANIFEST, TABLE = "batch.json", "results.csv"


@dataclass(frozen=True)
class Row:
    item: Item
    folder: Path
    result: Result


def _folders(items: Sequence[Item], out: Path) -> list[Path]:
    """Named by request and not by row, so that rows can be added or sorted between two sittings."""
    seen: Counter[str] = Counter()
    folders = []
    for item in items:
        name = hashlib.sha256(item.request.encode(errors="replace")).hexdigest()[:12]
        seen[name] += 1
        folders.append(out / "runs" / (name if seen[name] == 1 else f"{name}-{seen[name]}"))
    return folders


def run_batch(
    items: Sequence[Item],
    out: Path,
    settings: Settings,
    options: Mapping[str, Any],
    inputs: Sequence[Path],
    cluster: Cluster,
    notify: Notify,
) -> list[Row]:
    """`options` are the arguments of `ask` that are not settings. Finished rows in `out` are kept."""
    resolve_endpoint(settings)
    settings = load_domain(settings.domain).prepare(settings).model_copy(update={"python": settings.python})
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in read_inputs(inputs).items()}
    about = settings.stored() | {"options": {k: v for k, v in options.items() if v}, "inputs": digests}
    with reserved(out, MANIFEST):
        before = read_manifest(out / MANIFEST).get("settings", {}) if (out / MANIFEST).exists() else {}
        if (change := changed_setting(before, about)) and any(map(is_finished, out.glob("runs/*"))):
            raise GammasmithError(f"{out} holds runs with {change}. Name a new folder with --out.")
        write_whole(out / MANIFEST, json.dumps({"format": BENCH_FORMAT, "settings": about}, indent=1))
        planned = dict(zip(_folders(items, out), items, strict=True))
        to_do = [folder for folder in planned if not is_finished(folder)]
        notify(f"{len(to_do)} of {len(items)} requests to do in {out}")
        flags, files = travelling(settings), [path.expanduser().absolute() for path in inputs]
        orders = (Order(planned[f].request, f, flags, options, inputs=files, rate=cluster.rate) for f in to_do)
        for number, (order, status) in enumerate(cluster.run(orders, len(to_do), out, notify), 1):
            notify(f"{number}/{len(to_do)} row {planned[order.folder].row}: {status}")
        lost = Result(status="error", message="The run left no result. Run the same command again.")
        rows = [Row(item, folder, stored_result(folder) or lost) for folder, item in planned.items()]
        write_csv(out / TABLE, *result_table(rows))
    return rows


def _numbers(rows: Sequence[Row]) -> list[dict[str, float | None]]:
    """Each row's values by column. A column has one unit: the first, to which others are converted."""
    units: dict[str, list[str]] = {}
    table = []
    for row in rows:
        cells: dict[str, float | None] = {}
        for key, value in row.result.results.items():
            known = units.setdefault(key, [])
            unit = next((unit for unit in known if factor(value.unit, unit)), value.unit)
            known += [] if unit in known else [unit]
            scale, suffix = factor(value.unit, unit) or 1, f" [{unit}]" if unit else ""
            cells[key + suffix] = value.value if scale == 1 or value.value is None else value.value * scale
            if value.error is not None:
                cells[f"{key} error{suffix}"] = value.error * scale
        table.append(cells)
    return table


def result_table(rows: Sequence[Row]) -> tuple[list[str], list[list[object]]]:
    """The user's columns, the status, the results, then what was asked and said."""
    numbers = _numbers(rows)
    given = list(dict.fromkeys(name for row in rows for name in row.item.cells))
    found = list(dict.fromkeys(name for cells in numbers for name in cells))
    ours = ["status", *found, "message", "request", "run_dir"]
    header = [*(f"{name} (given)" if name in ours else name for name in given), *ours]
    return header, [
        [
            *(_given(row.item.cells.get(name, "")) for name in given),
            row.result.status,
            *(cells.get(name) for name in found),
            row.result.message,
            row.item.request,
            str(row.folder),
        ]
        for row, cells in zip(rows, numbers, strict=True)
    ]


def _given(cell: str) -> object:
    """A signed number, such as a declination, must stay a number in the table."""
    try:
        return (int(cell) if cell[1:].isdigit() else float(cell)) if cell.startswith(("-", "+")) else cell
    except ValueError:
        return cell
