"""The nodes that a piece of C++ uses, and what Clang's diagnostics point at."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

from gammasmith.knowledge.diagnosis import Evidence
from gammasmith.knowledge.examples import Usage
from gammasmith.knowledge.graph import Graph, Node
from gammasmith.knowledge.library import Language
from gammasmith.knowledge.replacements import replacements
from gammasmith.knowledge.results import Mismatch
from gammasmith.records import Failure
from gammasmith.texts import listing

_NOT_CODE = re.compile(r'"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/|^\s*#\s*include[^\n]*', re.S | re.M)
_ERROR = re.compile(r"^[^\s:]+:(\d+):\d+: (?:fatal )?error: (.*)\n?(.*)", re.M)
_UNKNOWN = re.compile(
    r"(?:undeclared identifier|unknown type name|no template named|incomplete type|no type named) '([\w:]+)"
)


class Reader:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for node in graph.nodes.values():
            if node.kind in ("class", "function"):
                self.by_name[node.name].append(node.id)

    def uses(self, code: str) -> tuple[list[str], list[str]]:
        """The nodes that `code` uses, in order, and the names of all methods that it calls."""
        code, nodes = _NOT_CODE.sub(" ", code), self._graph.nodes
        scopes = ["", *(f"{name}::" for name in re.findall(r"using namespace ([\w:]+)", code))]
        found = []
        for name in dict.fromkeys(re.findall(r"(?<![\w.>:])[A-Za-z_]\w*(?:::\w+)*", code)):
            known = (scope + form for form in (name, name.rpartition("::")[0]) for scope in scopes)
            if (full := next((full for full in known if full in nodes), None)) and nodes[full].kind != "module":
                found += [self._graph.owner(full), full]
        names = list(dict.fromkeys(re.findall(r"(?:\.|->)\s*(\w+)\s*[(<]", code)))
        # Types are not inferred: a call counts for each class in the text that has such a method.
        for holder in dict.fromkeys(found):
            found += [nodes[holder].members[name] for name in names if name in nodes[holder].members]
        # A class that is used only through one derived from it, if it is no mix-in of global scope.
        found += [owner for name in found if "::" in (owner := self._graph.owner(name))]
        return list(dict.fromkeys(found)), names

    def named(self, name: str) -> Node | None:
        name = re.sub(r"<.*|^(?:const|class) ", "", name).strip(" *&")
        same = [name] if name in self._graph.nodes else self.by_name.get(name.rpartition("::")[2], [])
        return self._graph.nodes[same[0]] if same else None


def _explain(graph: Graph, usage: Usage, reader: Reader, script: str, text: str, source: str) -> tuple[str, list[str]]:
    """What to add to one diagnostic, and the nodes to read."""
    if found := re.match(r"no member named '(\w+)' in (?:namespace )?'([^']+)'", text):
        if holder := reader.named(found[2]):
            offers = replacements(graph, holder, found[1], [], usage.counts)
            return f"The nearest are {listing(offers)}." * bool(offers), [*filter(None, offers.values()), holder.id]
    if found := re.match(r"'(.+)' file not found", text):
        stem = re.sub(r".*/|\..*", "", found[1])
        headers = [node.id for node in graph.nodes.values() if node.kind == "file" and ".h" in node.id]
        holder = reader.named(stem)
        near = [name for name in graph.sources(holder.id, "contains") if name in headers] if holder else []
        near = near or get_close_matches(found[1], headers, 2)
        subjects = (
            [holder.id] if holder else [name for header in near for name in graph.targets(header, "contains")[:1]]
        )
        return f"The nearest header is {listing(near)}." * bool(near), subjects
    if found := _UNKNOWN.search(text):
        short = found[1].rpartition("::")[2]
        names = [short] if short in reader.by_name else get_close_matches(short, reader.by_name, 2, 0.75)
        same = sorted((full for name in names for full in reader.by_name[name]), key=lambda full: -usage.counts[full])
        return f"The library has {listing(same, 3)}." * bool(same), same[:3]
    if found := re.search(r"constructor for initialization of '([^']+)'", text):
        holder = reader.named(found[1])
        return "", [holder.id] if holder else []
    # A wrong overload: the methods of that name, or else those on the line, of the classes that the script uses.
    called = re.findall(r"(?:call to|function) '(\w+)'", text) or re.findall(r"(\w+)\s*\(", source)
    return "", [name for name in reader.uses(script)[0] if graph.nodes[name].name in called][:2]


def _faults(graph: Graph, usage: Usage, reader: Reader, script: str, failure: Failure) -> Iterator[Mismatch]:
    for line, text, source in _ERROR.findall(failure.traceback)[:6]:
        advice, nodes = _explain(graph, usage, reader, script, text, source)
        if nodes:
            yield Mismatch(line=int(line), message=f"{text}. {advice}".strip(), nodes=nodes)


def evidence(graph: Graph, usage: Usage, script: str, failure: Failure) -> Evidence:
    reader = Reader(graph)
    faults = list(_faults(graph, usage, reader, script, failure))
    on_line = set(re.findall(r"\w+", failure.source))
    suspects = [name for name in reader.uses(script)[0] if graph.nodes[name].name in on_line]
    suspects = [*reader.uses(failure.message)[0], *suspects] if failure.exception != "Timeout" else []
    broken = re.search(r"cannot open shared object file.*|No space left on device", failure.message + failure.traceback)
    return Evidence(
        environment="",  # a library that does not load may be one that the macro made up
        here=faults[:1],
        elsewhere=faults[1:],
        doubts=[],
        suspects=suspects,
        in_library=bool(faults or suspects),
        may_be_environment=bool(broken),
    )


# The compiler holds a script against the library before any of it runs, so there is no check to make first.
CPP = Language("cpp", lambda graph, usage, script: [], evidence, "//")
