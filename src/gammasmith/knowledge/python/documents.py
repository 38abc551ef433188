"""Turns scripts, notebooks and pages of docs into examples: the whole code, and the prose apart."""

from __future__ import annotations

import ast
import json
import os
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from gammasmith.errors import GammasmithError
from gammasmith.knowledge.examples import Example, Shelf
from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.python.mismatches import faults
from gammasmith.knowledge.python.reading import parse, read_script
from gammasmith.knowledge.python.sources import LARGEST_FILE, SUFFIXES
from gammasmith.texts import decode, one_line

_HISTORY = re.compile(r"change|history|news|release|whats.?new|migrat", re.I)
_NOT_FOR_USERS = re.compile(r"(^|/)(_[^/]*|develop[^/]*|contribut[^/]*|tests?|conf\.py|conftest\.py)(/|$)", re.I)
_HEADING = re.compile(r"^(?:#+ +(.+)|(\w.*)\n[-=~^*#\"+]{3,} *)$", re.M)
_CELL = re.compile(r"^(?:#{20,}|# ?%%.*)\n((?:#.*\n)*)", re.M)
_BLOCK = re.compile(
    r"^( *)(?:\.\. (?:testcode|plot|code(?:-block)?):: *(?:python3?)?|(?!\.\. )\S.*::) *\n((?:\1 +.*\n| *\n)+)"
    r"|^```+ *(?:python3?|py|\{code-cell\}.*) *\n((?s:.*?))^```"
    r"|((?:^ *(?:>>>|\.\.\.)(?: .*)?\n)+)",
    re.M,
)
_MOST_FILES = 2000


def _headings(prose: str) -> list[str]:
    return [one_line(first or second, 100) for first, second in _HEADING.findall(prose)]


def _split_script(text: str) -> tuple[str, str]:
    """In a gallery script the text cells shrink to their headings. Any other script stays as it is."""
    tree = parse(text)
    prose = [ast.get_docstring(tree) or ""] if tree else [""]
    if tree and prose[0] and (_CELL.search(text) or _headings(prose[0])):
        text = "\n".join(text.split("\n")[tree.body[0].end_lineno :])

    def shrink(cell: re.Match[str]) -> str:
        prose.append(re.sub(r"^# ?", "", cell[1], flags=re.M))
        return "".join(f"# {heading}\n" for heading in _headings(prose[-1]))

    code = _CELL.sub(shrink, text)
    return code, "\n\n".join([*prose, *re.findall(r"# (.*)", code)])


def _split_notebook(text: str) -> tuple[str, str]:
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return "", ""
    code = [re.sub(r"^[%!].*", "", source, flags=re.M) for kind, source in cells if kind == "code"]
    return "\n\n".join(filter(parse, code)), "\n\n".join(source for kind, source in cells if kind == "markdown")


def _split_page(text: str) -> tuple[str, str]:
    blocks = []
    for _, indented, fenced, session in _BLOCK.findall(text + "\n"):
        block = textwrap.dedent(re.sub(r"^ *:[\w-]+:.*\n", "", indented or fenced or session, flags=re.M))
        if ">>>" in block:
            block = "\n".join(re.findall(r"^ *(?:>>>|\.\.\.) (.*)", block, re.M))
        blocks.append(block.strip())
    return "\n\n".join(filter(parse, blocks)), _BLOCK.sub("\n", text + "\n")


def split(path: str, text: str) -> tuple[str, str]:
    """The code and the prose of a file."""
    splitter = {".py": _split_script, ".ipynb": _split_notebook}.get(PurePosixPath(path).suffix, _split_page)
    code, prose = splitter(text)
    return re.sub(r"\n{3,}", "\n\n", code).strip(), re.sub(r"^\.\. .*\n", "", prose, flags=re.M).strip()


def _summary(prose: str) -> str:
    return one_line(re.sub(r"[`*]|[-=~^#]{3,}", "", _HEADING.sub("", prose)), 300)


def shelve(graph: Graph, files: Mapping[str, str], published: bool) -> Shelf:
    """The files that use the library as it is installed. `published` ones come with pages that are not for users."""
    examples, folders, changes, outdated = [], {}, [], []
    for path, text in sorted(files.items()):
        file = PurePosixPath(path)
        if published and _HISTORY.search(path) and file.suffix in (".rst", ".md"):
            entries = re.split(r"\n\s*\n|\n *[-*] ", text)
            changes += [f"{file.stem}: {one_line(entry.strip('-* '), 400)}" for entry in entries if len(entry) > 20]
            continue
        if published and _NOT_FOR_USERS.search(path):
            continue
        code, prose = split(path, text)
        headings = list(dict.fromkeys(_headings(prose)))
        if file.stem.lower() in ("readme", "index", "gallery_header"):
            folders[str(file.parent)] = one_line(": ".join([*headings[:1], _summary(prose)]), 200)
        reading = read_script(graph, code)
        used = {use.node for use in reading.uses if use.node and graph.nodes[use.node].kind != "module"}
        if faults(graph, reading):
            outdated.append(path)
        elif used:
            title = headings[0] if headings else file.stem.replace("_", " ")
            names = sorted(reading.loose | {use.name for use in reading.uses})
            examples.append(Example(path, title, _summary(prose), headings[1:], prose, code, sorted(used), names))
    return Shelf(examples, folders, changes, outdated)


def read_folder(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        raise GammasmithError(f"There is no folder {folder}. Give --examples a folder of your own scripts.")
    files: dict[str, str] = {}
    for parent, children, names in os.walk(folder):
        children[:] = sorted(c for c in children if c[0] != "." and not os.path.exists(f"{parent}/{c}/pyvenv.cfg"))
        for path in (Path(parent, name) for name in sorted(names) if name.endswith(SUFFIXES)):
            readable = path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= LARGEST_FILE
            if readable and len(files) < _MOST_FILES:
                files[path.relative_to(folder).as_posix()] = decode(path.read_bytes())
    return files
