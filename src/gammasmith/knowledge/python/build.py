"""Finds a package in the analysis interpreter, and has it described there."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gammasmith.errors import GammasmithError
from gammasmith.knowledge.cache import progress_bar
from gammasmith.sandbox import inspect_interpreter
from gammasmith.texts import one_line

_REFLECT = Path(__file__).with_name("reflect")
_LIMIT_SECONDS = 900

_QUESTION = """
import importlib.metadata as metadata, importlib.util, json, pathlib, platform, sys
name = sys.argv[1]
spec = importlib.util.find_spec(name)
facts = None
if spec:
    facts = {"version": "", "distribution": "", "changed": 0}
    for find in (lambda: name, lambda: metadata.packages_distributions()[name][0]):
        try:
            found = metadata.distribution(find())
        except Exception:
            continue
        facts["version"] = found.version
        if not found.read_text("direct_url.json"):
            facts["distribution"] = found.metadata["Name"]
        break
    if name in getattr(sys, "stdlib_module_names", ()):
        facts.update(version=platform.python_version(), distribution="")
    elif not facts["distribution"]:
        files = [f for folder in spec.submodule_search_locations or () for f in pathlib.Path(folder).rglob("*.py")]
        files += [pathlib.Path(spec.origin)] if spec.has_location else []
        facts["changed"] = max((f.stat().st_mtime for f in files if f.exists()), default=0)
print(json.dumps(facts))
"""


@dataclass(frozen=True)
class Installed:
    package: str
    version: str
    distribution: str
    """Its name on the package index; empty if it did not come from there."""
    executable: str
    key: str
    """Names the cache. The version says all, except of a checkout that is being edited."""


def _environment() -> dict[str, str]:
    kept = {name: os.environ[name] for name in ("HOME", "PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return {**kept, "MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1"}


def locate(package: str, python: str) -> Installed:
    if not re.fullmatch(r"[^\W\d]\w*(\.[^\W\d]\w*)*", package):
        raise GammasmithError(f"'{one_line(package, 60)}' is not a package. Give --package the name that you import.")
    interpreter = inspect_interpreter(python)
    try:
        answer = subprocess.run(
            [interpreter.executable, "-c", _QUESTION, package.split(".")[0]],
            env=_environment(), cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120,
        )  # fmt: skip
        facts = json.loads(answer.stdout.splitlines()[-1])
    except (ValueError, IndexError, subprocess.TimeoutExpired):
        facts = None
    if facts is None:
        raise GammasmithError(
            f"The package '{package}' is not installed in {interpreter.executable}. "
            "Install it there, or name another interpreter with --python."
        )
    version = facts["version"] or "unversioned"
    digest = hashlib.sha256(f"{facts['changed']} {interpreter.versions['python'].split('.')[:2]}".encode())
    for file in sorted(_REFLECT.glob("*.py")):
        digest.update(file.read_bytes())
    key = re.sub(r"[^\w.+-]", "_", f"{package}-{version}-{digest.hexdigest()[:10]}")
    return Installed(package, version, facts["distribution"], interpreter.executable, key)


def reflect(installed: Installed) -> dict[str, Any]:
    """The graph as `Graph.from_json` reads it."""
    with tempfile.TemporaryDirectory() as scratch, progress_bar(f"Reading {installed.package}") as advance:
        output, log = Path(scratch, "graph.json"), Path(scratch, "log")
        command = [
            installed.executable,
            str(_REFLECT / "__main__.py"),
            installed.package,
            installed.version,
            str(output),
        ]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                command,
                env=_environment(),
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as process,
        ):
            watchdog = threading.Timer(_LIMIT_SECONDS, process.kill)
            watchdog.start()
            try:
                for line in process.stdout or ():
                    if step := re.fullmatch(rb"(\d+) (\d+)\s*", line):
                        advance(int(step[1]), int(step[2]))
                process.wait()
            finally:
                watchdog.cancel()
                process.kill()
        if process.returncode or not output.exists():
            lines = log.read_text(errors="replace").strip().splitlines() or [f"exit status {process.returncode}"]
            raise GammasmithError(
                f"'{installed.package}' cannot be imported in {installed.executable} ({one_line(lines[-1])}). "
                "Mend the installation, or name another interpreter with --python."
            )
        graph: dict[str, Any] = json.loads(output.read_text(encoding="utf-8"))
        return graph
