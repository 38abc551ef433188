"""Imports every public module of a package, and describes what it finds as nodes and edges."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import calls, docstrings, returns, source

# Importing these runs programs or test suites, or brings in other people's code.
_NOT_API = re.compile(r"_.*|tests?|testing|test_.*|conftest|setup.*|extern(al)?|vendor(ed)?|examples?|benchmarks?")


def _submodules(module: ModuleType) -> list[str]:
    return [info.name for info in pkgutil.iter_modules(vars(module).get("__path__", []))]


def _import_all(package: str, progress: Callable[[int, int], None]) -> dict[str, ModuleType]:
    modules = {package: importlib.import_module(package)}
    queue = [package]
    for done, name in enumerate(queue):
        progress(done, 2 * len(queue))
        with contextlib.suppress(BaseException):  # a missing optional dependency, or even sys.exit()
            modules[name] = importlib.import_module(name)
            queue += [f"{name}.{part}" for part in _submodules(modules[name]) if not _NOT_API.fullmatch(part)]
    return modules


def _contents(module: ModuleType) -> dict[str, Any]:
    found = dict(vars(module))
    for name in found.get("__all__", ()):
        with contextlib.suppress(Exception):
            found[name] = getattr(module, name)  # it may be loaded lazily
    return found


def _is_function(thing: Any) -> bool:
    return inspect.isroutine(thing) or (callable(thing) and "__wrapped__" in getattr(thing, "__dict__", ()))


class _Walk:
    def __init__(self, package: str, modules: dict[str, ModuleType]) -> None:
        self.package, self.modules = package, modules
        self.nodes: dict[str, dict[str, Any]] = {}
        self.edges: dict[tuple[str, str, str], None] = {}
        self.ids = {id(module): name for name, module in reversed(modules.items())}
        self.things: dict[str, Any] = {}
        self.outside: dict[str, set[str]] = {}
        self.by_string: dict[str, set[str]] = {}
        self._name_things()
        self.classes: dict[str, list[str]] = {}
        for name, thing in self.things.items():
            if inspect.isclass(thing):
                self.classes.setdefault(name.rpartition(".")[2], []).append(name)

    def _name_things(self) -> None:
        """Each thing goes by the shortest path under which it is offered, not merely imported."""
        offers = []
        for path, module in self.modules.items():
            exported = vars(module).get("__all__")
            for name, thing in _contents(module).items():
                if name.startswith("_") or inspect.ismodule(thing):
                    continue
                listed = exported is not None and name in exported
                if inspect.isclass(thing) or _is_function(thing):
                    home = str(getattr(thing, "__module__", ""))
                    if listed or f"{home}.".startswith(f"{self.package}."):
                        borrowed = not listed and not f"{home}.".startswith(f"{path}.")
                        alias = name != getattr(thing, "__name__", name)
                        offers.append(((borrowed, alias, path.count(".")), f"{path}.{name}", thing))
                elif listed and isinstance(thing, (dict, list, tuple)) and thing:
                    offers.append(((False, False, path.count(".")), f"{path}.{name}", thing))
            for name, stored in source.set_from_outside(path).items():
                self.outside.setdefault(name, set()).update(stored)
            self.by_string.setdefault(path.rpartition(".")[0], set()).update(source.set_by_string(path))
        for _, name, thing in sorted(offers, key=lambda offer: offer[:2]):
            if id(thing) not in self.ids and name not in self.modules:
                self.ids[id(thing)], self.things[name] = name, thing

    def _class_named(self, name: str) -> str:
        found = self.classes.get(name.rpartition(".")[2], [])
        ours = "." not in name or name.startswith(f"{self.package.split('.')[0]}.")
        return found[0] if len(found) == 1 and ours else ""

    def _add(self, name: str, kind: str, thing: Any, owner: type | None = None, **facts: Any) -> dict[str, Any]:
        doc = docstrings.doc_of(thing) if kind != "constant" else ""
        deprecated = docstrings.deprecation(thing, doc)
        node = {"id": name, "kind": kind, "doc": docstrings.prose(doc), "deprecated": deprecated, **facts}
        if kind in ("function", "method", "property"):
            stated = calls.annotated_return(thing) or docstrings.returned(doc)
            found = returns.proven(getattr(thing, "__func__", thing), owner)
            certain = returns.OWN if found is returns.OWN and owner else self.ids.get(id(found), "")
            node["returns"] = certain or (returns.OWN if stated == "Self" else self._class_named(stated))
            node["proven"] = bool(certain)
        self.nodes[name] = node
        self.edges[name.rpartition(".")[0], "contains", name] = None
        types = " ".join(text.split(". ")[0] for text in node.get("parameters", {}).values())
        annotations = str(getattr(thing, "__annotations__", "")) if kind in ("function", "method") else ""
        for word in [*re.findall(r"\b[A-Z]\w+", f"{types} {annotations}"), node.get("returns", "")]:
            if self._class_named(word) not in ("", name):
                self.edges[name, "depends", self._class_named(word)] = None
        return node

    def add_module(self, name: str, module: ModuleType) -> None:
        members = dict.fromkeys(_submodules(module), "")
        members.update({part: f"{name}.{part}" for part in members if f"{name}.{part}" in self.modules})
        members.update({part: self.ids.get(id(thing), "") for part, thing in _contents(module).items()})
        for loaded in [other for other in sys.modules if other.rpartition(".")[0] == name]:
            members.setdefault(loaded.rpartition(".")[2], "")
        dynamic = "__getattr__" in vars(module) or type(module) is not ModuleType
        self._add(name, "module", module, members=members, open=dynamic)

    def add_thing(self, name: str, thing: Any) -> None:
        if inspect.isclass(thing):
            self._add_class(name, thing)
        elif _is_function(thing):
            self._add(name, "function", thing, **calls.describe_call(thing, [thing]))
        else:
            entries = ", ".join(calls.brief(entry) for entry in list(thing)[:60])
            what = "dict with the keys" if isinstance(thing, dict) else "sequence of"
            self._add(name, "constant", thing, signature=f": {what} {entries}{', ...' * (len(thing) > 60)}")

    def _add_class(self, name: str, cls: type) -> None:
        members = dict.fromkeys(part for part in (*dir(type(cls)), *dir(cls)) if not part.startswith("__"))
        for part in members:
            holders = [base for base in cls.__mro__ if part in vars(base) and not part.startswith("_")]
            with contextlib.suppress(Exception):
                members[part] = self._add_member(name, cls, part, holders) if holders else None
        fields = set(self.by_string.get(str(cls.__module__).rpartition(".")[0], ()))
        dynamic = inspect.isfunction(cls.__new__)
        for base in cls.__mro__:
            stored, more = source.object_fields(base)
            fields |= stored | self.outside.get(base.__name__.replace("_", "").lower(), set())
            dynamic = dynamic or more
        values = [value if isinstance(value, list) else [value] for part, value in vars(cls).items() if part[0] != "_"]
        constructors = [vars(base)["__init__"] for base in cls.__mro__ if "__init__" in vars(base)]
        node = self._add(name, "class", cls, **calls.describe_call(cls, constructors))
        node.update(
            doc=node["doc"] or docstrings.prose(docstrings.doc_of(vars(cls).get("__init__", cls))),
            members={part: target or "" for part, target in members.items()},
            fields=sorted(fields - set(members)),
            tags=[text for texts in values for text in texts if isinstance(text, str) and len(text) < 40][:12],
            open=hasattr(type(cls), "__getattr__"),
            open_objects=dynamic,
        )
        for parent in self._public_bases(cls):
            self.edges[name, "extends", parent] = None
        for used in sorted(source.names_used(cls)):
            if self._class_named(used) not in ("", name):
                self.edges[name, "depends", self._class_named(used)] = None

    def _public_bases(self, cls: type) -> list[str]:
        """The nearest bases that have nodes, looking through private and foreign ones."""
        groups = ([self.ids[id(base)]] if id(base) in self.ids else self._public_bases(base) for base in cls.__bases__)
        return [name for group in groups for name in group]

    def _add_member(self, name: str, cls: type, part: str, holders: list[type]) -> str:
        """The node of a member. One that a private or foreign base defines is listed under `cls` itself."""
        raw = vars(holders[0])[part]
        if not (calls.is_property(raw) or isinstance(raw, (classmethod, staticmethod)) or inspect.isfunction(raw)):
            return self.ids.get(id(raw), "") if inspect.isclass(raw) else ""
        heirs = [base for base in cls.__mro__ if id(base) in self.ids and issubclass(base, holders[0])]
        if heirs[-1] is not cls:
            return f"{self.ids[id(heirs[-1])]}.{part}"
        if calls.is_property(raw):
            self._add(f"{name}.{part}", "property", getattr(raw, "fget", None) or raw.func, cls)
        else:
            chain = [getattr(vars(base)[part], "__func__", vars(base)[part]) for base in holders]
            method = getattr(cls, part)
            self._add(
                f"{name}.{part}", "method", method, cls, **calls.describe_call(method, chain, inspect.isfunction(raw))
            )
        return f"{name}.{part}"


def describe(package: str, progress: Callable[[int, int], None]) -> dict[str, Any]:
    walk = _Walk(package, _import_all(package, progress))
    for name, module in walk.modules.items():
        walk.add_module(name, module)
    for done, (name, thing) in enumerate(walk.things.items()):
        progress(len(walk.things) + done, 2 * len(walk.things))
        with contextlib.suppress(Exception):  # reflection runs the package's own descriptors, which may raise anything
            walk.add_thing(name, thing)
    return {"nodes": list(walk.nodes.values()), "edges": list(walk.edges)}
