"""The class of what a function returns, where its source proves it. Docstrings are too often wrong to judge by."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from typing import Any

from . import source

OWN = "<self>"
_DEPTH = 4


def _own_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a function, without those of the functions inside it."""
    for child in ast.iter_child_nodes(tree):
        yield child
        if not isinstance(child, (*source.Function, ast.Lambda, ast.ClassDef)):
            yield from _own_nodes(child)


def _agreed(found: list[Any]) -> Any:
    return found[0] if found and all(other is found[0] for other in found) else None


def proven(function: Any, owner: type | None, depth: int = 0) -> Any:
    """A class, OWN for the class that a method of `owner` is called on, or None."""
    tree = source.tree_of(function) if inspect.isfunction(function) and depth < _DEPTH else None
    # A decorator may return anything, and a coroutine or generator is not what it hands out.
    if not isinstance(tree, ast.FunctionDef) or hasattr(function, "__wrapped__"):
        return None
    nodes = list(_own_nodes(tree))
    if any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes):
        return None
    assigned = {node.targets[0]: node.value for node in nodes if isinstance(node, ast.Assign)}
    arguments = {node.arg for node in nodes if isinstance(node, ast.arg)}

    def class_of(node: ast.AST | None, seen: tuple[str, ...] = ()) -> Any:
        if isinstance(node, ast.Name):
            if node.id in arguments or node.id in seen:
                return OWN if node.id == "self" else None
            stores = [n for n in nodes if isinstance(n, ast.Name) and n.id == node.id and isinstance(n.ctx, ast.Store)]
            return _agreed([class_of(assigned.get(store), (*seen, node.id)) for store in stores])
        if not isinstance(node, ast.Call):
            return None
        callee = ast.unparse(node.func)
        head, _, method = callee.partition(".")
        if any(isinstance(n, ast.Name) and n.id == head and isinstance(n.ctx, ast.Store) for n in nodes):
            return None
        if callee in ("cls", "self.__class__", "type(self)"):
            return OWN
        thing = owner if head in ("cls", "self") else None if head in arguments else function.__globals__.get(head)
        if not inspect.isclass(thing):
            return None
        if not method:
            return None if head == "self" else thing
        raw = inspect.getattr_static(thing, method, None)
        result = proven(getattr(raw, "__func__", raw), thing, depth + 1) if inspect.isroutine(raw) else None
        return thing if result is OWN and head not in ("cls", "self") else result

    return _agreed([class_of(node.value) for node in nodes if isinstance(node, ast.Return)])
