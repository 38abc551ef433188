"""Arguments of another type than the documented one. Docs can be wrong, so this is told only after a failure."""

from __future__ import annotations

import ast
import re

from gammasmith.knowledge.graph import Graph
from gammasmith.knowledge.python.reading import Reading, Value, family
from gammasmith.knowledge.results import Mismatch
from gammasmith.texts import one_line


def _made_by(reading: Reading) -> dict[str, ast.expr]:
    """What each variable holds, for those that are assigned only once."""
    nodes = list(ast.walk(reading.tree)) if reading.tree else []
    stored = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    pairs = ((node.targets[0], node.value) for node in nodes if isinstance(node, ast.Assign))
    return {name.id: value for name, value in pairs if isinstance(name, ast.Name) and stored.count(name.id) == 1}


def doubts(graph: Graph, reading: Reading) -> list[Mismatch]:
    variables = _made_by(reading)
    results: dict[ast.expr, Value | None] = {each.call: each.result for each in reading.invocations}
    classes = {node.name: node.id for node in graph.nodes.values() if node.kind == "class"}
    found = []
    for invocation in reading.invocations:
        node, call = graph.nodes[invocation.callee.node], invocation.call
        given = dict(zip((node.call.positional if node.call else None) or (), call.args, strict=False))
        given.update({keyword.arg: keyword.value for keyword in call.keywords if keyword.arg})
        for name, argument in given.items():
            stated = node.parameters.get(name, "").split(". ")[0]
            words = re.findall(r"\w+", stated)
            ours = [classes[word] for word in words if word in classes]
            maker = variables.get(argument.id, argument) if isinstance(argument, ast.Name) else argument
            if value := results.get(maker):
                kinds = [graph.nodes[value.node].name, *(relative.name for relative in family(graph, value))]
                kinds += [graph.nodes[ancestor].name for ancestor in graph.ancestors(value.node)]
                comparable = "ndarray" in words or (bool(ours) and "list" not in words)
            else:  # a class of another library, known only by its name
                kinds = [getattr(maker.func, "id", "") if isinstance(maker, ast.Call) else ""]
                comparable = bool(ours) and kinds[0][:1].isupper() and " or " not in stated
            if comparable and not any(word in kind for word in words if word[0].isupper() for kind in kinds):
                label = node.name if node.kind != "method" else ".".join(node.id.split(".")[-2:])
                message = f"`{name}` of `{label}` is documented as {one_line(stated, 100)}, but is given a {kinds[0]}."
                for other in ours[:1]:
                    message += f" See `{other}{one_line(graph.nodes[other].signature, 300)}`."
                found.append(Mismatch(line=argument.lineno, message=message, nodes=[node.id, *ours[:1]]))
    return found[:4]
