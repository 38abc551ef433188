"""A folder of macros, such as ROOT's tutorials, with what their comments and index pages say of them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from gammasmith.errors import GammasmithError
from gammasmith.knowledge.cpp.headers import clean
from gammasmith.scripts import MACROS, MAX_SCRIPT_BYTES
from gammasmith.texts import decode, one_line

MAX_FILES = 20_000
_OPENING = re.compile(r"\A(?:\s*//[^\n]*\n|\s*/\*.*?\*/)*", re.S)
_DIRECTIVE = re.compile(r"^.*\\(?:notebook|macro_\w+).*$", re.M)
_INTERACTIVE = re.compile(r"(?:^|/)(?:gui|eve7?|cocoa|gl|web\w+|rcanvas|http|net|r|sql|thread)/|^(?:demos|rootlog)")


@dataclass(frozen=True)
class Tutorial:
    path: str
    description: str
    code: str
    """Without the opening comment."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_interactive(self) -> bool:
        """It needs a window, a browser or a server."""
        return bool(_INTERACTIVE.search(self.path))


def read_folder(folder: Path) -> tuple[list[Tutorial], dict[str, str]]:
    """The macros, and a description of each folder that has an index page."""
    if not folder.is_dir():
        raise GammasmithError(f"{folder} is not a folder. Name one that holds ROOT macros.")
    texts: dict[str, str] = {}
    for number, path in enumerate(Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        if number > MAX_FILES:
            raise GammasmithError(f"{folder} holds more than {MAX_FILES} files. Name the folder of the macros alone.")
        wanted = path.suffix.lower() in MACROS or path.name == "index.md"
        if wanted and path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= MAX_SCRIPT_BYTES:
            texts[path.relative_to(folder).as_posix()] = decode(path.read_bytes())
    pages = {str(Path(path).parent): text for path, text in texts.items() if path.endswith("index.md")}
    # A row of an index page names a macro in its first cell, and describes it in the longest.
    rows = [line.strip("| \t").split("|") for page in pages.values() for line in page.split("\n") if line[:1] == "|"]
    listed = {
        row[0].strip(): max((cell.strip() for cell in row if ".py" not in cell), key=len, default="") for row in rows
    }
    tutorials = []
    for file, text in sorted(texts.items()):
        if not file.endswith(".md") and (opening := _OPENING.match(text)):
            name, said = file.rpartition("/")[2], clean(_DIRECTIVE.sub("", opening[0]))
            row = listed.get(name, name)
            description = said if row == name or row.rstrip(".") in said else f"{row}\n\n{said}".strip()
            tutorials.append(Tutorial(file, description, text[opening.end() :].strip() + "\n"))
    return tutorials, {name: one_line(clean(page).partition("##")[0], 200) for name, page in pages.items()}
