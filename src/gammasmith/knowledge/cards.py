"""Writes nodes out for a model to read, in as much detail as a budget allows."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from gammasmith.knowledge.graph import Graph, Node
from gammasmith.knowledge.results import Context
from gammasmith.knowledge.retrieval import Choice
from gammasmith.texts import listing, one_line, plain, render

BRIEF, PARAMETERS, FULL = range(3)
_SHARE_OF_SIGNATURES = 0.75


def _notice(node: Node) -> str:
    return f" DEPRECATED ({one_line(node.deprecated, 200)})" if node.deprecated else ""


def _parameters(node: Node, indent: str, limit: int, focus: Sequence[str]) -> list[str]:
    return [
        f"{indent}{name}: {one_line(text, 900 if name in focus else limit)}"
        for position, (name, text) in enumerate(node.parameters.items())
        if position < 24 or name in focus
    ]


def _options(node: Node, indent: str) -> list[str]:
    """The texts that a parameter may be, which a signature does not show and a model tends to invent."""
    lines = []
    for name, text in node.parameters.items():
        options = dict.fromkeys(re.findall(r"""["']([\w.+-]+)["']""", text))
        if len(options) > 2:
            lines.append(f"{indent}{name}: {listing(map(repr, options), 12)}")
    return lines


def _text(node: Node, indent: str, limit: int) -> list[str]:
    """The docstring beyond its summary, cut at the end of a line."""
    rest = node.doc.partition("\n\n")[2]
    rest = rest if len(rest) <= limit else rest[:limit].rpartition("\n")[0]
    rest = re.sub(r"\n\w+:\s*$", "", rest)  # a heading whose text was cut
    return [line for line in textwrap.indent(rest, indent).splitlines() if line.strip()]


def _member(node: Node, owner: Node, detail: int, focus: Sequence[str]) -> list[str]:
    on_class = node.call is not None and not node.call.bound
    separator = "::" if on_class and "::" in node.id else "."
    # Each further line of a signature is an overload.
    signatures = node.signature[:1200].split("\n")[: (2, 4, None)[detail]]
    head = "\n".join(f"  {owner.name if on_class else ''}{separator}{node.name}{form}" for form in signatures)
    if node.returns:
        head += f" -> {owner.name if node.returns.startswith('<') else node.returns.rpartition('.')[2]}"
    summary = f"  # {one_line(node.summary, 140)}" if detail > BRIEF and node.summary else ""
    lines = [head + summary + _notice(node)]
    if detail == FULL:
        lines += _parameters(node, "      ", 260, focus) + (_text(node, "      ", 700) if node.id in focus else [])
    return lines


def shown_members(members: Sequence[str], detail: int) -> Sequence[str]:
    return members[: (3, 5, None)[detail]]


def card(
    graph: Graph,
    subject: str,
    members: Sequence[str],
    detail: int,
    focus: Sequence[str] = (),
    about_members: bool = False,
) -> str:
    """One class, function or module. What `focus` names is never cut short."""
    node = graph.nodes[subject]
    lines = [f"{node.kind} {node.id}{node.signature[:1500]}{_notice(node)}"]
    if node.summary:
        lines.append(f"  {one_line(node.summary, 110 if detail == BRIEF else 240)}")
    if detail == FULL and not about_members:
        lines += _text(node, "  ", 900)
    if detail > BRIEF and not about_members:
        lines += _parameters(node, "    ", 240 if detail == PARAMETERS else 500, focus)
    elif detail == BRIEF and not node.deprecated:
        lines += _options(node, "    ")
    shown = shown_members(members, detail)
    for position, member in enumerate(shown):
        lines += _member(graph.nodes[member], node, detail if position < 3 else min(detail, PARAMETERS), focus)
    others = [name for name, target in node.members.items() if target in graph.nodes and target not in shown]
    others.sort(key=lambda name: graph.owner(node.members[name]) != subject)
    if detail > BRIEF and others:
        lines.append(f"  Also: {listing(others, 14 if detail == PARAMETERS else 60)}")
    return plain("\n".join(lines))


def wrapped(graph: Graph, cards: Sequence[str]) -> str:
    text = "\n\n".join(cards)
    return render("knowledge/prompts/reference.md.j2", package=graph.package, version=graph.version, cards=text)


def reference(graph: Graph, choices: Sequence[Choice], budget: int) -> Context:
    """Signatures first, for as many as deserve them; what room is left goes to explaining the most useful."""
    room = budget - len(wrapped(graph, [])) - 20  # a docstring with backticks lengthens the fence
    cards: dict[str, tuple[str, int]] = {}

    def place(choice: Choice, detail: int, limit: float) -> None:
        text = card(graph, choice.subject, choice.members, detail)
        others = sum(len(other) + 2 for subject, (other, _) in cards.items() if subject != choice.subject)
        if others + len(text) <= limit:
            cards[choice.subject] = text, detail

    placed: list[Choice] = []
    for choice in choices:
        told = {member for earlier in placed for member in shown_members(earlier.members, BRIEF)}
        fresh = [member for member in choice.members if member not in told or graph.owner(member) == choice.subject]
        shorter = replace(choice, members=fresh)  # an inherited method is written out once
        place(shorter, BRIEF, room * _SHARE_OF_SIGNATURES if cards else room)
        placed += [shorter] if choice.subject in cards else []
    # A choice that stands far above the rest was asked for by name.
    if placed and all(placed[0].score > 1.5 * choice.score for choice in placed[1:]):
        place(placed[0], FULL, room)
    for detail in (PARAMETERS, FULL):
        for choice in sorted(placed, key=lambda choice: not choice.anchor):
            if cards[choice.subject][1] < detail:
                place(choice, detail, room)
    text = wrapped(graph, [text for text, _ in cards.values()])
    if not cards or len(text) > budget:
        return Context()
    nodes = [name for c in placed for name in (c.subject, *shown_members(c.members, cards[c.subject][1]))]
    return Context(text=text, nodes=list(dict.fromkeys(nodes)))
