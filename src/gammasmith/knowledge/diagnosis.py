"""After a failure: repair directly, read up to three nodes first, or stop because the environment is at fault."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from gammasmith.knowledge import cards
from gammasmith.knowledge.advice import Adviser
from gammasmith.knowledge.examples import Usage
from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.replacements import nearest
from gammasmith.knowledge.results import Diagnosis, Mismatch
from gammasmith.records import Failure
from gammasmith.texts import one_line

MOST_NODES = 3


@dataclass(frozen=True)
class Evidence:
    """What the reader of a language makes of a failure."""

    environment: str
    """Why no script can succeed, if that is certain."""
    here: list[Mismatch]
    elsewhere: list[Mismatch]
    doubts: list[Mismatch]
    """What the documentation speaks against, though it may be right."""
    suspects: list[str]
    """The nodes that the failed statement uses or the message names."""
    in_library: bool
    may_be_environment: bool


def _candidates(evidence: Evidence) -> list[str]:
    """The likeliest replacement for each fault of the failed statement, then for the faults that would come next."""
    here, elsewhere = ([m.nodes for m in group if m.nodes] for group in (evidence.here, evidence.elsewhere))
    first = [nodes[0] for nodes in here] or evidence.suspects[:2]
    doubted = [doubt.nodes[0] for doubt in evidence.doubts if here or evidence.suspects]
    rest = [node for nodes in here for node in nodes[1:]] if here else evidence.suspects
    return list(dict.fromkeys([*first, *(nodes[0] for nodes in elsewhere), *doubted, *rest]))


def _text(graph: Graph, usage: Usage, nodes: list[str], evidence: Evidence) -> str:
    """Each node beside its class."""
    known = [*evidence.here, *evidence.elsewhere]
    gone = list(dict.fromkeys(mismatch.name for mismatch in known if mismatch.name))
    members: dict[str, list[str]] = {}
    focus = []
    for name in (name for name in nodes if graph.nodes[name].kind != "module" or name == nodes[0]):
        # An inherited member is shown under the class that the script uses.
        holders = [m.nodes[-1] for m in known if m.nodes and name in graph.nodes[m.nodes[-1]].members.values()]
        holder = holders[0] if holders and graph.owner(name) != name else graph.owner(name)
        members.setdefault(holder, []).extend([name] if holder != name else [])
        focus += [name, *(near for old in gone for near in nearest(old, graph.nodes[name].parameters)[:1])]
    blocks = []
    for subject, shown in members.items():
        if subject in nodes:  # a class is of little use without the methods that it is used through
            used = usage.members(subject, {})
            shown += [name for name in sorted(used, key=lambda name: -used[name]) if name not in shown][:2]
        blocks.append(cards.card(graph, subject, shown, cards.FULL, focus, about_members=subject not in nodes))
    changes = [usage.changes(m.name, m.nodes[-1]) for m in known if m.name and m.nodes]
    notes = [entry for entries in changes[:4] for entry in sorted(entries, key=_release, reverse=True)[:2]]
    if notes:
        blocks.append("\n".join(["From the release notes:", *(f"  {entry}" for entry in dict.fromkeys(notes))]))
    faults = "\n".join([*map(str, evidence.here), *(f"Perhaps also {doubt}" for doubt in evidence.doubts)])
    return cards.wrapped(graph, [faults, *blocks] if faults else blocks)


def _release(entry: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", entry.partition(":")[0])]


def diagnose(
    graph: Graph,
    usage: Usage,
    script: str,
    failure: Failure,
    evidence: Evidence,
    search: Callable[[str], list[str]],
    adviser: Adviser | None,
) -> Diagnosis:
    if evidence.environment:
        return Diagnosis(route="environment", reason=evidence.environment)
    nodes = _candidates(evidence)
    if not nodes and evidence.in_library:
        nodes = search(f"{failure.source} {one_line(failure.message, 500)}")[:MOST_NODES]
    reason = f"The failure involves {graph.package}."
    # A mismatch on the failed line leaves nothing to decide.
    if evidence.here:
        reason = f"The failed line does not match {graph.package} {graph.version}."
    elif adviser and (advice := adviser.route(script, failure, nodes[:12])):
        route, asked, why = advice
        if route == "environment" and evidence.may_be_environment:
            return Diagnosis(route=route, reason=why or "The model holds the environment at fault.")
        if route == "direct" and not evidence.elsewhere:
            return Diagnosis(route=route, reason=why or "The model needs no reference.")
        if route == "retrieve":
            nodes, reason = list(dict.fromkeys([*asked, *nodes])), why or reason
    if not nodes:
        return Diagnosis(route="direct", reason=f"Nothing in the failure points at {graph.package}.")
    nodes = nodes[:MOST_NODES]
    return Diagnosis(route="retrieve", reason=reason, text=_text(graph, usage, nodes, evidence), nodes=nodes)
