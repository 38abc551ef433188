"""One installed library, and all that a run asks of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gammasmith.errors import GammasmithError
from gammasmith.knowledge import cards, diagnosis
from gammasmith.knowledge.advice import Adviser
from gammasmith.knowledge.cache import Notify, Unavailable
from gammasmith.knowledge.embedding import Embedder
from gammasmith.knowledge.examples import Shelf, Usage
from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.results import Context, Diagnosis, Lookup, Mismatch
from gammasmith.knowledge.retrieval import Retriever, node_entries
from gammasmith.knowledge.search import Entry, Index, best, words
from gammasmith.records import Failure
from gammasmith.texts import plain, render

if TYPE_CHECKING:
    from gammasmith.llm import Model

BUDGET = 16_000
"""In characters, which is about 4,000 tokens."""


def check_query(query: str, budget: int) -> None:
    if not any(character.isalnum() for character in query):
        raise GammasmithError('The query is empty. Say what you look for, as in: gammasmith lookup "fit a spectrum".')
    if budget < 1:
        raise GammasmithError("The budget must be a positive number of characters. Correct --budget.")


@dataclass(frozen=True)
class Language:
    """How scripts and their failures are read."""

    name: str
    mismatches: Callable[[Graph, Usage, str], list[Mismatch]]
    evidence: Callable[[Graph, Usage, str, Failure], diagnosis.Evidence]
    comment: str = "#"


class Library:
    """The search indexes are loaded, or built in `folder`, when they are first needed."""

    def __init__(
        self,
        graph: Graph,
        shelf: Shelf,
        language: Language,
        folder: Path,
        notify: Notify,
        off: frozenset[str] = frozenset(),
        notes: tuple[str, ...] = (),
    ) -> None:
        self.graph, self.package, self.version = graph, graph.package, graph.version
        self.notes = list(notes)
        self._shelf, self._language, self._folder, self._notify, self._off = shelf, language, folder, notify, off
        self._usage = Usage(graph, shelf)

    def context(self, request: str, model: Model | None = None, budget: int = BUDGET) -> Context:
        """The reference that `request` needs, in at most `budget` characters."""
        if "graph" in self._off:
            return Context()
        choices = self._retriever.find(request, self._adviser(model)).choices
        found = cards.reference(self.graph, choices, budget)
        why = f"The budget of {budget} characters holds no entry." if choices else f"Nothing in {self.package} matches."
        return Context(text=found.text, nodes=found.nodes, notes=self.notes + ([] if found.text else [why]))

    def examples(self, request: str, model: Model | None = None, budget: int = BUDGET) -> Context:
        """A few whole examples: first the folders are chosen, then files in them."""
        usage, adviser = self._usage, self._adviser(model)
        if "examples" in self._off or not usage.examples:
            return Context(notes=self.notes)
        found = self._retriever.find(request)
        overhead = len(self._examples_text([]))
        sizes = {path: len(self._examples_text([path])) - overhead for path in usage.examples}
        similar = {path: score for path, score in found.similar.items() if sizes[path] <= budget - overhead}

        folders = usage.best_folders(similar, 30)
        about = {folder: usage.about(folder, similar) for folder in folders}
        opened = adviser.choose("example-folders", request, about, 4) if adviser and len(folders) > 4 else None
        paths = [path for path in best(similar) if usage.examples[path].folder in (opened or folders[:4])][:40]
        about = {path: f"{usage.examples[path].title}: {usage.examples[path].summary}" for path in paths}
        picked = adviser.choose("examples", request, about, 3) if adviser and len(paths) > 1 else None
        if picked is None:
            wanted = {choice.subject: choice.score**2 for choice in found.choices}
            picked = usage.covering({path: sizes[path] for path in paths}, similar, wanted, budget - overhead)

        kept: list[str] = []
        for path in picked:
            if len(self._examples_text([*kept, path])) <= budget:
                kept.append(path)
        if not kept:
            return Context(notes=[*self.notes, "No example fits the request and the budget."])
        return Context(text=self._examples_text(kept), nodes=kept, notes=self.notes)

    def lookup(self, query: str, budget: int = BUDGET) -> Lookup:
        """What a model would be given for `query`: the reference, then examples."""
        parts = [self.context(query, budget=budget), self.examples(query, budget=budget)]
        return Lookup(
            package=self.package,
            version=self.version,
            context="\n".join(part.text for part in parts if part.text),
            nodes=parts[0].nodes,
            examples=parts[1].nodes,
            notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    def mismatches(self, script: str) -> list[Mismatch]:
        """All that `script` asks of the library and the installed version does not have."""
        return [] if "api-check" in self._off else self._language.mismatches(self.graph, self._usage, script)

    def diagnose(self, script: str, failure: Failure, model: Model | None = None) -> Diagnosis:
        if "error-rag" in self._off:
            return Diagnosis(route="direct", reason="The stage error-rag is switched off.")

        def search(text: str) -> list[str]:
            return [choice.subject for choice in self._retriever.find(text).choices]

        evidence = self._language.evidence(self.graph, self._usage, script, failure)
        return diagnosis.diagnose(self.graph, self._usage, script, failure, evidence, search, self._adviser(model))

    def _adviser(self, model: Model | None) -> Adviser | None:
        return Adviser(model, self.graph) if model else None

    def _examples_text(self, paths: list[str]) -> str:
        examples = [self._usage.examples[path] for path in paths]
        values = {"package": self.package, "version": self.version, "language": self._language}
        return plain(render("knowledge/prompts/examples.md.j2", examples=examples, **values))

    @cached_property
    def _retriever(self) -> Retriever:
        embedder = None
        try:
            embedder = None if "dense" in self._off else Embedder(self._notify)
        except Unavailable as error:
            self.notes.append(f"Searching by keywords alone: {error}.")
            self._notify(self.notes[-1])

        def index(entries: list[Entry], embedded: int, what: str) -> Index:
            texts = [f"{' '.join(words(entry.title))}: {entry.summary}" for entry in entries[:embedded]]
            return Index(entries, embedder.stored(texts, self._folder, what) if embedder and texts else None)

        nodes = index(*node_entries(self.graph), self.package)
        examples = index(self._shelf.entries(), len(self._shelf.examples), "the examples")
        return Retriever(self.graph, nodes, examples, embedder, self._usage, self._off)
