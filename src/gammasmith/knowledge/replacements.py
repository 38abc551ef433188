"""What the installed version offers in place of a name that it does not have."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from gammasmith.knowledge.graph import Graph, Node
from gammasmith.knowledge.search import best, keywords, words


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in keywords(text)}


def _abbreviates(short: str, parts: Sequence[str]) -> bool:
    """Whether `short` joins the beginnings of the first `parts`, as "emin" does those of "energy min"."""
    if not short or not parts:
        return not short
    sizes = range(1, min(len(short), len(parts[0])) + 1)
    return any(parts[0].startswith(short[:size]) and _abbreviates(short[size:], parts[1:]) for size in sizes)


def _contracts(short: Sequence[str], long: Sequence[str]) -> bool:
    """Whether each word of `short` is that of `long` with letters left out, as "std dev" is "standard deviation"."""
    pairs = zip(short, long, strict=False)
    return len(short) == len(long) > 1 and all(re.match(".*?".join(map(re.escape, a[:8])), b[:40]) for a, b in pairs)


def nearest(
    gone: str, options: Mapping[str, str], hints: Mapping[str, float] | None = None, floor: float = 0.25
) -> list[str]:
    """The names in `options` (name → what it does), the likeliest to stand for `gone` first.

    A slip of the pen is spelt alike. A renamed thing shares words with its old name, or explains itself in them.
    """
    wanted = _stems(gone)
    names = {name: _stems(name) for name in options}
    texts = {name: _stems(text) | names[name] for name, text in options.items()}
    counts = Counter(word for text in texts.values() for word in text & wanted)
    weights = {word: math.log(1 + len(options) / (1 + counts[word])) for word in wanted}
    total = sum(weights.values()) or 1
    short = "".join(words(gone))[:24]
    scores = {}
    for name in options:
        spelling = SequenceMatcher(None, gone.lower()[:100], name.lower()).ratio()
        in_name = sum(weights[word] for word in wanted & names[name]) / total
        in_text = sum(weights[word] for word in wanted & texts[name]) / total
        precision = len(wanted & names[name]) / (len(names[name]) or 1)
        score = 1.5 * spelling**4 + 0.5 * in_name + 0.3 * precision + in_text + (hints or {}).get(name, 0)
        phrase = keywords(options[name][:200])
        if (len(short) > 3 and _abbreviates(short, words(name))) or _contracts(words(name), words(gone)):
            score += 0.8
        elif len(short) > 5 and any(_abbreviates(short, pair) for pair in pairwise(phrase)):
            score += 0.5
        scores[name] = score
    return [name for name in best(scores) if scores[name] >= floor]


def _about(node: Node) -> str:
    return f"{node.doc[:600]} {' '.join(node.parameters)} {' '.join(node.parameters.values())[:600]}"


def replacements(
    graph: Graph, holder: Node, gone: str, changes: Sequence[str], used: Mapping[str, int], on_class: bool = False
) -> dict[str, str]:
    """A few names that may stand for `holder`'s missing member, each with its node or "".

    `changes` are the release notes that mention it, and `used` says how many examples use each node.
    """
    nodes = graph.nodes
    offered = {name: target for name, target in holder.members.items() if not name.startswith("_")}
    if holder.kind == "module":
        everywhere = [node for node in nodes.values() if graph.owner(node.id) == node.id]
        if moved := [node for node in everywhere if node.name == gone]:
            return {node.id: node.id for node in moved[:3]}
        local = {target for target in offered.values() if target}
        offered = {node.name: node.id for node in everywhere} | {n: target for n, target in offered.items() if target}
    else:
        local = set(offered.values())
        offered |= {} if on_class else {name: "" for name in holder.fields if name[0] != "_"}
    mentioned = {word for entry in changes for word in re.findall(r"(?<=[`.])\w+|\w+_\w+|[A-Z]\w+[A-Z]\w+", entry)}
    hints = {}
    for name, target in offered.items():
        node = nodes.get(target)
        hints[name] = 0.4 * (name in mentioned and name != holder.name) + 0.06 * min(math.log1p(used.get(target, 0)), 3)
        if node is None:
            hints[name] -= 0.1  # nothing is known of it but its name
            continue
        hints[name] += 0.6 * (len(words(gone)) > 1 and gone in re.findall(r"\w+", node.doc)) - 0.5 * bool(
            node.deprecated
        )
        if holder.kind == "module":  # a class gives way to a class, and mostly in the same module
            hints[name] -= 0.3 * (target not in local and holder.id != graph.package) + 0.3 * (
                gone[0].isupper() != name[0].isupper()
            )
        elif on_class:  # what was called on the class needs no object
            hints[name] += 0.15 if node.call and not node.call.bound else -0.3
    options = {name: _about(nodes[target]) if target in nodes else "" for name, target in offered.items()}
    found = nearest(gone, options, hints)[:3]
    if holder.kind == "module":
        return {offered[name]: offered[name] for name in found}
    offers = {f"{holder.name}.{name}": offered[name] if offered[name] in nodes else "" for name in found}
    elsewhere = [node.id for node in nodes.values() if node.name == gone and node.kind != "module"]
    return offers | {name: name for name in elsewhere if len(elsewhere) <= 2}
