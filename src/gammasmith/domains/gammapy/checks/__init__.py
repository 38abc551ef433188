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

__all__ = ["CHECKS", "judge"]

# A cause comes before its symptoms.
_ORDER = ("data", "request", "reduction", "model", "fit", "estimator", "report", "result", "output")


def judge(evidence: Evidence) -> tuple[list[Finding], list[str]]:
    """The findings, and what was not checked."""
    blind = [(f"the recording of {e.get('what')}", e.get("error")) for e in evidence.events("blind")]
    names = [name for name in CHECKS if not (evidence.varied and name.startswith("request."))]
    names.sort(key=lambda name: _ORDER.index(name.split(".")[0]))
    return CHECKS.judge(evidence, names, not_checked, blind)
