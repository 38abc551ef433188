"""The software graph. It knows neither a library nor a language: a builder fills it, retrieval reads it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["file", "module", "class", "function", "method", "property", "constant"]
Relation = Literal["contains", "depends", "extends"]
Edge = tuple[str, Relation, str]

SELF = "<self>"
"""As `Node.returns`: an object of the class that the method was called on."""


@dataclass(frozen=True)
class Call:
    """What a callable accepts. None means that it cannot be told."""

    keywords: list[str] | None = None
    positional: list[str] | None = None
    required: list[str] = field(default_factory=list)
    bound: bool = False
    """Called on the class, it takes the object as one more argument."""


@dataclass(frozen=True)
class Node:
    id: str
    """The name as a user writes it in full."""
    kind: Kind
    signature: str = ""
    doc: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    """The documentation of each parameter, inherited ones included."""
    deprecated: str = ""
    tags: list[str] = field(default_factory=list)
    """Other words that it goes by."""
    call: Call | None = None
    returns: str = ""
    proven: bool = False
    """`returns` is certain, and not only what the documentation says."""
    members: dict[str, str] = field(default_factory=dict)
    """Every name inside a module or class → its node, or "" if it has none."""
    fields: list[str] = field(default_factory=list)
    """Names that only objects of the class have."""
    open: bool = False
    """It may have members that are not listed."""
    open_objects: bool = False

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2] if self.kind == "file" else re.split(r"\.|::", self.id)[-1]

    @property
    def summary(self) -> str:
        return " ".join(self.doc.strip().split("\n\n")[0].split())[:240]


class Graph:
    def __init__(self, package: str, version: str, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
        self.package, self.version = package, version
        self.nodes = {node.id: node for node in nodes}
        self._out: dict[tuple[str, Relation], list[str]] = defaultdict(list)
        self._in: dict[tuple[str, Relation], list[str]] = defaultdict(list)
        for source, relation, target in edges:
            if source in self.nodes and target in self.nodes:
                self._out[source, relation].append(target)
                self._in[target, relation].append(source)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Graph:
        nodes = (Node(**{**node, "call": Call(**node["call"]) if node.get("call") else None}) for node in data["nodes"])
        return cls(data["package"], data["version"], nodes, data["edges"])

    def targets(self, node: str, relation: Relation) -> list[str]:
        return self._out.get((node, relation), [])

    def sources(self, node: str, relation: Relation) -> list[str]:
        return self._in.get((node, relation), [])

    def owner(self, node: str) -> str:
        """The class that holds a method or property; anything else is its own owner."""
        holders = self.sources(node, "contains") if self.nodes[node].kind in ("method", "property") else []
        return holders[0] if holders else node

    def ancestors(self, node: str) -> list[str]:
        """`node`, then all that it extends."""
        return self._closure(node, self._out)

    def descendants(self, node: str) -> list[str]:
        """`node`, then all that extends it."""
        return self._closure(node, self._in)

    def find(self, name: str) -> Node | None:
        """The node that `name` stands for: a full name, an alias, an inherited member, or a short name."""
        if name in self.nodes:
            return self.nodes[name]
        head, *rest = re.split(r"\.|::", name)
        if head in self.nodes:
            starts = [self.nodes[head]]
        else:
            starts = [n for n in self.nodes.values() if n.kind in ("class", "function") and n.name == head]
        for start in starts:
            node: Node | None = start
            for part in rest:
                node = self.nodes.get(node.members.get(part, "")) if node else None
            if node:
                return node
        return None

    @staticmethod
    def _closure(node: str, links: dict[tuple[str, Relation], list[str]]) -> list[str]:
        found = [node]
        for current in found:
            found += [other for other in links.get((current, "extends"), []) if other not in found]
        return found
