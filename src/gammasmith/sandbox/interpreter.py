"""The analysis interpreter: where it lives and what it has installed."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gammasmith.errors import GammasmithError
from gammasmith.texts import one_line

_QUESTION = """
import importlib.metadata, json, os, platform, sys
versions = {"python": platform.python_version()}
for name in sys.argv[1:]:
    try:
        versions[name] = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        pass
print(json.dumps({"executable": sys.executable, "prefixes": [sys.prefix, sys.base_prefix],
                  "path": [p for p in sys.path[1:] if os.path.exists(p)], "versions": versions}))
"""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    versions: dict[str, str]
    readable: tuple[Path, ...]
    environment: dict[str, str]


@cache
def inspect_interpreter(python: str, packages: tuple[str, ...] = ()) -> Interpreter:
    cure = "Name a Python executable with --python."
    executable = shutil.which(os.path.expanduser(python))
    if executable is None:
        raise GammasmithError(f"The interpreter '{python}' does not exist or cannot be run. {cure}")
    # PYTHONPATH stays out: it often names folders of private work.
    environment = {name: os.environ[name] for name in ("HOME", "PATH", "LD_LIBRARY_PATH") if name in os.environ}
    try:
        answer = subprocess.run(
            [os.path.abspath(executable), "-c", _QUESTION, *packages],
            env=environment, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60,
        )  # fmt: skip
        facts = json.loads(answer.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.TimeoutExpired) as error:
        raise GammasmithError(f"'{python}' is not a working Python ({one_line(str(error))}). {cure}") from None

    # Only the parts of a prefix that Python needs: a prefix can be a project folder, or ~/.local.
    prefixes = [Path(prefix) for prefix in facts["prefixes"]]
    folders = [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    folders += [Path(entry) for entry in facts["path"] if not Path.home().is_relative_to(entry)]
    link = Path(facts["executable"])
    while link.is_symlink():
        link = Path(os.path.normpath(link.parent / link.readlink()))
        folders.append(link)
    extra = {"PATH": f"{Path(facts['executable']).parent}:/usr/bin:/bin"}
    if user_site := [p for p in facts["path"] if p.endswith("site-packages") and "/.local/lib/" in p]:
        extra["PYTHONPATH"] = user_site[0]  # found through HOME, which the sandbox replaces
    return Interpreter(facts["executable"], facts["versions"], tuple(p for p in folders if p.exists()), extra)
