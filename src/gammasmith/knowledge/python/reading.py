"""Follows the names of a script through the graph. What cannot be inferred is None, and stays unjudged."""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from gammasmith.knowledge.graph import SELF, Graph, Node

_GUARD = re.compile(
    r"hasattr|getattr|isinstance|issubclass|callable|signature|find_spec|\bdir\(|version|TYPE_CHECKING", re.I
)
_CATCHER = re.compile(r"suppress|raises", re.I)


Form = Literal["itself", "object", "returned", "documented"]


@dataclass(frozen=True)
class Value:
    node: str
    form: Form = "itself"
    """The thing itself; an object of exactly that class; one of it or a relative; or one that a docstring promises."""
    receiver: Value | None = None
    name: str = ""


@dataclass(frozen=True)
class Use:
    """A name looked up in `holder`. `node` is what it stands for, if that has a node."""

    line: int
    holder: Value
    name: str
    node: str
    missing: bool
    guarded: bool


@dataclass(frozen=True)
class Invocation:
    call: ast.Call
    callee: Value
    result: Value | None
    guarded: bool


@dataclass
class Reading:
    uses: list[Use] = field(default_factory=list)
    invocations: list[Invocation] = field(default_factory=list)
    loose: set[str] = field(default_factory=set)
    """Attributes of objects whose type is unknown."""
    tree: ast.Module | None = None


Scope = dict[str, Value | None]


def family(graph: Graph, value: Value) -> list[Node]:
    """The classes that `value` may be of. A subclass may override a factory, so a result stands for its relatives."""
    if value.form in ("itself", "object"):
        return [graph.nodes[value.node]]
    related = (other for ancestor in graph.ancestors(value.node) for other in graph.descendants(ancestor))
    return [graph.nodes[name] for name in dict.fromkeys(related)]


def _doubtful(value: Value | None) -> bool:
    """Good enough to learn from and to look things up by, but not to object to a script."""
    return value is not None and value.form == "documented"


def _bound(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Every name that is bound in `nodes`, once for each binding."""
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.split(".")[0]
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            yield name


class _Reader(ast.NodeVisitor):
    """Each visit of an expression returns its `Value`."""

    def __init__(self, graph: Graph, tree: ast.Module) -> None:
        self.graph, self.reading = graph, Reading(tree=tree)
        self.scope: Scope = {}
        self.guarded = False
        self.bindings = Counter(_bound([tree]))
        self.shared: set[str] = set()
        self.excused: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Global | ast.Nonlocal):
                self.shared.update(node.names)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self.excused.add(node.attr)
            elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("hasattr", "getattr", "setattr"):
                self.excused.update(str(arg.value) for arg in node.args if isinstance(arg, ast.Constant))

    @contextmanager
    def _guard(self, active: bool) -> Iterator[None]:
        before, self.guarded = self.guarded, self.guarded or active
        yield
        self.guarded = before

    def _bind(self, name: str, value: Value | None) -> None:
        self.scope[name] = None if name in self.shared else value

    def _forget(self, *nodes: ast.AST) -> None:
        self.scope.update(dict.fromkeys(_bound(nodes)))

    def _branches(self, *branches: Iterable[ast.AST]) -> None:
        """Afterwards a name is known only if every branch leaves it the same."""
        before, ends = self.scope, []
        for branch in branches:
            self.scope = dict(before)
            for node in branch:
                self.visit(node)
            ends.append(self.scope)
        self.scope = {name: value for name, value in ends[0].items() if all(end.get(name) == value for end in ends)}

    def _member(self, holder: Value | None, name: str, line: int) -> Value | None:
        if holder is None or self.graph.nodes[holder.node].kind not in ("module", "class") or name.startswith("__"):
            self.reading.loose.add(name)
            return None
        nodes = self.graph.nodes
        kin, is_object = family(self.graph, holder), holder.form != "itself"
        known = any(n.open or name in n.members or (is_object and (n.open_objects or name in n.fields)) for n in kin)
        target = nodes.get(nodes[holder.node].members.get(name, ""))
        excused = name in self.excused or name.startswith("_")
        known = known or _doubtful(holder)
        self.reading.uses.append(
            Use(line, holder, name, target.id if target else "", not known, self.guarded or excused)
        )
        if target is None or excused:
            return None
        if target.kind == "property":
            return self._returned(target, holder) if is_object else None
        return Value(target.id, receiver=holder if target.kind == "method" else None, name=name)

    def _returned(self, node: Node, receiver: Value | None) -> Value | None:
        form: Form = "returned" if node.proven and not _doubtful(receiver) else "documented"
        if receiver and (node.returns == SELF or node.returns in self.graph.ancestors(receiver.node)):
            return Value(receiver.node, form)
        return Value(node.returns, form) if node.returns in self.graph.nodes else None

    def _module(self, path: str, line: int) -> Value | None:
        package = self.graph.package
        if path in self.graph.nodes and self.graph.nodes[path].kind == "module":
            return Value(path)
        if not path.startswith(f"{package}."):
            return None
        parent, _, name = path.rpartition(".")
        value = self._member(self._module(parent, line), name, line)
        return value if value and self.graph.nodes[value.node].kind == "module" else None

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module, top = self._module(alias.name, alias.lineno), alias.name.split(".")[0]
            self._bind(alias.asname or top, module if alias.asname else self._module(top, alias.lineno))

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        before = len(self.reading.uses)
        module = None if node.level else self._module(node.module or "", node.lineno)
        lost = next((use for use in self.reading.uses[before:] if use.missing), None)
        for alias in node.names:
            if alias.name == "*":  # it may rebind any name
                self.scope = {}
                continue
            if lost:  # the module is gone, but what it held may live on elsewhere
                self.reading.uses.append(replace(lost, name=alias.name, line=alias.lineno))
            value = self._member(module, alias.name, alias.lineno)
            if not self.guarded and any(use.missing and use.name == alias.name for use in self.reading.uses[before:]):
                moved = self.graph.find(alias.name)
                value = Value(moved.id) if moved else None  # so that its uses are judged in the same pass
            self._bind(alias.asname or alias.name, value)

    def visit_Name(self, node: ast.Name) -> Value | None:
        if not isinstance(node.ctx, ast.Load):
            self.scope[node.id] = None
        return self.scope.get(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> Value | None:
        return self._member(self.visit(node.value), node.attr, node.end_lineno or node.lineno)

    def visit_Call(self, node: ast.Call) -> Value | None:
        callee: Value | None = self.visit(node.func)
        for argument in (*node.args, *node.keywords):
            self.visit(argument)
        if callee is None or callee.form != "itself":
            return None
        target = self.graph.nodes[callee.node]
        result = Value(target.id, "object") if target.kind == "class" else self._returned(target, callee.receiver)
        self.reading.invocations.append(Invocation(node, callee, result, self.guarded or _doubtful(callee.receiver)))
        return result

    def _assign(self, source: ast.expr | None, *targets: ast.expr) -> None:
        value = self.visit(source) if source else None
        for target in targets:
            self.visit(target)
            if isinstance(target, ast.Name):
                self._bind(target.id, value)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._assign(node.value, *node.targets)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._assign(node.value, node.target)

    def visit_If(self, node: ast.If | ast.IfExp) -> None:
        guard = bool(_GUARD.search(ast.unparse(node.test)))
        with self._guard(guard):
            self.visit(node.test)
            self._branches(*(part if isinstance(part, list) else [part] for part in (node.body, node.orelse)))

    visit_IfExp = visit_If

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        with self._guard(bool(_GUARD.search(ast.unparse(node.values[0])))):
            self.generic_visit(node)

    def visit_For(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if not isinstance(node, ast.While):
            self.visit(node.iter)
        self._forget(node)  # a later pass sees what an earlier one left
        for part in (*([node.test] if isinstance(node, ast.While) else []), *node.body):
            self.visit(part)
        self._forget(node)
        self._branches(node.orelse, [])

    visit_AsyncFor = visit_While = visit_For

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        with self._guard(bool(node.handlers)):
            for part in node.body:
                self.visit(part)
            for handler in node.handlers:
                self._forget(*node.body, *node.handlers)
                self.visit(handler)
            self._forget(*node.handlers)
            self._branches(node.orelse, [])
        for part in node.finalbody:
            self.visit(part)

    visit_TryStar = visit_Try

    def visit_With(self, node: ast.With) -> None:
        catches = any(_CATCHER.search(ast.unparse(item.context_expr)) for item in node.items)
        with self._guard(catches):
            self.generic_visit(node)
        if catches:
            self._forget(node)

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        self._forget(*(case.pattern for case in node.cases))
        with self._guard(True):
            self._branches([], *(case.body for case in node.cases))

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        self._forget(node)
        with self._guard(any(_GUARD.search(ast.unparse(test)) for part in node.generators for test in part.ifs)):
            self.generic_visit(node)

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef) -> None:
        # The body runs later, when only names that are never bound again still mean the same.
        outer = self.scope
        self.scope = {name: value for name, value in outer.items() if self.bindings[name] == 1}
        for part in node.body if isinstance(node.body, list) else [node.body]:
            self.visit(part)
        self.scope = {**outer, getattr(node, "name", ""): None}

    visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = visit_FunctionDef


def parse(script: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(script.removeprefix("\ufeff"))
    return None


def read_script(graph: Graph, script: str) -> Reading:
    tree = parse(script)
    if tree is None:
        return Reading()
    reader = _Reader(graph, tree)
    with suppress(RecursionError, ValueError):  # nested too deeply, or a number too long to print
        reader.visit(tree)
    return reader.reading
