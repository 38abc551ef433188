"""Runs a job and holds it to its limits.

Memory, processes and disk are watched from outside: rlimits count per process, and not at all for root.
"""

from __future__ import annotations

import contextlib
import glob
import os
import select
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from gammasmith.errors import GammasmithError
from gammasmith.sandbox.isolation import wrap
from gammasmith.sandbox.jobs import MB, Execution, Job, Limits
from gammasmith.sandbox.outputs import copy_outputs, read_regular, walk
from gammasmith.texts import one_line, plain

POLL_SECONDS = 0.1
KEPT_LOG = 128 * 1024  # at each end


@dataclass(frozen=True)
class Sandbox:
    kind: str

    def run(self, job: Job, outputs: Path) -> Execution:
        """Run `job`, and copy the files that it wrote to `outputs`."""
        with tempfile.TemporaryDirectory(prefix="gammasmith-", ignore_cleanup_errors=True) as name:
            scratch = Path(name).resolve()
            work, home = scratch / "work", scratch / "home"
            for folder, files in ((work, job.files), (home, job.home_files), (scratch / "tmp", {})):
                folder.mkdir()
                for file, content in files.items():
                    (folder / file).parent.mkdir(parents=True, exist_ok=True)
                    (folder / file).write_bytes(content)
            for link, target in job.links.items():
                (work / link).symlink_to(target)
            environment = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", **job.environment}
            environment |= {"HOME": str(home), "TMPDIR": str(scratch / "tmp")}

            started = time.monotonic()
            process = subprocess.Popen(
                wrap(self.kind, job.command, job.readable, scratch, job.limits.disk_mb * MB),
                cwd=work, env=environment, start_new_session=True,
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            )  # fmt: skip
            try:
                log, stopped = _watch(process, scratch, job.limits)
            finally:
                _end(process)
            seconds = time.monotonic() - started
            if process.returncode and log.startswith(("bwrap: ", "sandbox: ")) and log.count("\n") <= 1:
                raise GammasmithError(f"The sandbox did not start: {one_line(log)}. Run `gammasmith doctor`.")

            stopped = stopped or _over_disk(scratch, job.limits)
            flooded = stopped and stopped[0] == "DiskLimit"
            copies, ignored = ([], []) if flooded or work.is_symlink() else copy_outputs(work, outputs, job.files)
            ignored = [name for name in ignored if name not in job.links]
            collected = {n: data for n in job.collect if (data := read_regular(home, n)) is not None}
            return Execution(process.returncode, log, seconds, stopped, copies, ignored, collected)


def _watch(process: subprocess.Popen[bytes], scratch: Path, limits: Limits) -> tuple[str, tuple[str, str] | None]:
    assert process.stdout is not None
    pipe, log, stopped = process.stdout.fileno(), bytearray(), None
    started = looked = time.monotonic()
    while stopped is None:
        chunk = os.read(pipe, MB) if select.select([pipe], [], [], POLL_SECONDS)[0] else None
        if chunk:
            log += chunk
        elif process.poll() is not None:
            break
        elif chunk == b"":
            time.sleep(0.01)  # the log is closed, the job not yet over
        now = time.monotonic()
        if len(log) > limits.log_mb * MB:
            stopped = "OutputLimit", f"stopped after printing more than {limits.log_mb} MB"
        elif now - started > limits.seconds:
            stopped = "Timeout", f"stopped at the time limit of {limits.seconds:g} s (--timeout)"
        elif now - looked >= POLL_SECONDS:
            looked = now
            stopped = _over_resources(process.pid, limits) or _over_disk(scratch, limits)
    if len(log) > 2 * KEPT_LOG:
        log[KEPT_LOG:-KEPT_LOG] = f"\n[{len(log) - 2 * KEPT_LOG} bytes left out]\n".encode()
    return plain(log.decode(errors="replace")), stopped


def _family(pid: int) -> list[psutil.Process]:
    if os.path.exists(f"/proc/{pid}/task/{pid}/children"):  # psutil would read every process on the machine
        family, parents = [], [pid]
        while parents:
            for listing in glob.glob(f"/proc/{parents.pop()}/task/*/children"):
                with contextlib.suppress(OSError):
                    parents += (children := [int(child) for child in Path(listing).read_text().split()])
                    family += children
        return [process for member in family if (process := _process(member))]
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _process(pid: int) -> psutil.Process | None:
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _over_resources(pid: int, limits: Limits) -> tuple[str, str] | None:
    family = _family(pid)
    if len(family) > limits.processes:
        return "ProcessLimit", f"stopped for running more than {limits.processes} processes"
    memory = 0
    for member in family:
        with contextlib.suppress(psutil.Error):
            memory += member.memory_info().rss
    if memory > limits.memory_mb * MB:
        return "MemoryLimit", f"stopped for using more than {limits.memory_mb} MB of memory (--memory-mb)"
    return None


def _over_disk(scratch: Path, limits: Limits) -> tuple[str, str] | None:
    size = 0
    for number, (_, status) in enumerate(walk(scratch)):
        size += status.st_size
        if size >= limits.disk_mb * MB or number > limits.files:
            return "DiskLimit", f"stopped for writing more than {limits.disk_mb} MB or {limits.files} files"
    return None


def _end(process: subprocess.Popen[bytes]) -> None:
    """Both bubblewrap and the warden take everything they started with them."""
    family = _family(process.pid) if process.poll() is None else []
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    assert process.stdout is not None
    process.stdout.close()
