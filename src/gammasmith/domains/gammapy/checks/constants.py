"""Finds the numbers that a script reports without computing them."""

from __future__ import annotations

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Any

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_PASS_THROUGH = ("float", "int", "round", "abs", "float64", "float32", "Quantity", "array")
_OWN_VALUE = ("to", "to_value", "item", "value")
MAX_DEPTH, MAX_VALUES = 8, 30


class Constants:
    """The values that an expression can have from literals alone, through any assignment in the script."""

    def __init__(self, script: str) -> None:
        self.tree = ast.parse(script)
        self._assigned: dict[str, list[ast.expr]] = defaultdict(list)
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    self._assign(target, node.value)
            elif isinstance(node, ast.AnnAssign) and node.value:
                self._assign(node.target, node.value)
        # Counters and accumulators start from a literal, but do not end as one.
        for node in ast.walk(self.tree):
            if isinstance(node, ast.AugAssign):
                self._assigned.pop(_name(node.target), None)
        for name, values in list(self._assigned.items()):
            if any(
                getattr(part, "id", None) == name for v in values if isinstance(v, ast.BinOp) for part in ast.walk(v)
            ):
                del self._assigned[name]

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for part, item in zip(target.elts, value.elts, strict=False):
                self._assign(part, item)
            return
        self._assigned[_name(target)].append(value)
        for key, item in _entries(value):
            self._assigned[f"{_name(target)}[{key!r}]"].append(item)

    def values(self, node: ast.expr, depth: int = 0) -> list[float]:
        return list(islice(self._values(node, depth + 1), MAX_VALUES)) if depth < MAX_DEPTH else []

    def _values(self, node: ast.expr, depth: int) -> Iterator[float]:
        if isinstance(node, ast.Constant):
            text = re.match(r"[+-]?\d*\.?\d+(?:e[+-]?\d+)?(?= |$)", str(node.value))
            yield from [float(text[0])] if text else []
        elif _is_unit(node):
            yield 1.0
        elif isinstance(node, ast.UnaryOp):
            yield from (
                -value if isinstance(node.op, ast.USub) else value for value in self.values(node.operand, depth)
            )
        elif isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            for left, right in product(self.values(node.left, depth), self.values(node.right, depth)):
                try:
                    yield float(_OPERATORS[type(node.op)](left, right))
                except (ArithmeticError, TypeError):
                    continue
        elif isinstance(node, ast.IfExp | ast.BoolOp):
            for branch in node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse):
                yield from self.values(branch, depth)
        elif isinstance(node, ast.Attribute) and node.attr in _OWN_VALUE:
            yield from self.values(node.value, depth)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _OWN_VALUE:
            yield from self.values(node.func, depth)
        elif isinstance(node, ast.Call) and node.args and _name(node.func).split(".")[-1] in _PASS_THROUGH:
            yield from self.values(node.args[0], depth)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get" and len(node.args) == 2:
            yield from self.values(node.args[1], depth)
        elif isinstance(node, ast.Name | ast.Subscript):
            for value in self._assigned.get(_name(node), []):
                yield from self.values(value, depth)
        else:
            for key, value in _entries(node):
                yield from self.values(value, depth) if key == "value" else []

    def of_key(self, key: str) -> list[float]:
        """What literals can put under `key` of a dictionary."""
        nodes = [value for node in ast.walk(self.tree) for name, value in _entries(node) if name == key]
        nodes += [value for name, values in self._assigned.items() if name.endswith(f"[{key!r}]") for value in values]
        return [value for node in nodes for value in self.values(node)]

    def printed_at(self, line: int) -> list[float]:
        """What literals can put into the output of the statement at `line`."""
        calls = [n for n in ast.walk(self.tree) if isinstance(n, ast.Call) and n.lineno <= line <= (n.end_lineno or 0)]
        return [value for call in calls[:1] for argument in call.args for value in self._shown(argument)]

    def _shown(self, node: ast.expr) -> list[float]:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return [float(n) for n in re.findall(r"[=:] *([+-]?\d+\.?\d*(?:e[+-]?\d+)?)", node.value)]
        if isinstance(node, ast.FormattedValue):
            return self.values(node.value)
        parts: list[ast.expr] = []
        if isinstance(node, ast.JoinedStr | ast.Tuple):
            parts = node.values if isinstance(node, ast.JoinedStr) else node.elts
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
            parts = [node.right]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "format":
            parts = [*node.args, *(keyword.value for keyword in node.keywords)]
        return [value for part in parts for value in self._shown(part)] or self.values(node)


def _name(node: ast.expr) -> str:
    return ast.unparse(node)


def _is_unit(node: ast.expr) -> bool:
    node = node.func if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "Unit" else node
    return isinstance(node, ast.Attribute) and _name(node.value) in ("u", "units", "astropy.units")


def _entries(node: ast.AST) -> list[tuple[Any, ast.expr]]:
    if isinstance(node, ast.Dict):
        return [(k.value, v) for k, v in zip(node.keys, node.values, strict=True) if isinstance(k, ast.Constant)]
    if isinstance(node, ast.Call) and _name(node.func) == "dict":
        return [(keyword.arg, keyword.value) for keyword in node.keywords]
    return []
