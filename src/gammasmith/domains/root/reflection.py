"""Exact signatures, from ROOT's own dictionaries."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gammasmith.domains.root.installation import Root
from gammasmith.domains.root.runner import BATCH, ROOTRC

_CLASSES_A_PROCESS = 400
"""cling never frees what it has loaded."""


@dataclass
class Reflected:
    name: str
    title: str = ""
    bases: list[str] = field(default_factory=list)
    methods: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


def _ask(root: Root, names: Sequence[str]) -> str:
    with tempfile.TemporaryDirectory(prefix="gammasmith-") as folder:
        Path(folder, "classes").write_text("".join(f"{name}\n" for name in names))
        Path(folder, ".rootrc").write_bytes(ROOTRC)
        command = [root.executable, *BATCH, "-n", str(Path(__file__).with_name("macros") / "reflect.C")]
        try:
            output = subprocess.run(
                command, cwd=folder, env={**root.environment, "HOME": folder}, stdin=subprocess.DEVNULL,
                capture_output=True, timeout=300,
            ).stdout  # fmt: skip
        except subprocess.TimeoutExpired as expired:
            output = expired.stdout or b""
    return output.decode(errors="replace")


def reflect(root: Root, names: Sequence[str], advance: Callable[[int, int], None]) -> Iterator[Reflected]:
    """The classes that ROOT can describe. One that crashes it is passed over."""
    done = 0
    while done < len(names):
        batch, current, begun = names[done : done + _CLASSES_A_PROCESS], Reflected(""), 0
        for kind, *fields in (line.split("\t") for line in _ask(root, batch).split("\n") if "\t" in line):
            if kind == "class":
                current, begun = Reflected(fields[0]), begun + bool(fields[0])
            elif kind == "base":
                current.bases.append(fields[0].partition("<")[0])
            elif kind == "method" and re.fullmatch(r"\w+", fields[0]):
                current.methods[fields[0]].append(fields[1])
            elif kind == "title":
                current.title = fields[0]
                yield current
        done += begun or len(batch)
        advance(done, len(names))
