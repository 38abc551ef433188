"""Joins what the headers, the source files and reflection say into a graph."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gammasmith.knowledge.cpp.headers import Declaration, read_declarations
from gammasmith.knowledge.graph import Graph

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.M)
_NAME = re.compile(r"[A-Za-z_]\w*(?:::\w+)*")
_MOST_OVERLOADS = 8


@dataclass
class Entity:
    kind: str
    header: str
    doc: str = ""
    signatures: list[str] = field(default_factory=list)
    bases: list[str] = field(default_factory=list)
    template: str = ""
    static: bool = False


class Builder:
    def __init__(self, unwanted: str) -> None:
        """`unwanted` is a pattern for the full names to leave out."""
        self.entities: dict[str, Entity] = {}
        self._unwanted = re.compile(unwanted)
        self._includes: dict[str, list[str]] = {}
        self._defines: dict[str, set[str]] = defaultdict(set)
        self._comments: list[tuple[str, Declaration]] = []

    def add_header(self, path: str, text: str) -> None:
        self._includes[path] = _INCLUDE.findall(text)
        for found in read_declarations(text):
            if found.kind == "comment":
                self._comments.append((path, found))
            elif _NAME.fullmatch(found.name) and not self._unwanted.search(found.name):
                entity = self.entities.setdefault(found.name, Entity(found.kind, path))
                if entity.kind == found.kind:
                    entity.doc = entity.doc or found.comment
                    entity.signatures += [found.signature] if found.signature not in ("", *entity.signatures) else []
                    entity.bases, entity.template = entity.bases or found.bases, entity.template or found.template
                    entity.static |= found.static

    def add_source(self, path: str, text: str) -> None:
        """A source file documents what the headers declare."""
        self._includes[path] = _INCLUDE.findall(text)
        self._comments += [(path, found) for found in read_declarations(text) if found.kind in ("comment", "function")]

    def add_reflection(self, name: str, title: str, bases: list[str], methods: Mapping[str, list[str]]) -> None:
        """Exact signatures replace those that were read. A template is known only from its text."""
        entity = self.entities[name]
        entity.doc, entity.bases = entity.doc or title, bases
        for method, forms in methods.items():
            if not self._unwanted.search(full := f"{name}::{method}"):
                member = self.entities.setdefault(full, Entity("function", entity.header))
                exact = [form.removeprefix("static ") for form in forms]
                member.signatures = [*exact, *(member.signatures if member.template else ())]
                member.static = all(form.startswith("static ") for form in forms)

    def resolve(self, name: str, scope: str) -> str | None:
        """The class that `name` means inside `scope`."""
        parts = scope.split("::")
        for full in ("::".join([*parts[:size], name]) for size in range(len(parts), -1, -1)):
            if full in self.entities and self.entities[full].kind != "function":
                return full
        same = self._short.get(name.rpartition("::")[2], [])
        return same[0] if len(same) == 1 and name[0].isupper() and len(name) > 4 else None

    def _document(self) -> None:
        endings: dict[str, list[str]] = defaultdict(list)
        for name in self.entities:
            parts = name.split("::")
            for start in range(len(parts)):
                endings["::".join(parts[start:])].append(name)
        for path, found in self._comments:
            names = [found.name] if found.name in self.entities else endings.get(found.name, [])
            if len(names) == 1:
                entity = self.entities[names[0]]
                entity.doc = max(entity.doc, found.comment, key=len)
                owner = names[0].rpartition("::")[0]
                self._defines[path].add(owner if owner in self.entities else names[0])

    def _rows(self) -> Iterator[tuple[dict[str, Any], list[tuple[str, str, str]]]]:
        for name, entity in self.entities.items():
            scope, _, short = name.rpartition("::")
            holder = self.entities.get(scope)
            forms = entity.signatures[:_MOST_OVERLOADS]
            edges = [(scope, "contains", name)] if scope else []
            node: dict[str, Any] = {"id": name, "doc": entity.doc}
            if entity.kind == "function" and holder:
                if short == scope.rpartition("::")[2]:
                    continue  # a constructor is shown with its class
                node |= {"kind": "method", "signature": "\n".join(forms), "call": {"bound": not entity.static}}
            elif holder and entity.kind == "alias":
                continue
            else:
                include = f"  // #include <{entity.header}>"
                edges.append((entity.header, "contains", name))
                if entity.kind == "function":
                    node |= {"kind": "function", "signature": f"\n  {name}".join([forms[0] + include, *forms[1:3]])}
                else:
                    maker = self.entities.get(f"{name}::{short}")
                    written = entity.bases if entity.kind == "class" else _NAME.findall(forms[0] if forms else "")[:1]
                    bases = [base for text in written if (base := self.resolve(text, scope)) and base != name]
                    if entity.kind == "alias" and not bases:
                        continue
                    head = f" = {forms[0]}" if entity.kind == "alias" else f" : {', '.join(bases)}" * bool(bases)
                    copying = re.compile(rf"\((?:const )?[\w:]*{short}\b[^,]*&")
                    forms = [form for form in (maker.signatures if maker else []) if not copying.match(form)]
                    forms.sort(key=lambda form: form == "()")
                    signature = f"\n  {short}".join([entity.template[:80] + head + include, *forms[:5]])
                    node |= {"kind": "class", "signature": signature}
                    edges += [(name, "extends", base) for base in bases]
            types = {self.resolve(word, scope) for word in set(_NAME.findall(" ".join(forms))) if word[0].isupper()}
            yield node, edges + [(name, "depends", other) for other in sorted(filter(None, types)) if other != scope]

    def finish(self, package: str, version: str) -> dict[str, Any]:
        """The graph as `load` reads it."""
        self._short: dict[str, list[str]] = defaultdict(list)
        for name in (name for name, entity in self.entities.items() if entity.kind == "class"):
            self._short[name.rpartition("::")[2]].append(name)
        self._document()
        rows = list(self._rows())
        nodes, edges = [node for node, _ in rows], [edge for _, found in rows for edge in found]
        scopes = {source for source, relation, _ in edges if relation == "contains"} - {*self.entities, *self._includes}
        nodes += [{"id": scope, "kind": "module"} for scope in sorted(scopes)]
        for path, includes in self._includes.items():
            nodes.append({"id": path, "kind": "file"})
            edges += [(path, "depends", other) for other in includes if other in self._includes]
            edges += [(path, "contains", name) for name in sorted(self._defines[path])]
        return {"package": package, "version": version, "nodes": nodes, "edges": list(dict.fromkeys(edges))}


def _members(graph: Graph, scopes: Iterable[str]) -> dict[str, str]:
    return {name.rpartition("::")[2]: name for scope in scopes for name in graph.targets(scope, "contains")}


def load(data: dict[str, Any]) -> Graph:
    """Inherited members are filled in here, because they would make the file ten times as large."""
    graph = Graph.from_json(data)
    for name, node in graph.nodes.items():
        if node.kind in ("class", "module"):
            graph.nodes[name] = replace(node, members=_members(graph, reversed(graph.ancestors(name))))
    return graph
