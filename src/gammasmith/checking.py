"""A check is a small named function over a domain's evidence, with its reason and its cure."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from gammasmith.records import Finding, Severity
from gammasmith.texts import one_line

E = TypeVar("E")
MAX_PER_CHECK = 4


@dataclass(frozen=True)
class Seen:
    message: str
    line: int | None = None
    severity: Severity = "error"


def grave(condition: object) -> Severity:
    return "error" if condition else "warning"


@dataclass(frozen=True)
class Check(Generic[E]):
    test: Callable[[E], Iterable[Seen]]
    why: str
    fix: str


class Checks(dict[str, Check[E]]):
    def add(
        self, name: str, why: str, fix: str
    ) -> Callable[[Callable[[E], Iterable[Seen]]], Callable[[E], Iterable[Seen]]]:
        def register(test: Callable[[E], Iterable[Seen]]) -> Callable[[E], Iterable[Seen]]:
            self[name] = Check(test, why, fix)
            return test

        return register

    def judge(
        self,
        evidence: E,
        names: Iterable[str],
        not_checked: Callable[[E], list[str]],
        blind: Iterable[tuple[str, object]] = (),
    ) -> tuple[list[Finding], list[str]]:
        """The findings of the checks `names`, and what was not checked. `blind` is what broke earlier, and why."""
        findings: list[Finding] = []
        broken = dict(blind)
        for name in names:
            check = self[name]
            try:
                seen = sorted(dict.fromkeys(check.test(evidence)), key=lambda item: item.severity)
            except Exception as error:
                broken[f"the check {name}"] = f"{type(error).__name__}: {error}"
                continue
            for item in seen[:MAX_PER_CHECK]:
                message, advice = one_line(item.message, 600), {"why": check.why, "fix": check.fix}
                findings.append(Finding(check=name, severity=item.severity, message=message, line=item.line, **advice))
        try:
            gaps = not_checked(evidence)
        except Exception as error:
            gaps = []
            broken["the list of what was not checked"] = f"{type(error).__name__}: {error}"
        for what, cause in broken.items():
            gaps.append(one_line(f"Not run: {what} broke ({cause})."))
            findings.append(Finding(check="check.not-run", severity="warning", message=gaps[-1]))
        return findings, gaps
