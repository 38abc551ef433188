"""What only the source code tells: attributes set on objects, and where `**kwargs` go."""

from __future__ import annotations

import ast
import inspect
import sys
import tokenize
from collections.abc import Iterator
from functools import cache
from typing import Any

Function = (ast.FunctionDef, ast.AsyncFunctionDef)


@cache
def _definitions(module: str) -> dict[str, list[ast.AST]]:
    """The classes and functions of a module by qualified name, and the module itself under ""."""
    try:
        with tokenize.open(sys.modules[module].__file__ or "") as file:
            tree = ast.parse(file.read())
    except (KeyError, AttributeError, OSError, SyntaxError, ValueError):
        return {}
    found: dict[str, list[ast.AST]] = {"": [tree]}

    def collect(parent: ast.AST, prefix: str) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, (ast.ClassDef, *Function)):
                found.setdefault(prefix + node.name, []).append(node)
            if isinstance(node, ast.ClassDef):
                collect(node, f"{prefix}{node.name}.")
            elif isinstance(node, (ast.If, ast.Try)):
                collect(node, prefix)

    collect(tree, "")
    return found


def tree_of(thing: Any) -> ast.AST | None:
    found = _definitions(str(getattr(thing, "__module__", ""))).get(getattr(thing, "__qualname__", "?"), [])
    return found[0] if len(found) == 1 else None


def _stores(tree: ast.AST) -> Iterator[ast.Attribute]:
    return (n for n in ast.walk(tree) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store))


def _sets_any_attribute(node: ast.AST) -> bool:
    def named(node: ast.AST) -> str:
        return named(node.func) if isinstance(node, ast.Call) else getattr(node, "id", getattr(node, "attr", ""))

    if isinstance(node, (ast.Subscript, ast.Attribute)) and named(node.value) in ("__dict__", "vars"):
        return isinstance(node.ctx, ast.Store) or named(node) in ("update", "setdefault")
    if isinstance(node, ast.Assign):
        return "__dict__" in [getattr(part, "attr", "") for part in (*node.targets, node.value)]
    return isinstance(node, ast.Call) and named(node) in ("setattr", "__setattr__")


@cache
def object_fields(cls: type) -> tuple[frozenset[str], bool]:
    """The attributes that the body of `cls` sets, and whether it may set others."""
    tree = tree_of(cls)
    if tree is None:
        return frozenset(), cls.__module__ not in ("builtins", "abc", "collections.abc", "typing")
    names, dynamic = {node.attr for node in _stores(tree)}, "__getattr__" in vars(cls)
    for node in ast.walk(tree):
        if _sets_any_attribute(node):
            dynamic = True
        elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            names.add(node.target.id)
    return frozenset(names), dynamic or "__getattribute__" in vars(cls)


def set_from_outside(module: str) -> dict[str, set[str]]:
    """For each name that a function of `module` mentions, the attributes it sets on objects other than `self`.

    The names are in lower case without underscores, so that a variable `data_store` matches the class `DataStore`.
    """
    found: dict[str, set[str]] = {}
    for trees in _definitions(module).values():
        for tree in (tree for tree in trees if isinstance(tree, Function)):
            stored = {node.attr for node in _stores(tree) if getattr(node.value, "id", "") != "self"}
            for node in ast.walk(tree) if stored else ():
                if isinstance(node, (ast.Name, ast.Attribute)):
                    name = node.id if isinstance(node, ast.Name) else node.attr
                    found.setdefault(name.replace("_", "").lower(), set()).update(stored)
    return found


def set_by_string(module: str) -> set[str]:
    """The names that `module` lists, if it uses `setattr` on objects that it holds: these may be of any class."""
    nodes = [node for tree in _definitions(module).get("", []) for node in ast.walk(tree)]
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "setattr"]
    if not any(call.args and isinstance(call.args[0], ast.Attribute) for call in calls):
        return set()
    items = (item for node in nodes if isinstance(node, (ast.List, ast.Tuple)) for item in node.elts)
    return {item.value for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)}


def names_used(cls: Any) -> set[str]:
    tree = tree_of(cls)
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} if tree else set()


def fate_of_kwargs(function: Any, name: str) -> tuple[str, set[str]]:
    """Whether `**name` goes to "super", is "checked" on the spot, or is "unknown"; and the keys that are named."""
    tree = tree_of(inspect.unwrap(function))
    if not isinstance(tree, Function):
        return "unknown", set()
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
    fates, keys = set(), set()
    for node in parents:
        if not (isinstance(node, ast.Name) and node.id == name):
            continue
        parent = parents[node]
        above = parents.get(parent)
        key = parent.slice if isinstance(parent, ast.Subscript) else None
        if isinstance(parent, ast.Attribute) and isinstance(above, ast.Call) and above.args:
            key = above.args[0] if parent.attr in ("get", "pop", "setdefault") else None
        if isinstance(parent, ast.Compare):
            key = parent.left
        if isinstance(key, ast.Constant):
            keys.add(str(key.value))
        elif isinstance(parent, ast.keyword) and isinstance(above, ast.Call):
            fates.add("super" if ast.unparse(above.func) == f"super().{tree.name}" else "unknown")
        elif isinstance(parent, (ast.Attribute, ast.Subscript, ast.Compare, ast.For, ast.comprehension)):
            fates.add("checked")
        else:
            fates.add("unknown")
    if fates == {"checked"} and any(isinstance(node, ast.Raise) for node in parents):
        words = {n.value for n in parents if isinstance(n, ast.Constant) and isinstance(n.value, str)}
        return "checked", {word for word in words if word.isidentifier()}
    return ("super" if fates == {"super"} else "unknown"), keys
