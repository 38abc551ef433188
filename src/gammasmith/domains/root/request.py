"""What a request asks for by name, and what a macro reports."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from gammasmith.records import Value

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".pdf", ".svg", ".eps", ".ps", ".tiff", ".bmp")
_FILE = re.compile(r"(?<![\w/.:*-])\w[\w./+-]*\.(?:png|jpe?g|gif|pdf|svg|eps|root|csv|txt|dat|json|xml)(?![\w*])", re.I)
_WRITING = re.compile(r"\b(?:sav|writ|stor|creat|export|produc|dump|output|snapshot|mak)\w*", re.I)
_READING = re.compile(r"\b(?:read|load|open|from|holds?|has|contains?)\b", re.I)
_PLOT = re.compile(
    r"(?<!not )(?<!no )(?<!n't )\b(?:plot|draw)\b(?! (?:\S+ ){0,4}(?:random|sample|event|number|value))", re.I
)
_KEY = r"[`'\"]?([A-Za-z_]\w*)[`'\"]?(?: ?\([^()]*\))?"
_KEYS = re.compile(rf"\b(?:report|return|output|print)(:?) ({_KEY}(?:(?:,? and |, ?){_KEY})*)\s*(?:\.(?!\w)|$)", re.I)
_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)"
_RESULT = re.compile(
    rf"^[ \t]*RESULT[ \t]+([^\s=:]+)[ \t=:]+({_NUMBER})(?:[ \t]+(?:\+/?-[ \t]*|±[ \t]*)?({_NUMBER}))?"
    r"(?:[ \t]+(\S.*?))?[ \t]*$",
    re.M | re.I,
)
_VAGUE = frozenset({"it", "them", "both", "everything", "results", "result", "back", "all", "this", "these", "that"})


@dataclass(frozen=True)
class Wanted:
    keys: tuple[str, ...]
    outputs: tuple[str, ...]
    inputs: tuple[str, ...]
    """The files that the request names and does not ask to have written."""
    plot: bool


def read_request(request: str, present: Collection[str]) -> Wanted:
    """`present` are the files in the working folder."""
    keys = []
    for match in _KEYS.finditer(request):
        names = [name for name in re.findall(_KEY, match[2]) if name.lower() != "and"]
        if match[1] or (match[0].lower().startswith("report") and not _VAGUE & {name.lower() for name in names}):
            keys += names
    outputs, inputs = list[str](), list[str]()
    for match in _FILE.finditer(request):
        name, before = match[0], re.split(r"[.;!?]\s", request[: match.start()])[-1]
        verbs = [[verb.end() for verb in pattern.finditer(before)] for pattern in (_WRITING, _READING)]
        written = max(verbs[0], default=-1) > max(verbs[1], default=-1) or name.lower().endswith(IMAGES)
        if name not in outputs and name not in inputs:
            (outputs if written and name.split("/")[0] not in present else inputs).append(name)
    return Wanted(tuple(dict.fromkeys(keys)), tuple(outputs), tuple(inputs), bool(_PLOT.search(request)))


def read_results(log: str) -> list[tuple[str, Value]]:
    """Each line `RESULT key value [error] [unit]`."""
    found = []
    for key, number, error, unit in _RESULT.findall(log):
        value: float | None = int(number) if re.fullmatch(r"[-+]?\d{1,18}", number) else float(number)
        uncertainty = float(error) if error else None
        if not math.isfinite(float(number) + (uncertainty or 0)):
            value = uncertainty = None
        found.append((key, Value(value=value, error=uncertainty, unit=unit[:60])))
    return found
