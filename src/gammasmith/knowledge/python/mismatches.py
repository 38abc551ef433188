"""Holds a script's imports, attributes and arguments against the graph."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gammasmith.knowledge.graph import Call, Graph, Node
from gammasmith.knowledge.python.reading import Invocation, Reading, Use, family, read_script
from gammasmith.knowledge.replacements import nearest, replacements
from gammasmith.knowledge.results import Mismatch
from gammasmith.texts import count, listing, one_line

if TYPE_CHECKING:
    from gammasmith.knowledge.examples import Usage


@dataclass(frozen=True)
class BadCall:
    line: int
    invocation: Invocation
    unknown: list[str] = field(default_factory=list)
    problem: str = ""


def _objection(invocation: Invocation, accepts: Call | None) -> BadCall | None:
    call, receiver = invocation.call, invocation.callee.receiver
    if accepts is None:
        return None
    given = [keyword.arg for keyword in call.keywords if keyword.arg]
    unknown = [name for name in given if accepts.keywords is not None and name not in accepts.keywords]
    if unknown:
        return BadCall(next(k.lineno for k in call.keywords if k.arg == unknown[0]), invocation, unknown)
    starred = len(given) < len(call.keywords) or any(isinstance(argument, ast.Starred) for argument in call.args)
    if starred or accepts.positional is None or (accepts.bound and receiver and receiver.form == "itself"):
        return None
    if len(call.args) > len(accepts.positional):
        allowed = count(len(accepts.positional), "positional argument")
        return BadCall(call.lineno, invocation, problem=f"takes at most {allowed}, not {len(call.args)}")
    filled = accepts.positional[: len(call.args)]
    if twice := [name for name in given if name in filled and accepts.keywords is not None]:
        return BadCall(call.lineno, invocation, problem=f"is given `{twice[0]}` twice, by position and by name")
    if missing := [name for name in accepts.required if name not in (*filled, *given)]:
        unnamed = [name for name in given if name not in accepts.positional and accepts.keywords is None]
        aside = f", and does not name {_quoted(unnamed)}" if unnamed else ""
        return BadCall(call.lineno, invocation, problem=f"needs {_quoted(missing)}{aside}")
    return None


def _bad_call(graph: Graph, invocation: Invocation) -> BadCall | None:
    """A call is wrong only if it is wrong for every class that its object may be of."""
    callee = invocation.callee
    found = _objection(invocation, graph.nodes[callee.node].call)
    for relative in family(graph, callee.receiver) if found and callee.receiver else ():
        if callee.name in relative.members:
            version = graph.nodes.get(relative.members[callee.name])
            if version is None or _objection(invocation, version.call) is None:
                return None
    return found


def faults(graph: Graph, reading: Reading) -> list[Use | BadCall]:
    calls = (_bad_call(graph, invocation) for invocation in reading.invocations if not invocation.guarded)
    return [*(use for use in reading.uses if use.missing and not use.guarded), *filter(None, calls)]


def _quoted(names: list[str]) -> str:
    return listing((f"`{name}`" for name in names), 8)


def missing_member(graph: Graph, usage: Usage, holder: Node, name: str, line: int, on_class: bool) -> Mismatch:
    offers = replacements(
        graph, holder, name, usage.changes(name, holder.id), usage.counts, on_class and holder.kind == "class"
    )
    message = f"`{holder.id}` has no `{one_line(name, 80)}` in {graph.package} {graph.version}."
    if offers:
        (first, target), *others = offers.items()
        signature = one_line(graph.nodes[target].signature, 300) if target else ""
        message += f" The nearest is `{first}{signature}`"
        message += f"; others are {_quoted([other for other, _ in others])}." if others else "."
    return Mismatch(line=line, message=message, nodes=[*filter(None, offers.values()), holder.id], name=name)


def unknown_keywords(graph: Graph, usage: Usage, node: Node, label: str, names: list[str], line: int) -> Mismatch:
    accepted = (node.call.keywords if node.call else None) or list(node.parameters)
    options = {name: node.parameters.get(name, "") for name in accepted if name in node.signature}
    near = list(dict.fromkeys(found for name in names for found in nearest(name, options, floor=0.45)[:1]))
    message = f"`{label}` takes no {_quoted(names)} in {graph.package} {graph.version}."
    # An argument often moves from the constructor to a method, or from one method to another.
    owner = graph.nodes[graph.owner(node.id)]
    siblings = [graph.nodes[n] for n in (owner.id, *owner.members.values()) if n in graph.nodes and n != node.id]
    siblings = [n for n in siblings if n is owner or usage.counts[n.id] or not usage.examples]
    takers = [n for n in siblings if n.call and set(names) <= set(n.call.keywords or n.parameters)][:2]
    if takers:
        message += f" {_quoted([n.name if n is owner else f'{owner.name}.{n.name}' for n in takers])} would take that."
    if near:
        message += f" The nearest {'is' if len(near) == 1 else 'are'} {_quoted(near)}."
    message += f" The signature is `{label}{one_line(node.signature, 600)}`."
    return Mismatch(line=line, message=message, nodes=[node.id, *(n.id for n in takers)], name=names[0])


def _describe(graph: Graph, usage: Usage, fault: Use | BadCall) -> Mismatch:
    if isinstance(fault, Use):
        holder = graph.nodes[fault.holder.node]
        return missing_member(graph, usage, holder, fault.name, fault.line, fault.holder.form == "itself")
    callee = fault.invocation.callee
    node = graph.nodes[callee.node]
    label = f"{graph.nodes[callee.receiver.node].name}.{node.name}" if callee.receiver else node.name
    if fault.unknown:
        return unknown_keywords(graph, usage, node, label, fault.unknown, fault.line)
    message = f"`{label}` {fault.problem}. The signature is `{label}{one_line(node.signature, 600)}`."
    return Mismatch(line=fault.line, message=message, nodes=[node.id])


def mismatches(graph: Graph, usage: Usage, script: str) -> list[Mismatch]:
    """In the order of the script; a fault that is repeated is told at its first line."""
    found: dict[str, Mismatch] = {}
    for fault in sorted(faults(graph, read_script(graph, script)), key=lambda fault: fault.line)[:200]:
        mismatch = _describe(graph, usage, fault)
        found.setdefault(mismatch.message, mismatch)
    return list(found.values())
