"""The text of a macro. cling keeps no line numbers at run time, so a finding is placed by the names in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from gammasmith.records import Failure, Severity
from gammasmith.texts import listing, one_line

_TEXT_OR_COMMENT = re.compile(r'R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'|(//[^\n]*|/\*.*?\*/)', re.S)
# The calls that make up an analysis, one pattern for each kind of step.
_STEPS = {
    "fits": r"Fit|fitTo|chi2FitTo|Minimize|minimize|migrad|FitFCN",
    "fills a histogram or tree": r"Fill\w*|Histo\dD",
    "selects events": r"Filter",
    "saves a plot": r"SaveAs",
    "writes to a file": r"Write\w*|Snapshot",
}


def without_comments(source: str) -> str:
    """The same lines, with comments blanked."""
    return _TEXT_OR_COMMENT.sub(lambda match: "\n" * match[2].count("\n") if match[2] else match[0], source)


def file_name(given: str | None) -> str:
    """ROOT calls the function that is named like the file, and takes a `+` or brackets in the name as orders."""
    stem, suffix = PurePath(given or "analysis.C").stem, PurePath(given or "").suffix
    return re.sub(r"\W", "_", stem, flags=re.ASCII) + (suffix if suffix in (".cc", ".cpp", ".cxx") else ".C")


@dataclass(frozen=True)
class Macro:
    name: str
    source: str

    @cached_property
    def code(self) -> str:
        return without_comments(self.source)

    def lines(self, pattern: str) -> list[int]:
        return [number for number, line in enumerate(self.code.split("\n"), 1) if re.search(pattern, line)]

    def line_of(self, *names: str) -> int | None:
        """The first line that quotes one of `names`, or else that holds one."""
        wanted = [re.escape(PurePath(name).name) for name in names if PurePath(name).name]
        patterns = [form.format(name) for form in (r'"[^"]*(?<!\w){}(?!\w)', r"(?<!\w){}(?!\w)") for name in wanted]
        return next((found[0] for pattern in patterns if (found := self.lines(pattern))), None)

    def failure(self, exception: str, message: str, line: int | None, log: str = "") -> Failure:
        source = one_line("".join(self.source.split("\n")[line - 1 : line]), 200) if line else ""
        return Failure(
            exception=exception[:80], message=message[:1500], line=line, source=source, traceback=log.strip()
        )


def losses(original: str, fixed: str) -> Iterator[tuple[Severity, str]]:
    """What a repair has dropped."""
    before, after = without_comments(original), without_comments(fixed)
    for step, calls in _STEPS.items():
        old, new = (len(re.findall(rf"(?:\.|->)\s*(?:{calls})\s*[(<]", code)) for code in (before, after))
        if old and not new:
            yield "error", f"The repair no longer {step}."
        elif old > new:
            yield "warning", f"The repair {step} in {new} places, and the original in {old}."
    keys = [set(re.findall(r"RESULT (\w+)", code)) for code in (before, after)]
    if gone := [key for key in sorted(keys[0] - keys[1]) if f'"{key}"' not in after]:
        yield "error", f"The repair no longer prints {listing(gone)}."
    if "gErrorIgnoreLevel" in after and "gErrorIgnoreLevel" not in before:
        yield "error", "The repair hides ROOT's messages."
