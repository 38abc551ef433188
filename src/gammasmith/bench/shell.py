"""A shell in the sandbox, for the coding agent: the same data, interpreter and limits as a script has."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass
from pathlib import Path

from gammasmith.domain import Task
from gammasmith.domains.gammapy.data.locate import gammapy_data
from gammasmith.domains.gammapy.domain import GammapyDomain
from gammasmith.domains.gammapy.runner import analysis_interpreter, warm_up
from gammasmith.errors import GiveUp
from gammasmith.sandbox import Execution, Job, Limits

# Files come in through HOME, because the sandbox returns only those that it did not place itself.
_START = "if [ -d ~/carried ]; then cp -r ~/carried/. .; fi; exec bash ~/command"


@dataclass
class Shell:
    """Each command gets a fresh sandbox. The regular files of the working folder are carried to the next."""

    task: Task
    domain: GammapyDomain
    files: dict[str, bytes]

    def run(self, command: str, extra: dict[str, str]) -> Execution:
        settings, inventory = self.task.settings, self.domain.inventory
        left = settings.max_seconds - self.task.run.elapsed
        if left <= 0:
            raise GiveUp(f"The budget of {settings.max_seconds:g} s is spent. Raise --max-seconds.")
        interpreter = analysis_interpreter(settings.python)
        named = {"PHOTON_STORAGE": inventory.path, "GAMMAPY_DATA": gammapy_data()}
        data = {name: path for name, path in named.items() if path}
        fixed = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
        carried = {f"carried/{name}": content for name, content in self.files.items()}
        job = Job(
            command=["/bin/bash", "-c", _START],
            home_files={**carried, **warm_up(interpreter), "command": command.encode(errors="replace")},
            readable=[*interpreter.readable, *data.values(), *inventory.outside()],
            environment={**extra, **interpreter.environment, **fixed, **{k: str(v) for k, v in data.items()}},
            limits=Limits(seconds=min(settings.timeout, left), memory_mb=settings.memory_mb),
        )
        with tempfile.TemporaryDirectory(prefix="gammasmith-") as outputs:
            execution = self.task.sandbox.run(job, Path(outputs))
            if execution.outputs or not execution.stopped:  # a flooded disk returns nothing
                self.files = {str(path.relative_to(outputs)): path.read_bytes() for path in execution.outputs}
        return execution
