"""The installed ROOT: where it is, and what a macro needs of it."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gammasmith.errors import GammasmithError
from gammasmith.texts import one_line

INSTALL = "micromamba create -p ~/root -c conda-forge root=6.38"
_CURE = f"Install it with `{INSTALL}`, then put ~/root/bin on PATH or pass --root ~/root."
_QUESTIONS = ("version", "bindir", "libdir", "incdir", "etcdir", "tutdir", "cxx", "cflags")
# Named one by one, because a prefix can be /usr or a home folder.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "fonts", "icons", "js", "ui5", "macros", "share/root")


@dataclass(frozen=True)
class Root:
    version: str
    programs: Path
    libraries: Path
    headers: Path
    configuration: Path
    tutorials: Path
    compiler: tuple[str, ...]
    """The command that compiles against this ROOT."""

    @property
    def executable(self) -> str:
        return str(self.programs / "root.exe")  # `root` only starts it

    @property
    def environment(self) -> dict[str, str]:
        # cling asks the compiler on PATH where the standard headers are.
        return {"PATH": f"{self.programs}:/usr/bin:/bin", "ROOTSYS": str(self.programs.parent)}

    @property
    def readable(self) -> list[Path]:
        """All that ROOT itself reads; that leaves out the tutorials."""
        prefix = self.programs.parent
        own = [prefix / part for part in _PARTS] + list(prefix.glob("*-conda-linux-gnu"))
        return [path for path in (*own, self.libraries, self.headers, self.configuration) if path.exists()]

    @property
    def key(self) -> str:
        """Names what is cached for this very build."""
        build = f"{self.programs} {Path(self.executable).stat().st_mtime}"
        return f"root-{self.version}-{hashlib.sha256(build.encode()).hexdigest()[:8]}"


def _configurator(named: str | None) -> Path:
    if named is None:
        if (found := shutil.which("root-config")) is None:
            raise GammasmithError(f"ROOT is not on PATH. {_CURE}")
        return Path(found).resolve()
    path = Path(shutil.which(named) or named).expanduser().resolve()
    for candidate in (path / "bin/root-config", path / "root-config", path.parent / "root-config"):
        if path.exists() and candidate.is_file():
            return candidate
    raise GammasmithError(f"There is no ROOT at {named} (--root): root-config is missing. {_CURE}")


@cache
def _ask(configurator: Path) -> Root:
    command = [str(configurator), *(f"--{question}" for question in _QUESTIONS)]
    try:
        answer = subprocess.run(
            command, env={"PATH": f"{configurator.parent}:{os.defpath}"}, capture_output=True, text=True, timeout=60
        )
        version, *words = answer.stdout.split()
        programs, libraries, headers, configuration, tutorials = map(Path, words[:5])
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GammasmithError(f"{configurator} does not work ({one_line(str(error), 120)}). {_CURE}") from None
    root = Root(version.replace("/", "."), programs, libraries, headers, configuration, tutorials, tuple(words[5:]))
    if not os.access(root.executable, os.X_OK):
        raise GammasmithError(f"{root.executable} is missing. {_CURE}")
    return root


def find_root(named: str | None) -> Root:
    return _ask(_configurator(named))
