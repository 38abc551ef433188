"""Opens an installed Python package as a `Library`."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gammasmith import __version__
from gammasmith.knowledge.cache import Notify, Unavailable, cached_json, index_root, once_a_day
from gammasmith.knowledge.examples import Shelf
from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.library import BUDGET, Language, Library, check_query
from gammasmith.knowledge.python.build import Installed, locate, reflect
from gammasmith.knowledge.python.documents import read_folder, shelve
from gammasmith.knowledge.python.failures import evidence
from gammasmith.knowledge.python.mismatches import mismatches
from gammasmith.knowledge.python.sources import fetch_documents
from gammasmith.knowledge.results import Lookup
from gammasmith.settings import GROUNDING, load_settings
from gammasmith.texts import count, listing

PYTHON = Language("python", mismatches, evidence)


def _silent(message: str) -> None:
    pass


def _published(installed: Installed, graph: Graph, folder: Path, notify: Notify) -> Shelf:
    def fetch() -> dict[str, str]:
        if not installed.distribution:
            raise Unavailable("it was not installed from a package index")
        with once_a_day(folder / "no-sources"):
            notify(f"Fetching the tutorials and docs of {installed.package} {installed.version} (first use only)")
            return fetch_documents(installed.distribution, installed.version)

    def build() -> dict[str, Any]:
        return asdict(shelve(graph, cached_json(folder / "sources.json.gz", fetch, dict), published=True))

    return cached_json(folder / f"examples-{__version__}.json.gz", build, Shelf.from_json)


def _own(graph: Graph, files: dict[str, str], folder: Path) -> Shelf:
    digest = hashlib.sha256(ascii((__version__, files)).encode()).hexdigest()[:12]
    path = folder / f"examples-{digest}.json.gz"
    return cached_json(path, lambda: asdict(shelve(graph, files, published=False)), Shelf.from_json)


def open_library(
    package: str, python: str, notify: Notify = _silent, off: frozenset[str] = frozenset(), examples: Path | None = None
) -> Library:
    """`package` as it is installed in `python`. `off` names stages; `examples` stands in for the package's own."""
    off = frozenset(GROUNDING) if "grounding" in off else frozenset(off)
    installed = locate(package, python)
    files = None if examples is None or "examples" in off else read_folder(Path(examples).expanduser())
    folder = index_root() / installed.key

    def build() -> dict[str, Any]:
        notify(f"Building the index of {package} {installed.version} (first use only)")
        return reflect(installed)

    graph = cached_json(folder / "graph.json.gz", build, Graph.from_json)
    shelf, notes = Shelf(), []
    try:
        if "examples" not in off:
            shelf = _published(installed, graph, folder, notify) if files is None else _own(graph, files, folder)
            if files is not None and shelf.outdated:
                what = f"{count(len(shelf.outdated), 'example')} that {package} {graph.version} would not run"
                notes.append(f"Left out {what}: {listing(shelf.outdated, 5)}.")
            if not shelf.examples:
                raise Unavailable(f"{examples or 'its source distribution'} holds none that use it")
    except Unavailable as error:
        notes.append(f"Going on without examples of {package}: {error}.")
    for note in notes:
        notify(note)
    return Library(graph, shelf, PYTHON, folder, notify, off, tuple(notes))


def lookup(
    query: str,
    package: str = "gammapy",
    python: str | None = None,
    *,
    examples: Path | None = None,
    budget: int = BUDGET,
    notify: Notify = _silent,
    **options: Any,
) -> Lookup:
    """What a model would be given for `query`: the reference, then examples. `options` are settings."""
    check_query(query, budget)
    settings = load_settings(python=python, **options)
    return open_library(package, settings.python, notify, settings.stages_off, examples).lookup(query, budget)
