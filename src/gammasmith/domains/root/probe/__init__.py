"""The library that records what ROOT does. It is compiled once for each installed ROOT."""

from __future__ import annotations

import hashlib
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from gammasmith.domains.root.installation import Root
from gammasmith.errors import GammasmithError
from gammasmith.settings import cache_dir
from gammasmith.texts import one_line

_HERE = Path(__file__).parent


def compiled(root: Root, notify: Callable[[str], None]) -> bytes:
    """The library. Without it most failed fits would pass, so there is no going on without it."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_HERE.glob("*.[ch]*")))).hexdigest()[:10]
    library = cache_dir() / root.key / f"probe-{digest}.so"
    try:
        if not library.exists():
            library.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{library}.lock"):
                if not library.exists():
                    notify(f"Compiling the recorder for ROOT {root.version} (first use only)")
                    _compile(root, library)
        return library.read_bytes()
    except OSError as error:
        raise GammasmithError(f"Cannot write {library}: {error.strerror}. Set GAMMASMITH_CACHE.") from None


def _compile(root: Root, library: Path) -> None:
    partial = library.with_suffix(".partial")
    flags = ["-O1", "-w", "-shared", "-fPIC", "-Wl,-z,lazy", "-ldl", "-o", str(partial)]
    environment = {**root.environment, "PATH": f"{root.programs}:{os.environ.get('PATH', os.defpath)}"}
    try:
        command = [*root.compiler, str(_HERE / "probe.cxx"), *flags]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        problem = next((line for line in done.stderr.splitlines() if "error" in line), done.stderr)
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = str(error)
    if not partial.exists():
        raise GammasmithError(
            f"The recorder does not compile against ROOT {root.version} ({one_line(problem)}). "
            f"It needs ROOT 6.38 and the compiler that built it, {root.compiler[0]}."
        )
    partial.replace(library)
