"""The numbers and files that a macro leaves."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from gammasmith.checking import Seen, grave
from gammasmith.domains.root.checks.evidence import Evidence, check
from gammasmith.domains.root.request import IMAGES
from gammasmith.texts import listing

_NOT_FINITE = re.compile(
    r"(?<![\w.\[(/-])(?:[-+]?(?:nan|NaN)|(?<!to )(?<!from )(?<!and )[-+]?inf)(?![\w.\])/-]|, ?[-+]?\w+[\])])"
)
# Open ranges, and the trial points of a minimiser.
_MAY_BE_INFINITE = re.compile(
    r"^\s*(?:\[#\d|\w+ in <)|L\(| @ |FCN|Edm|[Rr]ange|[Ll]imit|[Bb]ound|Parameter values|RooFit|Roo\w+::"
)
UNSEEDED = (
    r"SetSeed\(\s*0?\s*\)|TRandom\w*(?:\s+\w+)?\s*[({]\s*0\s*[)}]|random_device|\btime\(\s*(?:0|NULL|nullptr)\s*\)"
)
EMPTY_ROOT_FILE = 700
"""Bytes. A file's header and its empty lists take less."""


@check("result.missing", "The request asks for it.", "Print one line `RESULT key value` for each requested key.")
def missing(evidence: Evidence) -> Iterator[Seen]:
    keys = {key for key, _ in evidence.reported}
    if lacking := [key for key in evidence.wanted.keys if key not in keys]:
        yield Seen(f"No RESULT line gives {listing(lacking)}.", None, grave(keys or not evidence.own))


@check("result.not-finite", "NaN or infinity is a failed calculation.", "Find the step that gives it.")
def not_finite(evidence: Evidence) -> Iterator[Seen]:
    for key, value in evidence.reported:
        if value.value is None:
            yield Seen(f"'{key}' or its error is not finite.", evidence.macro.line_of(key))
    for line in evidence.log:
        if _NOT_FINITE.search(line[:400]) and not line.startswith("RESULT") and not _MAY_BE_INFINITE.search(line):
            words = re.search(r'"[^"\n]*\b(?:nan|NaN|inf)\b', evidence.macro.code)
            yield Seen(f"The macro prints: {line.strip()}", None, grave(not words))


@check(
    "result.typed-in",
    "A number that is typed into the macro does not depend on the data.",
    "Compute the value, and let a failure stop the macro.",
)
def typed_in(evidence: Evidence) -> Iterator[Seen]:
    for key, value in evidence.reported:
        name = re.escape(key)
        literal = r"[-+]?[\d.]+(?:e[-+]?\d+)?"
        forms = rf'RESULT {name}[ =:]+(?:{literal}(?:\\n|"| )|%[^"]*",\s*{literal}f?\s*\)|"\s*<<\s*{literal}\s*<<)'
        lines = evidence.macro.lines(forms)
        digits = f"{abs(value.value or 0):.12g}"
        if len(digits.replace(".", "").strip("0")) >= 4:
            lines += evidence.macro.lines(rf"=\s*-?{re.escape(digits)}0*f?\s*;")
        if lines and digits not in evidence.request and value.value is not None:
            yield Seen(f"'{key}' is the constant {value}.", lines[0])


@check(
    "result.contradicts",
    "Two values under one key leave open which is meant.",
    "Print each key once.",
)
def contradicts(evidence: Evidence) -> Iterator[Seen]:
    values = defaultdict(set)
    for key, value in evidence.reported:
        values[key].add(value.value)
    for key in (key for key, seen in values.items() if len(seen) > 1):
        text = f"'{key}' is printed with {len(values[key])} values; the last is kept."
        yield Seen(text, evidence.macro.line_of(key), grave(key in evidence.wanted.keys))


def _is_blank(path: Path) -> bool:
    from PIL import Image

    try:
        with Image.open(path) as image:
            width, height = image.size
            inside = image.convert("L").crop((width // 50, height // 50, width - width // 50, height - height // 50))
            return len(inside.getcolors() or ()) <= 1
    except (OSError, ValueError, Image.DecompressionBombError):
        return True


@check(
    "plot.blank",
    "A canvas forgets an object that is deleted, and saves without complaint when nothing is on it.",
    "Draw on the canvas that is saved, keep the objects alive until then, and give a graph its axes with option A.",
)
def blank(evidence: Evidence) -> Iterator[Seen]:
    pads = evidence.ran.of("pad")
    for name, path in evidence.outputs.items():
        shown = [pad for pad in pads if Path(re.sub(r"[(\[\])]$|\+\d*$", "", pad["file"])).name == path.name]
        raster = path.suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".bmp")
        bare = shown and not any(item["class"] != "TFrame" for pad in shown for item in pad["items"])
        if bare or (raster and _is_blank(path)):
            yield Seen(f"{name} shows nothing.", evidence.macro.line_of(name))


@check("output.missing-file", "The request asks for it.", "Save it in the working folder, under the requested name.")
def missing_file(evidence: Evidence) -> Iterator[Seen]:
    names = {path.name for path in evidence.outputs.values()}
    lacking = [name for name in evidence.wanted.outputs if Path(name).name not in names]
    yield from (Seen(f"{name} was not written.") for name in lacking)
    if evidence.wanted.plot and not lacking and not any(name.lower().endswith(IMAGES) for name in names):
        if not (evidence.own and (evidence.ran.of("pad") or "Draw" in evidence.macro.code)):
            yield Seen("The request asks for a plot, and none was saved.")


@check(
    "output.empty-file",
    "A ROOT file keeps only what was written to it before it closed.",
    "Call Write() on each object, or on the file, before Close().",
)
def empty_file(evidence: Evidence) -> Iterator[Seen]:
    written = {Path(event["file"].rpartition(":/")[0]).name for event in evidence.ran.of("written")}
    for name, path in evidence.outputs.items():
        size = path.stat().st_size
        if path.suffix == ".root" and path.name not in written and size < EMPTY_ROOT_FILE:
            yield Seen(f"{name} holds no object.", evidence.macro.line_of(name))
        elif size == 0:
            yield Seen(f"{name} is empty.", evidence.macro.line_of(name), grave(name in evidence.wanted.outputs))


@check("output.ignored", "A link could lead outside the sandbox.", "Write plain files.")
def ignored(evidence: Evidence) -> Iterator[Seen]:
    if names := evidence.ran.execution.ignored:
        yield Seen(f"These are no plain files, and were ignored: {listing(names, 5)}.", None, "note")


@check(
    "macro.unseeded",
    "A seed of 0, or one from the clock, gives other numbers on each run.",
    "Give every generator a fixed seed that is not 0.",
)
def unseeded(evidence: Evidence) -> Iterator[Seen]:
    for line in evidence.macro.lines(UNSEEDED):
        yield Seen("A random generator has no fixed seed.", line, grave(not evidence.own))
