"""Reads a Python failure: whether the environment is at fault, and which parts of the library it points at."""

from __future__ import annotations

import ast
import re

from gammasmith.knowledge.diagnosis import Evidence
from gammasmith.knowledge.examples import Usage
from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.python.doubts import doubts
from gammasmith.knowledge.python.mismatches import mismatches, missing_member, unknown_keywords
from gammasmith.knowledge.python.reading import Reading, read_script
from gammasmith.knowledge.results import Mismatch
from gammasmith.records import Failure
from gammasmith.texts import one_line

_BROKEN_BINARY = re.compile(
    r"undefined symbol|cannot open shared object file|GLIBC\w*_[\d.]+' not found|binary incompatibility|ELF header"
)
_NO_MEMBER = re.compile(
    r"(?P<on_class>type object |module )?'(?P<holder>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'"
    r"|cannot import name '(?P<imported>\w+)' from '(?P<module>[\w.]+)'"
)
_NO_KEYWORD = re.compile(r"([\w.]+?)(?:\.__init__)?\(\) got an unexpected keyword argument '(\w+)'")
_PLAIN_SLIPS = ("SyntaxError", "IndentationError", "TabError", "UnboundLocalError", "ZeroDivisionError")


def _environment_fault(graph: Graph, failure: Failure, reading: Reading) -> str:
    """Only what no script could get around. Another package that is missing can be done without."""
    ours = any(use.line == failure.line for use in reading.uses) or graph.package in failure.source
    if failure.exception == "ModuleNotFoundError" and f"named '{graph.package.split('.')[0]}'" in failure.message:
        return f"{graph.package} cannot be imported where the script runs."
    if ours and "import " in failure.source and _BROKEN_BINARY.search(failure.message):
        return f"A compiled library that {graph.package} needs is broken: {one_line(failure.message, 200)}"
    if failure.exception == "OSError" and "[Errno 5]" in failure.message:
        return f"The disk cannot be read or written: {one_line(failure.message, 200)}"
    return ""


def _told_by_message(graph: Graph, usage: Usage, failure: Failure) -> list[Mismatch]:
    """The interpreter knows the types that could not be inferred from the script."""
    line = failure.line or 0
    if found := _NO_MEMBER.search(failure.message):
        holder = graph.find(found["holder"] or found["module"])
        name = found["name"] or found["imported"]
        if holder and holder.kind in ("module", "class") and name not in holder.members:
            return [missing_member(graph, usage, holder, name, line, bool(found["on_class"]))]
    if (found := _NO_KEYWORD.search(failure.message)) and (node := graph.find(found[1])):
        return [unknown_keywords(graph, usage, node, found[1], [found[2]], line)]
    return []


def _failed_lines(reading: Reading, line: int | None) -> tuple[range, set[str]]:
    """The lines of the statement that failed, and the variables that it reads."""
    for node in ast.walk(reading.tree) if reading.tree and line else ():
        if isinstance(node, ast.stmt) and not hasattr(node, "body"):
            lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            if line in lines:
                return lines, {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
    return range(line or 0, (line or 0) + 1), set()


def _origins(reading: Reading, variables: set[str], before: int) -> set[int]:
    """The lines that last assigned to `variables`: a bad argument is often made earlier than it fails."""
    last: dict[str, ast.Assign] = {}
    assignments = [n for n in ast.walk(reading.tree) if isinstance(n, ast.Assign)] if reading.tree else []
    for node in sorted(assignments, key=lambda node: node.lineno):
        if node.lineno < before:
            last.update({t.id: node for t in node.targets if isinstance(t, ast.Name) and t.id in variables})
    return {line for node in last.values() for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)}


def evidence(graph: Graph, usage: Usage, script: str, failure: Failure) -> Evidence:
    reading = read_script(graph, script)
    lines, variables = _failed_lines(reading, failure.line)
    known = mismatches(graph, usage, script)
    here = [mismatch for mismatch in known if mismatch.line in lines]
    told = [m for m in _told_by_message(graph, usage, failure) if not any(f"`{m.name}`" in o.message for o in here)]
    here = told + here

    def used_on(wanted: range | set[int]) -> list[str]:
        called = [call.callee.node for call in reading.invocations if call.call.lineno in wanted]
        named = [use.node for use in reading.uses if use.line in wanted and use.node]
        return [node for node in (*reversed(called), *named) if graph.nodes[node].kind != "module"]

    # Only words that look like identifiers: "fit" in a sentence does not mean the function `fit`.
    names = re.findall(r"\b(?:[A-Z]\w*[a-z]\w*\.\w+|[A-Z]\w*[A-Z]\w*|[a-z]+_\w+)", failure.message[:2000])
    if failure.exception == "NameError":
        names += re.findall(r"name '(\w+)'", failure.message)
    named = [node.id for name in dict.fromkeys(names) if (node := graph.find(name) or graph.find(name.split(".")[0]))]
    in_library = f"{graph.package.replace('.', '/')}/" in failure.traceback
    suspects = [*used_on(lines), *named]
    if suspects or in_library:
        suspects += used_on(_origins(reading, variables, lines.start))
    return Evidence(
        environment=_environment_fault(graph, failure, reading),
        here=here,
        elsewhere=[mismatch for mismatch in known if mismatch.line not in lines],
        suspects=[] if failure.exception in _PLAIN_SLIPS else list(dict.fromkeys(suspects)),
        doubts=[] if failure.exception in _PLAIN_SLIPS else doubts(graph, reading),
        in_library=in_library,
        may_be_environment=failure.exception in ("OSError", "PermissionError", "ImportError") and not here,
    )
