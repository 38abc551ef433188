"""Judges the record of a script against physics and against the request."""

from __future__ import annotations

from gammasmith.domains.gammapy.checks import (  # noqa: F401  (importing a module registers its checks)
    consistency,
    data,
    estimators,
    fits,
    outputs,
    reduction,
    reporting,
    request,
    request_model,
    timing,
)
from gammasmith.domains.gammapy.checks.evidence import Evidence
from gammasmith.domains.gammapy.checks.gaps import not_checked
from gammasmith.domains.gammapy.checks.registry import CHECKS
from gammasmith.records import Finding
from gammasmith.texts import one_line

__all__ = ["CHECKS", "judge"]

MAX_PER_CHECK = 4
# A cause comes before its symptoms.
_ORDER = ("data", "request", "reduction", "model", "fit", "estimator", "report", "result", "output")


def judge(evidence: Evidence) -> tuple[list[Finding], list[str]]:
    """The findings, and what was not checked."""
    findings: list[Finding] = []
    broken = [(f"the recording of {e.get('what')}", e.get("error")) for e in evidence.events("blind")]
    for name in sorted(CHECKS, key=lambda name: _ORDER.index(name.split(".")[0])):
        check = CHECKS[name]
        if evidence.varied and name.startswith("request."):
            continue
        try:
            seen = sorted(dict.fromkeys(check.test(evidence)), key=lambda item: item.severity)
        except Exception as error:
            broken.append((f"the check {name}", f"{type(error).__name__}: {error}"))
            continue
        findings += [
            Finding(
                check=name,
                severity=s.severity,
                message=one_line(s.message, 600),
                line=s.line,
                why=check.why,
                fix=check.fix,
            )
            for s in seen[:MAX_PER_CHECK]
        ]
    try:
        gaps = not_checked(evidence)
    except Exception as error:
        gaps = []
        broken.append(("the list of what was not checked", f"{type(error).__name__}: {error}"))
    for what, cause in dict(broken).items():
        gaps.append(one_line(f"Not run: {what} broke ({cause})."))
        findings.append(Finding(check="check.not-run", severity="warning", message=gaps[-1]))
    return findings, gaps
