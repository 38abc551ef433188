"""What `fix` changed in a Python script, and whether a part of the analysis went missing with it."""

from __future__ import annotations

import ast
import difflib
import re
from collections.abc import Iterable, Iterator, Sequence

from gammasmith.records import Finding, Severity
from gammasmith.texts import listing

CHECK = "fix.dropped"


def diff(original: str, fixed: str) -> str:
    lines = [[f"{line}\n" for line in text.rstrip("\n").split("\n")] for text in (original, fixed)]
    return "".join(difflib.unified_diff(lines[0], lines[1], "original", "fixed"))


def _callee(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _calls(tree: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call)]


def _literals(node: ast.AST) -> set[object]:
    """Numbers, also those inside texts such as "0.5 TeV"."""
    values = [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]
    texts = " ".join(value for value in values if isinstance(value, str))
    numbers = {value for value in values if isinstance(value, int | float) and not isinstance(value, bool)}
    return numbers | {float(text) for text in re.findall(r"(?<![\w.-])\d+\.?\d*(?:e-?\d+)?", texts)}


def _labels(tree: ast.AST) -> set[str]:
    """The words that a script prints before its numbers."""
    printed = [part for call in _calls(tree) if _callee(call) == "print" for part in ast.walk(call)]
    texts = [part.value for part in printed if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return {match.lower() for text in texts for match in re.findall(r"([A-Za-z]\w+)[^=:A-Za-z]*[=:]", text)}


def _losses(before: ast.AST, after: ast.AST, steps: Sequence[str], request: str) -> Iterator[tuple[Severity, str]]:
    called = [{_callee(call) for call in _calls(tree)} for tree in (before, after)]
    for step in steps:
        old, new = ({name for name in names if re.search(step, name)} for names in called)
        if len(old - new) > len(new - old):  # a step may be replaced by another of its kind
            yield "error", f"The repair no longer calls {listing(sorted(old - new))}."
    if gone := _labels(before) - _labels(after):
        yield "error", f"The repair no longer prints {listing(sorted(gone))}."
    if "savefig" in called[0] - called[1]:
        yield "error", "The repair no longer saves a plot."

    asked = {float(text) for text in re.findall(r"\d+\.?\d*", request)}
    kept = {(_callee(call), keyword.arg) for call in _calls(after) for keyword in call.keywords}
    left = _literals(after)
    for call in _calls(before):
        for keyword in call.keywords:
            lost = _literals(keyword.value) - left
            if lost and (_callee(call), keyword.arg) not in kept:
                message = f"The repair drops {ast.unparse(keyword)} from {_callee(call)}, and nothing takes its place."
                yield "error" if lost & asked else "warning", message
    blocks = [sum(isinstance(node, ast.ExceptHandler) for node in ast.walk(tree)) for tree in (before, after)]
    if blocks[1] > blocks[0]:
        yield "warning", "The repair catches an exception that the original did not."


def dropped(original: str, fixed: str, steps: Sequence[str], request: str) -> list[Finding]:
    """`steps` are patterns for the names of calls that make up an analysis, one pattern a kind."""
    try:
        before, after = ast.parse(original), ast.parse(fixed)
    except (SyntaxError, ValueError, RecursionError):
        message = "The original does not parse, so only the diff shows whether the repair kept all of it."
        return [Finding(check=CHECK, severity="note", message=message)]
    return as_findings(_losses(before, after, steps, request))


def as_findings(losses: Iterable[tuple[Severity, str]]) -> list[Finding]:
    why = "A script that gets past an error by doing less answers another question."
    cure = "Put it back, in the form that the installed version offers."
    return [Finding(check=CHECK, severity=s, message=text, why=why, fix=cure) for s, text in dict.fromkeys(losses)]
