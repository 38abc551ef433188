"""What the library hands back."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from gammasmith.records import FORMAT, Record

Route = Literal["direct", "retrieve", "environment"]


class Context(Record):
    """`text` is ready for a prompt: fenced, and marked as data."""

    text: str = ""
    nodes: list[str] = Field(default_factory=list)
    """The nodes whose signatures the text gives, or the paths of its examples; the most useful first."""
    notes: list[str] = Field(default_factory=list)
    """What had to be done without."""


class Mismatch(Record):
    """Something in a script that the installed version does not have."""

    line: int
    message: str
    nodes: list[str] = Field(default_factory=list)
    """What to read about it, the likeliest replacement first."""
    name: str = ""
    """The name or keyword at fault."""

    def __str__(self) -> str:
        return f"line {self.line}: {self.message}"


class Diagnosis(Record):
    route: Route
    reason: str
    text: str = ""
    nodes: list[str] = Field(default_factory=list)


class Lookup(Record):
    """What `lookup --json` prints."""

    format: int = FORMAT
    package: str
    version: str
    context: str
    nodes: list[str] = Field(default_factory=list)
    examples: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
