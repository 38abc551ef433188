"""The quality gate: judges the log of a macro, and the record of what ROOT did."""

from __future__ import annotations

from gammasmith.domains.root.checks import contents, fits, messages, outputs  # noqa: F401  (they register checks)
from gammasmith.domains.root.checks.evidence import CHECKS, Evidence
from gammasmith.records import Finding

__all__ = ["CHECKS", "Evidence", "judge"]

# A cause comes before its symptoms.
_ORDER = ("data", "log", "fit", "histogram", "work", "result", "plot", "output", "macro")


def _not_checked(evidence: Evidence) -> list[str]:
    ran = evidence.ran
    gaps = ["Whether the formulas, cuts and settings are those of the request, and what the plots show."]
    gaps += [f"All but the first 4,000 events of the kind '{event.get('what')}'." for event in ran.of("capped")]
    if not ran.of("inspected"):
        gaps.append("The canvases that were still open at the end.")
    if " bytes left out]" in ran.execution.log:
        gaps.append("The middle of a very long log, except for ROOT's errors and warnings.")
    return gaps


def judge(evidence: Evidence) -> tuple[list[Finding], list[str]]:
    """The findings, and what was not checked."""
    return CHECKS.judge(evidence, sorted(CHECKS, key=lambda name: _ORDER.index(name.split(".")[0])), _not_checked)
