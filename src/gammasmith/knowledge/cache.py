"""Files that are built once. Each is written whole and carries a checksum, so damage means a rebuild."""

from __future__ import annotations

import contextlib
import gzip
import json
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from gammasmith.errors import GammasmithError
from gammasmith.runs import write_whole
from gammasmith.settings import cache_dir

T = TypeVar("T")
Notify = Callable[[str], None]

RETRY_SECONDS = 24 * 3600
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError)


class Unavailable(Exception):
    """Something optional cannot be had. The work goes on without it."""


def index_root() -> Path:
    return cache_dir() / "knowledge"


def cached(path: Path, build: Callable[[], bytes], read: Callable[[bytes], T]) -> T:
    with contextlib.suppress(*_DAMAGE):
        return read(gzip.decompress(path.read_bytes()))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            with contextlib.suppress(*_DAMAGE):  # another process may have built it while we waited
                return read(gzip.decompress(path.read_bytes()))
            data = build()
            partial = path.with_name(f"{path.name}.partial")
            partial.write_bytes(gzip.compress(data, compresslevel=3))
            partial.replace(path)
    except OSError as error:
        raise GammasmithError(
            f"Cannot write the index {path}: {error.strerror}. Name another folder in GAMMASMITH_CACHE."
        ) from None
    return read(data)


def cached_json(path: Path, build: Callable[[], Any], read: Callable[[Any], T]) -> T:
    return cached(path, lambda: json.dumps(build()).encode(), lambda data: read(json.loads(data)))


@contextlib.contextmanager
def once_a_day(marker: Path) -> Iterator[None]:
    """Remembers an `Unavailable`, so that a machine without a network does not wait on every run."""
    with contextlib.suppress(OSError):
        if 0 <= time.time() - marker.stat().st_mtime < RETRY_SECONDS:
            raise Unavailable(f"{marker.read_text(errors='replace')}; to try again today, delete {marker}")
    try:
        yield
    except Unavailable as error:
        with contextlib.suppress(OSError):
            write_whole(marker, str(error))
        raise


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, redirect_stderr=False) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
        progress.update(task, completed=1, total=1)
