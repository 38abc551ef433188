"""True signatures: `**kwargs` followed to the base classes, and parameters that are declared as fields."""

from __future__ import annotations

import contextlib
import inspect
import re
from functools import cached_property
from inspect import Parameter
from typing import Any

from . import docstrings, source

_STARRED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def brief(value: Any, limit: int = 70) -> str:
    """`value` as one could type it, or "..."."""
    if inspect.isclass(value) or inspect.isroutine(value):
        return str(getattr(value, "__name__", "..."))
    text = "..."
    with contextlib.suppress(Exception):
        text = repr(value)
        if text.startswith("<") and " at 0x" not in text:
            text = repr(str(value))
    return text if len(text) <= limit and " at 0x" not in text and "\\n" not in text and "\n" not in text else "..."


def is_property(value: Any) -> bool:
    return isinstance(value, (property, cached_property))


def declared_fields(cls: type) -> dict[str, Any]:
    """Descriptors with a default, such as the parameters of a model or configurable traits."""
    found = {}
    for base in reversed(cls.__mro__):
        for name, value in vars(base).items():
            if name[0] != "_" and hasattr(type(value), "__set__") and not is_property(value):
                for holder in ("default_value", "default", "quantity", "value"):
                    with contextlib.suppress(Exception):
                        found[name] = (getattr(value, holder), value)
                        break
    return found


def _field_doc(field: Any) -> str:
    text = getattr(field, "help", "") or getattr(field, "description", "")
    return " ".join(text.split()) if isinstance(text, str) else ""


def _wrappers(function: Any) -> tuple[set[str], dict[str, str]]:
    """Keywords that decorators may take for themselves, and the renamings among them."""
    words: set[str] = set()
    renamed: dict[str, str] = {}
    while hasattr(function, "__wrapped__") and inspect.isfunction(function):
        cells = {}
        with contextlib.suppress(ValueError):
            cells = dict(inspect.getclosurevars(function).nonlocals)
        code = function.__code__
        for value in (*cells.values(), code.co_consts, code.co_varnames):
            items = value if isinstance(value, (list, tuple)) else [value]
            words.update(item for item in items if isinstance(item, str) and item.isidentifier())
        old, new = cells.get("old_name"), cells.get("new_name")
        if isinstance(old, (list, tuple)) and isinstance(new, (list, tuple)):
            renamed.update(zip(old, new))  # noqa: B905 (Python 3.9)
        function = vars(function)["__wrapped__"]
    return words, renamed


def _text(parameters: list[Parameter]) -> str:
    parts, starred = [], False
    for parameter in parameters:
        if parameter.kind is Parameter.KEYWORD_ONLY and not starred:
            parts.append("*")
        starred = starred or parameter.kind in (Parameter.KEYWORD_ONLY, Parameter.VAR_POSITIONAL)
        text = "*" * (_STARRED.index(parameter.kind) + 1 if parameter.kind in _STARRED else 0) + parameter.name
        parts.append(text if parameter.default is Parameter.empty else f"{text}={brief(parameter.default)}")
    return f"({', '.join(parts)})"


def _follow(chain: list[Any], own: list[Parameter], fields: dict[str, Any]) -> tuple[list[Parameter], set[str] | None]:
    """`own` with what its `**kwargs` stand for, and the further keywords it takes, or None if any may do."""
    found = [parameter for parameter in own if parameter.kind is not Parameter.VAR_KEYWORD]
    rest = [parameter for parameter in own if parameter.kind is Parameter.VAR_KEYWORD]
    extra: set[str] = set()

    def add(name: str, default: Any) -> None:
        if name not in [parameter.name for parameter in found]:
            found.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))

    for position, function in enumerate(chain):
        extra |= _wrappers(function)[0]
        if not rest:
            return found, extra
        fate, keys = source.fate_of_kwargs(function, rest[0].name)
        extra |= keys
        if fate != "super" or position + 1 == len(chain) or not inspect.isfunction(chain[position + 1]):
            for name, (default, _) in fields.items():
                add(name, default)
            return (found, extra) if fate == "checked" and fields else (found + rest, None)
        inherited = list(inspect.signature(chain[position + 1]).parameters.values())[1:]
        rest = [parameter for parameter in inherited if parameter.kind is Parameter.VAR_KEYWORD]
        for parameter in (parameter for parameter in inherited if parameter.kind not in _STARRED):
            extra.add(parameter.name)
            if parameter.default is not Parameter.empty:
                add(parameter.name, parameter.default)
    return found + rest, None


def describe_call(thing: Any, chain: list[Any], bound: bool = False) -> dict[str, Any]:
    """The signature of `thing`. `chain` holds the function that runs, then those that `super()` reaches."""
    is_class = inspect.isclass(thing)
    fields = declared_fields(thing) if is_class else {}
    plain = inspect.isfunction(chain[0]) and not hasattr(thing, "__signature__")
    if is_class:  # a metaclass or __new__ may take other arguments than __init__ does
        plain = plain and type(thing).__call__ is type.__call__ and not inspect.isfunction(thing.__new__)
    try:
        by_init = is_class and inspect.isfunction(chain[0]) and not hasattr(thing, "__signature__")
        own = list(inspect.signature(chain[0] if by_init else thing).parameters.values())
        own = own[1:] if (bound or by_init) and own and own[0].kind not in _STARRED else own
        shown, extra = _follow(chain, own, fields)
    except (TypeError, ValueError):
        return {"signature": "(...)", "parameters": docstrings.parameters(docstrings.doc_of(thing))}

    docs = {name: _field_doc(field) for name, (_, field) in fields.items()}
    for holder in reversed([thing, *chain, *(thing.__mro__[1:] if is_class else ())]):
        docs.update(docstrings.parameters(docstrings.doc_of(holder)))
    for old, new in _wrappers(chain[0])[1].items():
        docs[old] = f"Deprecated; use {new}." if new else "Deprecated."
    names = [parameter.name for parameter in shown if parameter.kind not in _STARRED]
    described = [*names, *_wrappers(chain[0])[1]]
    if extra is None:
        described += docstrings.parameters(docstrings.doc_of(thing))
    facts = {"signature": _text(shown), "parameters": {n: docs[n] for n in described if docs.get(n)}}
    if plain:
        exact = not hasattr(chain[0], "__wrapped__")  # a decorator may supply arguments
        positional = [p.name for p in own if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        facts["call"] = {
            "keywords": None if extra is None else [*names, *sorted(extra - set(names))],
            "positional": positional if exact and all(p.kind is not p.VAR_POSITIONAL for p in own) else None,
            "required": [p.name for p in own if exact and p.default is p.empty and p.kind not in _STARRED],
            "bound": bound,
        }
    return facts


def annotated_return(function: Any) -> str:
    annotation = getattr(function, "__annotations__", {}).get("return")
    text = annotation if isinstance(annotation, str) else annotation.__name__ if inspect.isclass(annotation) else ""
    return text if re.fullmatch(r"[\w.]+", text) else ""
