"""The coding-agent baseline. The agent takes the place of the draft; its script then runs like any other."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gammasmith.bench.shell import Shell
from gammasmith.bench.swe import run_agent
from gammasmith.domain import Task
from gammasmith.domains.gammapy.domain import GammapyDomain
from gammasmith.errors import GammasmithError, GiveUp, Refusal
from gammasmith.llm import Model, Prompt
from gammasmith.loop import Loop
from gammasmith.outcome import conclude
from gammasmith.records import Failure, Result, Status
from gammasmith.runs import RunFolder
from gammasmith.sandbox import Sandbox, choose_sandbox
from gammasmith.scripts import read_inputs, read_script
from gammasmith.settings import load_settings
from gammasmith.texts import decode, one_line, render

SCRIPT, REFUSAL = "analysis.py", "refusal.txt"
_HOW_TO_REPLY = re.compile(r"^Reply with .*?(?:\n\n|\Z)", re.DOTALL | re.MULTILINE)


@dataclass(kw_only=True)
class _AgentLoop(Loop):
    shell: Shell
    steps: int
    grounded: bool

    def write(self, prompt: Prompt, folder: str) -> str | Failure:
        assert self.model is not None
        # The brief of the other baselines, but for how to reply: the agent has its own form.
        brief = _HOW_TO_REPLY.sub("", f"{prompt.system.strip()}\n\n{prompt.user}")
        task = render(
            "bench/templates/agent-task.md.j2",
            brief=brief.strip(),
            context=self._context() if self.grounded else "",
            steps=self.steps,
            given=SCRIPT in self.shell.files,
        )
        try:
            ending = run_agent(task, self.model, self.shell, self.steps)
        except GiveUp:
            if SCRIPT not in self.shell.files:
                raise
            ending = "a spent budget"
        if reason := decode(self.shell.files.get(REFUSAL, b"")).strip():
            raise Refusal(f"The model declined: {one_line(reason, 600)}")
        script = decode(self.shell.files.get(SCRIPT, b""))
        missing = Failure(exception="NoScript", message=f"the agent ended ({ending}) and left no {SCRIPT}")
        return script if script.strip() else missing

    def _context(self) -> str:
        from gammasmith.knowledge import lookup

        return str(lookup(self.task.requests[-1], package="gammapy", python=self.task.settings.python).context)


def solve(
    request: str,
    *,
    out: Path,
    steps: int,
    script: Path | None = None,
    grounded: bool = False,
    inputs: Sequence[Path] = (),
    no_sandbox: bool = False,
    **options: Any,
) -> Result:
    """Like `ask`, or like `fix` if there is a `script`. `grounded` adds what `lookup` finds to the task."""
    settings = load_settings(**options)
    if settings.domain != "gammapy":
        raise GammasmithError(f"mini-swe-agent has no shell for the domain {settings.domain}. Choose another --system.")
    settings, files = GammapyDomain.prepare(settings), read_inputs(inputs)
    start = {SCRIPT: read_script(script).encode()} if script else {}
    sandbox = Sandbox(choose_sandbox(settings.sandbox, no_sandbox))
    run = RunFolder(out, settings, command="agent", requests=[request], steps=steps)
    task = Task([request], settings, run, sandbox, inputs=files)
    domain, model = GammapyDomain(task), Model(settings, run)
    loop = _AgentLoop(task, domain, model, shell=Shell(task, domain, files | start), steps=steps, grounded=grounded)
    ending: tuple[Status, str] | None = None
    try:
        loop.solve()
    except (Refusal, GiveUp, GammasmithError) as end:
        ending = "refused" if isinstance(end, Refusal) else "failed" if isinstance(end, GiveUp) else "error", str(end)
    finally:
        model.close()
    return conclude(loop, ending)
