"""The installed ROOT as a `Library`: headers by tree-sitter, signatures by reflection, and the tutorials."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gammasmith import __version__
from gammasmith.domains.root.installation import Root, find_root
from gammasmith.domains.root.reflection import reflect
from gammasmith.domains.root.tutorials import read_folder
from gammasmith.errors import GammasmithError
from gammasmith.knowledge.cache import Notify, cached_json, index_root, progress_bar
from gammasmith.knowledge.cpp.build import Builder, load
from gammasmith.knowledge.cpp.reading import CPP, Reader
from gammasmith.knowledge.examples import Example, Shelf
from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.library import Library
from gammasmith.knowledge.search import words
from gammasmith.settings import Settings
from gammasmith.texts import decode, one_line

# Windows, event displays and networks: a macro in batch mode, with no network, has no use for them.
_SKIPPED_MODULES = re.compile(
    r"Gui|Eve|Ged|RGL|GX11|Viewer|Panel|Brows|Web|Recorder|X3d|Gviz|Net|HTTP|DAVIX|Auth|Painter|Sofie|RCsg|TreeMap"
)
_UNWANTED = (
    r"(?:^|::)(?:Internal|Detail|detail|Impl|std|DNN|TestStatistics|CDT|Meta|TypeTraits)::|^(?:R__|ClassDef|_)"
    r"|::(?:Class|Class_Name|Class_Version|Dictionary|IsA|ShowMembers|Streamer|StreamerNVirtual|DeclFileName"
    r"|ImplFileName|ImplFileLine|DeclFileLine|CheckTObjectHashConsistency|SavePrimitive|DistancetoPrimitive"
    r"|ExecuteEvent|Browse|Paint\w*|_\w*)$"
)
# tree-sitter does not expand macros, and these stand where no call can.
_MACROS = re.compile(
    r"\b(?:ClassDef\w*|ClassImp\w*|templateClassImp|R__[A-Z_]+|_R__[A-Z_0-9]+|ROOFIT_\w+|RQ_OBJECT)\b"
    r"(?:\s*\((?:[^()]|\([^()]*\))*\);?)?"
)
_ALIASES = {
    "Double_t": "double", "Float_t": "float", "Int_t": "int", "Bool_t": "bool", "UInt_t": "unsigned",
    "Option_t": "const char", "kTRUE": "true", "kFALSE": "false",
}  # fmt: skip
_ALIAS = re.compile(rf"\b(?:const (?=Option_t))?({'|'.join(_ALIASES)})\b")
_OPTIONS = re.compile(r"(?:const RooCmdArg ?& ?\w+(?: ?= ?(?:\{\}|RooCmdArg\S*\(\)))?(?:, )?){3,}")
_MENU = re.compile(r"\*?(?:MENU|TOGGLE|SIGNAL|GETTER|ARGS)\b.*")


def _parsable(path: Path) -> str:
    text = decode(path.read_bytes())
    return _MACROS.sub(
        lambda match: match[0] if "#" in text[text.rfind("\n", 0, match.start()) + 1 : match.start()] else "", text
    )


def _headers(root: Root) -> list[str]:
    """ROOT's own. With conda, their folder holds those of every other package too."""
    modules = root.headers / "ROOT.modulemap"
    if not modules.exists():
        patterns = ("T*.h", "Roo*.h", "ROOT/**/*.hxx", *(f"{name}/*.h" for name in ("Math", "Fit", "RooStats", "TMVA")))
        return sorted(str(path.relative_to(root.headers)) for name in patterns for path in root.headers.glob(name))
    blocks = re.findall(r'^module "(\w+)" \{(.*?)^\}', modules.read_text(), re.M | re.S)
    names = [
        name
        for module, body in blocks
        if not _SKIPPED_MODULES.search(module)
        for name in re.findall(r'header "(.+?)"', body)
    ]
    return [name for name in dict.fromkeys(names) if (root.headers / name).is_file()]


def _sources(checkout: Path | None) -> list[Path]:
    if checkout is None:
        return []
    files = sorted([*checkout.glob("*/src/*.cxx"), *checkout.glob("*/*/src/*.cxx")])
    if not files:
        raise GammasmithError(
            f"{checkout} is no checkout of ROOT: it has no hist/hist/src or the like. Correct --root-source."
        )
    return files


def _build(root: Root, checkout: Path | None) -> dict[str, Any]:
    builder, headers = Builder(_UNWANTED), _headers(root)
    stems = {Path(name).stem for name in headers}
    sources = [path for path in _sources(checkout) if path.stem in stems]
    with progress_bar("Reading ROOT's files") as advance:
        for number, name in enumerate(headers):
            builder.add_header(name, _parsable(root.headers / name))
            advance(number, len(headers) + len(sources))
        for number, path in enumerate(sources, len(headers)):
            builder.add_source(str(path.relative_to(checkout or "")), _parsable(path))
            advance(number, len(headers) + len(sources))
    classes = [name for name, entity in builder.entities.items() if entity.kind == "class" and not entity.template]
    with progress_bar("Asking ROOT for signatures") as advance:
        reflected = list(reflect(root, classes, advance))
    if not reflected:
        raise GammasmithError(f"{root.executable} describes none of its classes. Run `gammasmith doctor`.")
    for found in reflected:
        builder.add_reflection(found.name, found.title, found.bases, found.methods)
    for entity in builder.entities.values():  # the plain types are shorter, and mean the same
        forms = (_ALIAS.sub(lambda match: _ALIASES[match[1]], form) for form in entity.signatures)
        entity.signatures = list(dict.fromkeys(_OPTIONS.sub("RooCmdArg... options", form) for form in forms))
        entity.doc = _MENU.sub("", entity.doc).strip()
    return builder.finish("ROOT", root.version)


def _shelve(graph: Graph, folder: Path) -> dict[str, Any]:
    tutorials, folders = read_folder(folder)
    reader, examples = Reader(graph), []
    for tutorial in tutorials:
        nodes, names = reader.uses(tutorial.code)
        if nodes and not tutorial.is_interactive:
            title = one_line(tutorial.description.partition("\n\n")[0], 120) or " ".join(words(tutorial.name))
            summary, headings = one_line(tutorial.description, 400), [" ".join(words(tutorial.path[:-2]))]
            examples.append(
                Example(tutorial.path, title, summary, headings, tutorial.description, tutorial.code, nodes, names)
            )
    return asdict(Shelf(examples, folders))


def _stamp(*things: object) -> str:
    return hashlib.sha256(ascii((__version__, things)).encode()).hexdigest()[:10]


def _without(shelf: Shelf, withheld: Collection[str]) -> Shelf:
    return replace(shelf, examples=[e for e in shelf.examples if e.path.rpartition("/")[2] not in withheld])


def open_root(settings: Settings, notify: Notify) -> Library:
    root, off = find_root(settings.root), settings.stages_off
    checkout = settings.root_source and settings.root_source.expanduser().resolve()
    folder = index_root() / f"{root.key}-{_stamp([(path, path.stat().st_mtime) for path in _sources(checkout)])}"

    def build() -> dict[str, Any]:
        notify(f"Building the index of ROOT {root.version} (first use only)")
        return _build(root, checkout)

    graph, shelf, notes = cached_json(folder / "graph.json.gz", build, load), Shelf(), []
    examples = settings.examples.expanduser() if settings.examples else root.tutorials
    if "examples" not in off:
        if settings.examples:  # the user's own change too often to keep
            shelf = Shelf.from_json(_shelve(graph, examples))
        elif examples.is_dir():
            shelf = cached_json(folder / "examples.json.gz", lambda: _shelve(graph, examples), Shelf.from_json)
        if not shelf.examples:
            notes.append(f"Going on without examples of ROOT: {examples} holds no macro.")
    return Library(graph, _without(shelf, settings.withhold), CPP, folder, notify, off, tuple(notes))
