"""A check is a small named function over the evidence, with its reason and its cure."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gammasmith.domains.gammapy.checks.evidence import Evidence
from gammasmith.records import Severity


@dataclass(frozen=True)
class Seen:
    message: str
    line: int | None = None
    severity: Severity = "error"


Test = Callable[[Evidence], Iterable[Seen]]


@dataclass(frozen=True)
class Check:
    test: Test
    why: str
    fix: str


CHECKS: dict[str, Check] = {}


def check(name: str, why: str, fix: str) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        CHECKS[name] = Check(test, why, fix)
        return test

    return register


def grave(condition: object) -> Severity:
    return "error" if condition else "warning"
