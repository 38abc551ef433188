"""The steps that a model can make. Each gives None if its reply is unusable, and the caller falls back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, get_args

from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.results import Route
from gammasmith.llm import Prompt
from gammasmith.records import Failure
from gammasmith.texts import one_line, render

if TYPE_CHECKING:
    from gammasmith.llm import Model

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError("not a list of texts")
    return [one_line(item, 300) for item in value]


class Adviser:
    def __init__(self, model: Model, graph: Graph) -> None:
        self._model, self._graph = model, graph

    def _prompt(self, template: str, properties: dict[str, Any], **values: Any) -> Prompt:
        system = render("knowledge/prompts/system.md.j2", package=self._graph.package, version=self._graph.version)
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        return Prompt(system, render(f"knowledge/prompts/{template}.md.j2", **values), schema)

    def queries(self, request: str) -> tuple[str, list[str]] | None:
        """A semantic query and keywords."""

        def read(answer: dict[str, Any]) -> tuple[str, list[str]]:
            [semantic], terms = _texts([answer.get("semantic")]), _texts(answer.get("keywords"))
            if not semantic or not terms:
                raise ValueError("an empty query")
            return semantic, terms[:30]

        prompt = self._prompt("queries", {"semantic": _TEXT, "keywords": _TEXTS}, request=request)
        return self._model.consult("queries", prompt, read)

    def choose(self, purpose: str, request: str, options: Mapping[str, str], limit: int) -> list[str] | None:
        """Up to `limit` keys of `options`. A name that was not offered is dropped."""

        def read(answer: dict[str, Any]) -> list[str]:
            chosen = [name for name in dict.fromkeys(_texts(answer.get("chosen"))) if name in options]
            if not chosen:
                raise ValueError("nothing that was offered")
            return chosen[:limit]

        if not options:
            return None
        listing = "\n".join(f"{name} | {one_line(about, 160)}" for name, about in options.items())
        prompt = self._prompt("choose", {"chosen": _TEXTS}, step=purpose, request=request, listing=listing, limit=limit)
        return self._model.consult(purpose, prompt, read)

    def route(self, script: str, failure: Failure, candidates: list[str]) -> tuple[Route, list[str], str] | None:
        """The route of a repair, the nodes to read first, and why."""

        def read(answer: dict[str, Any]) -> tuple[Route, list[str], str]:
            route: Any = answer.get("route")
            if route not in get_args(Route):
                raise ValueError("not a route")
            nodes = [node.id for name in _texts(answer.get("nodes", [])) if (node := self._graph.find(name))]
            return route, nodes, one_line(str(answer.get("reason", "")), 200)

        listing = "\n".join(f"{name} | {one_line(self._graph.nodes[name].summary, 120)}" for name in candidates)
        properties = {"route": {"enum": list(get_args(Route))}, "nodes": _TEXTS, "reason": _TEXT}
        prompt = self._prompt("route", properties, script=script[:20_000], failure=failure, listing=listing)
        return self._model.consult("repair-route", prompt, read)
