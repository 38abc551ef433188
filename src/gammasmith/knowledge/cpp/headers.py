"""Declarations and their comments, by tree-sitter. A part that does not parse is passed over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

_THROUGH = {"translation_unit", "declaration_list", "linkage_specification", "ERROR", "field_declaration_list"}
_MARKS = re.compile(r"^\s*(?:/\*[*!]*<?|\*+/|//[/!]*<?|\*(?!\*))|\*+/\s*$")
_UNWANTED = re.compile(
    r"[\\@](?:ingroup|authors?|date|class|file|anchor|image|name|tparam|addtogroup|defgroup)\b|^[\W_]*$|^clang-format"
)


@dataclass
class Declaration:
    name: str
    """With its scopes, as far as the text shows them."""
    kind: str
    """class, function or alias."""
    comment: str = ""
    signature: str = ""
    """Of a function: from its brackets on. Of an alias: what it stands for."""
    bases: list[str] = field(default_factory=list)
    template: str = ""
    static: bool = False


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def _text(node: Node | None) -> str:
    return " ".join((node.text or b"").decode(errors="replace").split()) if node else ""


def clean(comment: str) -> str:
    """A Doxygen comment as plain paragraphs."""
    lines = [_MARKS.sub("", line).strip() for line in comment.split("\n")]
    text = "\n".join("" if _UNWANTED.search(line) else line for line in lines)
    text = re.sub(r"[\\@]param(?:\[[\w,]+\])? +(\w+)", r"\n\1:", text)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"[\\@](?:brief|details|ref|[pcab]|preview)\s", "", text)).strip()


def _comment(node: Node) -> str:
    """The comments just above `node`, or else the one after it on its line."""
    parts: list[str] = []
    row, before = node.start_point.row, node.prev_sibling
    while before and before.type == "comment" and row - before.end_point.row <= 2:
        earlier = before.prev_sibling
        if (
            earlier
            and earlier.type != "comment"
            and earlier.end_point.row == before.start_point.row
            and earlier.end_point.column
        ):
            break  # it belongs to that line
        parts.insert(0, (before.text or b"").decode(errors="replace"))
        row, before = before.start_point.row, earlier
    after = node.next_named_sibling
    if not parts and after and after.type == "comment" and after.start_point.row == node.end_point.row:
        parts = [_text(after)]
    text = clean("\n".join(parts))
    return "" if re.search(r"Copyright|@\(#\)", text) else text[:2500]


def _plain(name: str) -> str:
    """A name without template arguments."""
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name.replace(" ", "").removeprefix("::")


def _function(node: Node, scope: str, comment: str, template: str) -> Declaration | None:
    declarator, marks = node.child_by_field_name("declarator"), ""
    while declarator and declarator.type in ("pointer_declarator", "reference_declarator"):
        marks += _text(declarator.children[0])
        declarator = declarator.named_children[-1]
    if declarator is None or declarator.type != "function_declarator" or "= delete" in _text(node)[-12:]:
        return None
    name = _plain(_text(declarator.child_by_field_name("declarator")))
    if not re.fullmatch(r"(?!(?:for|if|while|switch|catch|return)$)[\w:]+", name):  # an operator, or a parse error
        return None
    words = [_text(child) for child in node.children if child.type in ("type_qualifier", "storage_class_specifier")]
    result = f"{'const ' * ('const' in words)}{_text(node.child_by_field_name('type'))}{marks}"
    signature = re.sub(r"/\*.*?\*/ ?", "", _text(declarator.child_by_field_name("parameters")))
    signature += f" -> {result}" if result else ""
    return Declaration(scope + name, "function", comment, signature, template=template, static="static" in words)


def _declarations(parent: Node, scope: str, public: bool = True) -> Iterator[Declaration]:
    for outer in parent.children:
        node, template = outer, ""
        if node.type == "access_specifier":
            public = _text(node) == "public"
        while node.type == "template_declaration":
            template, node = _text(node.child_by_field_name("parameters")), node.named_children[-1]
        inner = node.child_by_field_name("type") if node.type in ("declaration", "field_declaration") else None
        node = inner if inner and inner.child_by_field_name("body") else node
        name, body = _plain(_text(node.child_by_field_name("name"))), node.child_by_field_name("body")
        if node.type in _THROUGH or node.type.startswith(("preproc_if", "preproc_el")):
            yield from _declarations(node, scope, public)
        elif not public:
            continue
        elif node.type == "namespace_definition" and name and body:
            yield from _declarations(body, f"{scope}{name}::")
        elif node.type in ("class_specifier", "struct_specifier") and name and body:
            clauses = [child for child in node.children if child.type == "base_class_clause"]
            bases = [_plain(_text(b)) for c in clauses for b in c.named_children if b.type != "access_specifier"]
            yield Declaration(scope + name, "class", _comment(outer), bases=bases, template=template)
            yield from _declarations(body, f"{scope}{name}::", node.type == "struct_specifier")
        elif node.type in ("alias_declaration", "type_definition"):
            alias = name or _text(node.child_by_field_name("declarator"))
            yield Declaration(scope + alias, "alias", _comment(outer), _text(node.child_by_field_name("type")))
        elif node.type in ("function_definition", "declaration", "field_declaration"):
            if found := _function(node, scope, _comment(outer), template):
                yield found


def read_declarations(source: str) -> list[Declaration]:
    """The public classes, functions and aliases of a header, or the definitions of a source file."""
    found = list(_declarations(_parser().parse(source.encode(errors="replace")).root_node, ""))
    # Doxygen's \class ties a comment to a class wherever it stands.
    for block in re.findall(r"/\*[*!](?:(?!\*/).)*\*/|(?:^[ \t]*///[^\n]*\n)+", source, re.S | re.M):
        if named := re.search(r"[\\@]class +([\w:]+)", block):
            found.append(Declaration(named[1], "comment", clean(block)[:2500]))
    return found
