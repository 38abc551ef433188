"""The checks of the Gammapy domain, by name."""

from gammasmith.checking import Check, Checks, Seen, grave
from gammasmith.domains.gammapy.checks.evidence import Evidence

__all__ = ["CHECKS", "Check", "Seen", "check", "grave"]

CHECKS = Checks[Evidence]()
check = CHECKS.add
