"""Reads NumPy-, Google- and Sphinx-style docstrings."""

from __future__ import annotations

import inspect
import re
from typing import Any

_HEADING = re.compile(
    r"^(?:([A-Z][A-Za-z ]+)\n-{3,}|(Args|Arguments|Returns|Raises|Examples?|Attributes):)[ \t]*$", re.M
)
_ENTRY = re.compile(r"^(\*{0,2}\w+(?:, *\w+)*) *(?:(\([^)\n]*\)) *)?(?::(.*))?$")


def doc_of(thing: Any) -> str:
    doc = thing.__dict__.get("__doc__") if inspect.isclass(thing) else inspect.getdoc(thing)
    return inspect.cleandoc(doc) if isinstance(doc, str) else ""


def sections(doc: str) -> dict[str, str]:
    """The text under each heading; what comes before the first is under ""."""
    parts = _HEADING.split(doc)
    found = {"": parts[0]}
    for numpy, google, text in zip(parts[1::3], parts[2::3], parts[3::3]):  # noqa: B905 (Python 3.9)
        found[numpy or google] = inspect.cleandoc("\n" + text)
    return found


def unmarked(text: str) -> str:
    """`text` without the markup of cross-references."""
    text = re.sub(r"(?::[\w:]+:)?`~[\w.]*?(\w+)(?:\(\))?`", r"\1", text)
    return re.sub(r"(?::[\w:]+:)?`+([^`\n]+)`+_*", r"\1", text)


def parameters(doc: str) -> dict[str, str]:
    found = {name: text for name, text in re.findall(r"^:param (?:\S+ )?(\w+): *(.*)", doc, re.M)}  # noqa: C416
    parts = sections(doc)
    for heading in ("Parameters", "Other Parameters", "Args", "Arguments"):
        names: list[str] = []
        for line in parts.get(heading, "").splitlines():
            entry = _ENTRY.match(line)
            if entry:
                names = [name.strip() for name in entry[1].split(",")]
                kind = " ".join(filter(None, entry.groups()[1:])).strip()
                found.update(dict.fromkeys(names, kind.rstrip(".") + "." if kind else ""))
            else:
                for name in names:
                    found[name] += " " + line
    return {name: unmarked(" ".join(text.split())) for name, text in found.items()}


def returned(doc: str) -> str:
    """The type that the docstring says is returned, if it names exactly one."""
    heads = [line for line in sections(doc).get("Returns", "").splitlines() if line[:1].strip()]
    match = re.fullmatch(r"(?:\w+ *: *)?(?::\w+:)?`?~?([\w.]+)`? *", heads[0]) if len(heads) == 1 else None
    return match[1] if match else ""


def deprecation(thing: Any, doc: str) -> str:
    message = getattr(thing, "__dict__", {}).get("__deprecated__")
    if isinstance(message, str):
        return message
    match = re.search(r"^\.\. deprecated:: *(\S*)((?:\n*[ \t]+.*)*)", doc, re.M)
    return unmarked(" ".join(f"since {match[1]}: {match[2]}".split())).rstrip(":") if match else ""


def prose(doc: str) -> str:
    """The docstring without its parameters, which are kept apart, and without notices and references."""
    parts = sections(re.sub(r"^\.\. deprecated::.*(?:\n*[ \t]+.*)*", "", doc, flags=re.M))
    kept = [f"{name}:\n{parts[name].strip()}" for name in ("Returns", "Notes", "Examples") if name in parts]
    return unmarked("\n\n".join([parts[""].strip(), *kept])).strip()[:4000]
