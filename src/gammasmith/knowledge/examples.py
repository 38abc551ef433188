"""Worked examples, and what they show about how the library is used."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.search import Entry, Index, Query, Scores, best, keywords

_MOST_EXAMPLES = 3


@dataclass(frozen=True)
class Example:
    path: str
    title: str
    summary: str
    headings: list[str]
    prose: str
    code: str
    nodes: list[str]
    """The nodes that the code is known to use."""
    names: list[str]
    """Every attribute that it uses, even of objects whose type is unknown."""

    @property
    def folder(self) -> str:
        return str(PurePosixPath(self.path).parent)


@dataclass(frozen=True)
class Shelf:
    examples: list[Example] = field(default_factory=list)
    folders: dict[str, str] = field(default_factory=dict)
    """What the index page of each folder says."""
    changes: list[str] = field(default_factory=list)
    """The entries of the release notes."""
    outdated: list[str] = field(default_factory=list)
    """Files that were left out because they do not match the installed version."""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Shelf:
        return cls(**{**data, "examples": [Example(**example) for example in data["examples"]]})

    def entries(self) -> list[Entry]:
        return [Entry(e.path, e.title, f"{e.summary} {'. '.join(e.headings)}", e.prose + e.code) for e in self.examples]


class Usage:
    """Which names the examples use, and which they use together."""

    def __init__(self, graph: Graph, shelf: Shelf) -> None:
        self.shelf, self._graph = shelf, graph
        self.examples = {example.path: example for example in shelf.examples}
        self.subjects = {e.path: {n for n in e.nodes if graph.owner(n) == n} for e in shelf.examples}
        self.names = {name for example in shelf.examples for name in example.names}
        self.counts = Counter(node for example in shelf.examples for node in example.nodes)

    def similar(self, index: Index, queries: Sequence[Query], anchors: Scores) -> Scores:
        """How close each example is to the request, from 0 to 1: by its text, and by using the anchors."""
        by_text: Scores = defaultdict(float)
        for query in queries:
            for path, score in index.search(query).items():
                by_text[path] += query.weight * score
        by_use = {
            path: sum(score / self.counts[node] ** 0.3 for node, score in anchors.items() if node in used)
            / (len(used) + 10) ** 0.3
            for path, used in self.subjects.items()
        }
        text, use = _scaled(by_text), _scaled(by_use)
        return _scaled({path: text.get(path, 0) + use.get(path, 0) for path in self.examples})

    def companions(self, similar: Scores) -> Scores:
        """For each class and function, the share of the close examples that use it, and a little for common use."""
        weights = {path: score**2 for path, score in similar.items()}
        total = sum(weights.values())
        shares: Scores = defaultdict(float)
        for path, weight in weights.items():
            for node in self.subjects[path] if weight else ():
                shares[node] += weight / total
        commonest = max((self.counts[node] for node in shares), default=1)
        return {node: share + 0.2 * (self.counts[node] / max(commonest, 10)) ** 0.5 for node, share in shares.items()}

    def members(self, subject: str, similar: Scores) -> Scores:
        """For each member of a class, the share of its examples that use it; close examples count more."""
        members = self._graph.nodes[subject].members
        weights = {p: 0.05 + similar.get(p, 0) ** 2 for p, used in self.subjects.items() if subject in used}
        total = sum(weights.values())
        shares: Scores = defaultdict(float)
        for path, weight in weights.items():
            example = self.examples[path]
            for member in (members[name] for name in example.names if members.get(name) in self._graph.nodes):
                shares[member] += weight / total * (1 if member in example.nodes else 0.35)
        return dict(shares)

    def best_folders(self, similar: Scores, limit: int) -> list[str]:
        scores: dict[str, list[float]] = defaultdict(list)
        for path in best(similar):
            scores[self.examples[path].folder].append(similar[path])
        return best({folder: found[0] + 0.2 * sum(found[1:3]) for folder, found in scores.items()}, limit)

    def about(self, folder: str, similar: Scores) -> str:
        titles = [self.examples[path].title for path in best(similar) if self.examples[path].folder == folder]
        return f"{self.shelf.folders.get(folder, '')[:60]} ({'; '.join(titles[:4])})"

    def covering(self, sizes: dict[str, int], similar: Scores, wanted: Scores, budget: int) -> list[str]:
        """A few of the examples in `sizes` that fit, each showing wanted names that the ones before it do not."""
        chosen: list[str] = []
        left = dict(wanted)
        while len(chosen) < _MOST_EXAMPLES:
            gains = {
                path: similar[path] * sum(left.get(node, 0) for node in self.subjects[path])
                for path, size in sizes.items()
                if path not in chosen and size <= budget
            }
            if not gains or max(gains.values()) <= 0.02 * sum(wanted.values()):
                break
            chosen += best(gains, 1)
            budget -= sizes[chosen[-1]]
            left = {node: score for node, score in left.items() if node not in self.subjects[chosen[-1]]}
        return chosen

    def changes(self, name: str, holder: str) -> list[str]:
        """The entries of the release notes about `name`. An everyday word counts only beside its class."""
        entries = [entry for entry in self.shelf.changes if name in entry]
        if len(keywords(name)) > 1:
            return [entry for entry in entries if re.search(rf"\b{re.escape(name)}\b", entry)]
        classes = [self._graph.nodes[other].name for other in self._graph.ancestors(self._graph.owner(holder))]
        entries = [entry for entry in entries if any(other in entry for other in classes)]
        return [entry for entry in entries if re.search(rf"[`.]{re.escape(name)}\b", entry)]


def _scaled(scores: Scores) -> Scores:
    top = max(scores.values(), default=0) or 1
    return {key: score / top for key, score in scores.items()}
