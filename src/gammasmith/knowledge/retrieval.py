"""From a request to the parts of the graph that serve it: search, rerank, anchor, expand, select."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from gammasmith.knowledge.advice import Adviser
from gammasmith.knowledge.embedding import Embedder
from gammasmith.knowledge.examples import Usage
from gammasmith.knowledge.graph import Graph, Kind, Node, Relation
from gammasmith.knowledge.search import Entry, Index, Query, Scores, best, fuse, keywords, with_compounds, words

_CLAUSE = re.compile(r"[,;:()\n?!]|\.\s|\b(?:and|then|with)\b")
_NUMBER = re.compile(r"(?<![A-Za-z\d])[-+]?\d[\d.]*(?:e[-+]?\d+)?(?![A-Za-z\d])")
_LONGEST_REQUEST = 8000
_MOST_CLAUSES = 24
_MOST_EMBEDDED = 3500
_ANCHORS = 10
_CANDIDATES = 60
_SELECTED = 36
_FLOOR = 0.15

# The edges that each kind of anchor is followed along, one hop for each relation, and the share of its score passed on.
_PATHS: dict[Kind, tuple[tuple[tuple[Relation, ...], float], ...]] = {
    "class": ((("depends",), 0.3), (("extends",), 0.1), (("contains", "depends"), 0.15)),
    "function": ((("depends",), 0.3),),
    "method": ((("depends",), 0.3),),
    "module": ((("contains",), 0.3),),
    "file": ((("contains",), 0.5), (("depends", "contains"), 0.1)),
}


def node_entries(graph: Graph) -> tuple[list[Entry], int]:
    """An entry for each node, and how many of the first are worth the time that embedding takes."""
    order: list[Kind] = ["class", "function", "constant", "method", "property", "module", "file"]
    nodes = sorted(
        graph.nodes.values(),
        key=lambda node: (order.index(node.kind), node.id.count(".") + node.id.count("::"), node.id),
    )
    entries = []
    for node in nodes:
        owner = graph.nodes[graph.owner(node.id)]
        body = " ".join([node.signature, node.doc[:1200], *(text[:300] for text in node.parameters.values())])
        title = " ".join(dict.fromkeys([node.name, *node.tags]))
        entries.append(Entry(node.id, title, node.summary, f"{' '.join(words(owner.name))} {body}"))
    return entries, min(sum(node.kind in order[:4] for node in nodes), _MOST_EMBEDDED)


@dataclass(frozen=True)
class Choice:
    """A class, function or constant to show, with its members, the most useful first."""

    subject: str
    members: list[str]
    score: float
    anchor: bool


@dataclass(frozen=True)
class Found:
    choices: list[Choice]
    similar: Scores
    """How close each example is."""


class Retriever:
    def __init__(
        self, graph: Graph, index: Index, examples: Index, embedder: Embedder | None, usage: Usage, off: frozenset[str]
    ) -> None:
        self._graph, self._index, self._embedder, self._usage, self._off = graph, index, embedder, usage, off
        self._examples = examples
        self._subjects = [n for n in graph.nodes.values() if n.kind in ("class", "function", "constant")]
        counts = Counter(word for node in self._subjects for word in set(keywords(node.name)))
        self._rarity = {word: math.log(1 + len(self._subjects) / count) for word, count in counts.items()}

    def find(self, request: str, adviser: Adviser | None = None) -> Found:
        request = request[:_LONGEST_REQUEST]
        advice = adviser.queries(request) if adviser and "queries" not in self._off else None
        queries = self._queries(request, advice)
        scores, hits = self._search(queries)
        if "rerank" not in self._off:
            scores = self._rerank(" ".join([request, *(advice[1] if advice else ())]), scores)
        anchors = self._anchors(request, scores, adviser)
        scores = {**scores, **anchors}
        similar = self._usage.similar(self._examples, queries, anchors)
        reached = {} if "expansion" in self._off else self._expand(anchors, hits, similar)
        selected = self._select(request, scores, anchors, reached, adviser)
        choices = [Choice(s, self._members(s, hits, similar), score, s in anchors) for s, score in selected.items()]
        return Found(choices, similar)

    def _queries(self, request: str, advice: tuple[str, list[str]] | None) -> list[Query]:
        """The whole request and each of its clauses, since one request asks for many things."""
        texts = [(request, words(request), 1.0)]
        if "queries" not in self._off:
            bare = _NUMBER.sub(" ", request)
            clauses = list(dict.fromkeys(part.strip() for part in _CLAUSE.split(bare) if keywords(part)))
            parts = clauses[:_MOST_CLAUSES] if len(clauses) > 1 else []
            texts = [(bare, with_compounds(keywords(bare)), 1.0)]
            texts += [(part, with_compounds(keywords(part)), 1 / len(parts)) for part in parts]
        if advice:
            texts.insert(0, (advice[0], with_compounds(keywords(" ".join(advice[1]))), 1.0))
        vectors = self._embedder.embed([text for text, _, _ in texts]) if self._embedder else None
        return [
            Query(() if "bm25" in self._off else terms, None if vectors is None else vectors[row], weight)
            for row, (_, terms, weight) in enumerate(texts)
        ]

    def _search(self, queries: list[Query]) -> tuple[Scores, Scores]:
        """Scores for the classes and functions, to which their members count; and scores for single nodes."""
        whole: Scores = defaultdict(float)
        by_clause: Scores = defaultdict(float)
        hits: Scores = defaultdict(float)
        for query in queries:
            rankings = [self._index.bm25(query.keywords, 200), self._index.dense(query.vector, 200)]
            is_whole = query.weight == 1
            # A clause of one word is weak evidence.
            trust = 1 if is_whole else 0.8 if len(query.keywords) != 1 else 0.5
            for node, score in fuse(rankings).items():
                hits[node] = max(hits[node], trust * score)
            for subject, score in fuse([self._by_subject(ranking) for ranking in rankings]).items():
                scores = whole if is_whole else by_clause
                scores[subject] = max(scores[subject], trust * score)
        return {subject: whole[subject] + by_clause[subject] for subject in {*whole, *by_clause}}, hits

    def _by_subject(self, ranking: Scores) -> Scores:
        scores: Scores = {}
        for name, score in ranking.items():
            owner = self._graph.owner(name)
            if self._graph.nodes[owner].kind not in ("module", "file"):
                scores[owner] = max(scores.get(owner, 0), score if owner == name else 0.75 * score)
        return scores

    def _rerank(self, request: str, scores: Scores) -> Scores:
        """Raises what the request spells out and what people use; lowers what is obscure or deprecated."""
        top = max(scores.values(), default=1) or 1
        terms = {term.removesuffix("s") for term in with_compounds(words(request))}
        written = set(re.findall(r"\w+", request))
        reranked, spelt = {}, {}
        for node in self._subjects:
            parts = keywords(node.name)
            said = {part for part in parts if part.removesuffix("s") in terms}
            said.update(part for pair in pairwise(parts) if "".join(pair) in terms for part in pair)
            share = sum(self._rarity[part] for part in said) / (sum(self._rarity[part] for part in set(parts)) or 1)
            if score := (scores.get(node.id, 0) / top + 0.4 * share**2) * self._standing(node):
                reranked[node.id], spelt[node.id] = score, said

        # One phrase must not fill the list with variants of one name, while another phrase goes unanswered.
        answered: set[str] = set()
        rarest = max(self._rarity.values(), default=1)
        for name in best(reranked, 2 * _CANDIDATES):
            if new := spelt[name] - answered:
                rarity = max(self._rarity[word] for word in new) / rarest
                reranked[name] += 0.3 * rarity * self._standing(self._graph.nodes[name]) ** 2
            elif spelt[name]:
                reranked[name] *= 0.6
            answered |= spelt[name]

        top = max(reranked.values(), default=1)
        reranked = {name: score / top for name, score in reranked.items()}
        for node in self._subjects:  # a name such as `Fit` is an everyday word too, unless it stands alone
            if node.name in written and (len(words(node.name)) > 1 or len(written) <= 3):
                reranked[node.id] = reranked.get(node.id, 0) + 2
        return reranked

    def _standing(self, node: Node) -> float:
        """How likely a script is to call `node` at all, from 0 to 1."""
        needed = len(self._graph.sources(node.id, "depends"))
        standing = 0.6 + 0.4 * min(1, math.log1p(needed) / math.log(20))
        if len(self._usage.examples) >= 10:  # a few scripts say nothing about what they leave out
            used = self._usage.counts[node.id]
            standing = 0.7 + 0.3 * min(1, math.log(used) / math.log(8)) if used else 0.55 * standing
        return standing * (0.3 if node.deprecated else 1) * (1 if node.doc or node.kind == "constant" else 0.6)

    def _about(self, names: list[str]) -> dict[str, str]:
        return {name: f"{self._graph.nodes[name].kind} | {self._graph.nodes[name].summary}" for name in names}

    def _anchors(self, request: str, scores: Scores, adviser: Adviser | None) -> Scores:
        if "anchors" in self._off:
            return {name: scores[name] for name in best(scores, _CANDIDATES)}
        offered = self._about(best(scores, _CANDIDATES))
        if adviser and (chosen := adviser.choose("anchors", request, offered, _ANCHORS)):
            return {name: max(scores[name], 0.7) for name in chosen}
        return {name: scores[name] for name in best(scores, _ANCHORS)}

    def _expand(self, anchors: Scores, hits: Scores, similar: Scores) -> Scores:
        """What the anchors lead to: along the graph's edges, and by being used in the same examples."""
        reached: Scores = defaultdict(float)
        for anchor, score in anchors.items():
            for relations, share in _PATHS.get(self._graph.nodes[anchor].kind, ()):
                ends = [anchor]
                for relation in relations:
                    ends = [target for node in ends for target in self._graph.targets(node, relation)]
                    if relation == "contains":  # only the members that the task is likely to call
                        ends = self._members(anchor, hits, similar)[:3]
                for end in dict.fromkeys(ends):
                    gain = score * share * self._standing(self._graph.nodes[end])
                    reached[end] += gain * (0.4 - min(reached[end], 0.4)) / 0.4  # many weak links are not a strong one
        for companion, share in self._usage.companions(similar).items():
            reached[companion] = 0.4 * reached[companion] + 1.8 * share
        return dict(reached)

    def _select(
        self, request: str, scores: Scores, anchors: Scores, reached: Scores, adviser: Adviser | None
    ) -> Scores:
        if "selection" in self._off:
            names = dict.fromkeys([*best(anchors), *best(reached), *best(scores)])
            return {name: 1 / (1 + rank / 10) for rank, name in enumerate(list(names)[:_CANDIDATES])}
        joint = {name: scores.get(name, 0) + reached.get(name, 0) for name in {*scores, *reached}}
        ranked = [name for name in best(joint, _CANDIDATES) if joint[name] >= _FLOOR]
        # The model's choice leads. The rest only fills what room is left, in case it overlooked something.
        chosen = adviser.choose("selection", request, self._about(ranked), 24) if adviser else None
        first = chosen or best(anchors, 3)
        return {name: joint[name] for name in list(dict.fromkeys([*first, *ranked]))[:_SELECTED]}

    def _members(self, subject: str, hits: Scores, similar: Scores) -> list[str]:
        """The members of a class that are worth their signatures."""
        nodes = self._graph.nodes
        used = self._usage.members(subject, similar)
        own = [name for name in self._graph.targets(subject, "contains") if nodes[name].kind == "method"]
        scores = {}
        for name in nodes[subject].members.values():
            if name in nodes and nodes[name].kind in ("method", "property") and not nodes[name].deprecated:
                call = nodes[name].call
                makes_one = call is not None and not call.bound and bool(nodes[name].returns)
                # With no examples to go by, a class is used through its factories, or its few own methods.
                guess = 0 if used else 0.25 * makes_one + (0.8 / len(own) if name in own else 0)
                seen = not self._usage.names or nodes[name].name in self._usage.names
                score = used.get(name, 0) + (0.8 if seen else 0.35) * hits.get(name, 0) + guess
                scores[name] = score * (0.7 if call is None else 1)
        return [name for name in best(scores, 8) if scores[name] >= 0.2]
