"""What the installed library adds to each step of the loop. The index is opened when first needed."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from gammasmith.domain import Domain, Draft, Task
from gammasmith.errors import GammasmithError
from gammasmith.llm import Model
from gammasmith.records import Failure, Finding
from gammasmith.texts import one_line

if TYPE_CHECKING:
    from gammasmith.knowledge import Context, Library

EMBEDDED_BUDGET = 4000
"""The embedded model reads about 40 tokens a second, and holds 8,192."""


class Grounding:
    def __init__(self, task: Task, domain: Domain, model: Model | None) -> None:
        self.task, self.domain, self.findings = task, domain, list[Finding]()
        self._off = task.settings.stages_off
        self._small = model is not None and model.endpoint.protocol == "embedded"
        self._adviser = model if task.settings.retrieval == "model" else None
        self._rejected: set[str] = set()

    @cached_property
    def _library(self) -> Library | None:
        if "grounding" in self._off:
            return None
        return self.domain.library(self.task.settings, lambda text: self.task.run.event("index", text))

    def _text(self, context: Context) -> str:
        known = {finding.message for finding in self.findings}
        notes = [note for note in context.notes if note not in known]
        self.findings += [Finding(check="grounding.missing", severity="note", message=note) for note in notes]
        if context.nodes:
            self.task.run.event("grounding", f"Looked up {len(context.nodes)} entries", nodes=context.nodes)
        return context.text

    def reference(self, last: Draft | None) -> str:
        """For a first draft, the reference and whole examples. For a repair, what bears on the fault."""
        if (library := self._library) is None:
            return ""
        request = " ".join(self.task.requests)
        if last is None:
            budget = EMBEDDED_BUDGET if self._small else self.task.settings.context_chars
            texts = [self._text(library.context(request, self._adviser, budget))]
            texts += [] if self._small else [self._text(library.examples(request, self._adviser, budget))]
            return "\n".join(filter(None, texts))
        if "error-rag" in self._off:
            return ""
        if (failure := last.attempt.failure) is None:
            cures = " ".join(finding.fix for finding in last.attempt.errors[:3])
            return self._text(library.context(cures, budget=EMBEDDED_BUDGET)) if cures.strip() else ""

        diagnosis = library.diagnose(last.script, failure, self._adviser)
        self.task.run.event(
            "diagnosis", f"Repair route: {diagnosis.route}", reason=diagnosis.reason, nodes=diagnosis.nodes
        )
        if diagnosis.route == "environment":
            raise GammasmithError(f"The environment is at fault, not the script: {one_line(diagnosis.reason)}")
        # A script stops at its first fault, so list the others with it.
        told = failure.message + diagnosis.text
        others = [f"- {mismatch}" for mismatch in library.mismatches(last.script) if mismatch.message not in told]
        heading = [f"What else the script asks of {library.package} that this version lacks:"] if others else []
        return "\n".join([diagnosis.text, *heading, *others]).strip()

    def inspect(self, script: str) -> Failure | None:
        """Why `script` cannot run. If the model insists on what was rejected once, the run decides."""
        mismatches = self._library.mismatches(script) if self._library else []
        if not {mismatch.message for mismatch in mismatches} - self._rejected:
            return None
        self._rejected |= {mismatch.message for mismatch in mismatches}
        line = mismatches[0].line
        source = one_line("".join(script.split("\n")[line - 1 : line]), 200)
        return Failure(exception="APIMismatch", message="\n".join(map(str, mismatches)), line=line, source=source)
