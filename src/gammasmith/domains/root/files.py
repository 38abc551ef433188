"""What the user's ROOT files hold. They are opened in the sandbox, like everything that ROOT reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gammasmith.domain import Task
from gammasmith.domains.root.installation import find_root
from gammasmith.domains.root.runner import BATCH, job
from gammasmith.texts import listing, one_line

MAX_FILES, MAX_BRANCHES = 12, 150


@dataclass
class Described:
    name: str
    objects: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each with its branches."""
    damage: str = ""
    more: int = 0

    def text(self, request: str) -> str:
        if self.damage:
            return f"{self.name}: damaged ({self.damage})"
        lines = [f"{self.name}:"]
        for about, branches in self.objects:
            if len(branches) > MAX_BRANCHES:  # keep those that the request names
                branches = sorted(branches, key=lambda branch: branch.split()[0].split("[")[0] not in request)
            lines += [f"  {about}", *([f"    branches: {listing(branches, MAX_BRANCHES)}"] if branches else [])]
        return "\n".join([*lines, *([f"  and {self.more} more objects"] if self.more else [])])


def describe(task: Task, names: Sequence[str]) -> list[Described]:
    if not names:
        return []
    listed = "".join(f"{name}\n" for name in names[:MAX_FILES]).encode(errors="replace")
    home = {"describe.C": Path(__file__).with_name("macros").joinpath("describe.C").read_bytes(), "files": listed}
    start = ["/bin/sh", "-c", 'exec "$@" "$HOME/describe.C"', "sh", find_root(task.settings.root).executable, *BATCH]
    execution = task.sandbox.run(job(task, start, {}, home, 120), task.run.path / "calls/describe")
    files: list[Described] = []
    finished = True
    for line in execution.collected.get("record.jsonl", b"").decode(errors="replace").split("\n"):
        kind, _, text = line.partition("\t")
        if kind == "file" and finished:
            files.append(Described(text))
            finished = False
        elif files and kind == "object":
            files[-1].objects.append((one_line(text, 240), []))
        elif files and kind == "branch" and files[-1].objects:
            files[-1].objects[-1][1].append(one_line(text, 160))
        elif files and kind == "damaged":
            files[-1].damage = one_line(text)
        elif files and kind == "done" and text.isdigit():
            files[-1].more, finished = int(text), True
    if not finished and not execution.stopped:
        files[-1].damage = "ROOT crashes on reading it"
    return files
