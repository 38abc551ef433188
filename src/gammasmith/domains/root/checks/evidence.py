"""All that the checks can see of a macro that ran to its end."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gammasmith.checking import Checks
from gammasmith.domains.root.macro import Macro
from gammasmith.domains.root.request import Wanted, read_results
from gammasmith.domains.root.runner import Ran
from gammasmith.records import Value


@dataclass(frozen=True)
class Evidence:
    macro: Macro
    ran: Ran
    folder: Path
    """Where its files are."""
    request: str
    wanted: Wanted
    own: bool
    """The user wrote it, so it need keep no contract."""

    @cached_property
    def log(self) -> list[str]:
        """Without the line that ROOT starts with."""
        lines = self.ran.execution.log.split("\n")
        return [line for line in lines if line.strip() and line != f"Processing {self.macro.name}..."]

    @cached_property
    def reported(self) -> list[tuple[str, Value]]:
        return read_results(self.ran.execution.log)

    @cached_property
    def outputs(self) -> dict[str, Path]:
        return {str(path.relative_to(self.folder)): path for path in self.ran.execution.outputs}

    @property
    def has_products(self) -> bool:
        return bool(self.reported or self.outputs or any(pad["items"] for pad in self.ran.of("pad")))

    def reports(self, number: float) -> str | None:
        """The key of a result that is this number."""
        same = (k for k, v in self.reported if v.value is not None and math.isclose(v.value, number, rel_tol=2e-5))
        return next(same, None)


CHECKS = Checks[Evidence]()
check = CHECKS.add
