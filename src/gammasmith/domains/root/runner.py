"""Runs a macro in batch mode, under the recorder, in the sandbox."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gammasmith.domain import Task
from gammasmith.domains.root.installation import Root, find_root
from gammasmith.domains.root.probe import compiled
from gammasmith.errors import GammasmithError
from gammasmith.runs import read_events
from gammasmith.sandbox import Execution, Job, Limits

Event = dict[str, Any]
MAX_DATA_FILES = 5000
BATCH = ("-b", "-l", "-q")
_WORKING_FOLDER = re.compile(r"/[^\s\"']*/gammasmith-\w+/work/(?:\./)?")
# A debugger's trace takes seconds and names no line of a macro. A web canvas would wait for a browser.
ROOTRC = b"Root.Stacktrace: no\nCanvas.Name: TRootCanvas\n"


@dataclass(frozen=True)
class Ran:
    execution: Execution
    events: list[Event]

    def of(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event["kind"] in kinds]


def data_files(task: Task) -> dict[str, Path]:
    """What of the data folder appears in the working folder."""
    data = task.settings.data
    try:
        entries = sorted(data.iterdir()) if data else []
    except OSError as error:
        raise GammasmithError(f"Cannot read the data folder {data}: {error.strerror}. Check its permissions.") from None
    if len(entries) > MAX_DATA_FILES:
        raise GammasmithError(f"{data} has more than {MAX_DATA_FILES} entries. Move them into subfolders.")
    # ROOT would obey a .rootrc, and run a rootlogon.C before the macro.
    taken = {task.script_name, *task.inputs, "rootlogon.C", "rootlogoff.C", "rootalias.C"}
    return {path.name: path for path in entries if path.name not in taken and not path.name.startswith(".")}


def readable(task: Task, root: Root) -> list[Path]:
    """The data, with the ROOT files that it links to, and the tutorials, whose files many macros read."""
    linked = [path.resolve() for path in data_files(task).values() if path.is_symlink() and path.suffix == ".root"]
    folders = [task.settings.data, None if task.settings.withhold else root.tutorials]
    return [*filter(None, folders), *(path for path in linked if path.is_file() and path.suffix == ".root")]


def job(
    task: Task, command: Sequence[str], files: Mapping[str, bytes], home: Mapping[str, bytes], seconds: float
) -> Job:
    root, links = find_root(task.settings.root), data_files(task)
    return Job(
        command=command,
        files={**task.inputs, **files},
        home_files={".rootrc": ROOTRC, **home},
        collect=["record.jsonl"],
        links=links,
        readable=[*root.readable, *readable(task, root)],
        environment=root.environment,
        limits=Limits(seconds=seconds, memory_mb=task.settings.memory_mb, files=Limits.files + len(links)),
    )


def run_macro(task: Task, macro: str, folder: Path, seconds: float) -> Ran:
    root = find_root(task.settings.root)
    probe = compiled(root, lambda text: task.run.event("compile", text))
    start = ["/bin/sh", "-c", 'LD_PRELOAD="$HOME/probe.so" exec "$@"', "sh", root.executable, *BATCH, task.script_name]
    files = {task.script_name: macro.encode(errors="replace")}
    execution = task.sandbox.run(job(task, start, files, {"probe.so": probe}, seconds), folder / "outputs")
    execution = replace(execution, log=_WORKING_FOLDER.sub("", execution.log))
    record = execution.collected.get("record.jsonl", b"").decode(errors="replace")
    record = task.run.redact(_WORKING_FOLDER.sub("", record))
    name = folder.relative_to(task.run.path)
    task.run.write(f"{name}/log.txt", execution.log)
    task.run.write(f"{name}/record.jsonl", record)
    return Ran(execution, read_events(record))
