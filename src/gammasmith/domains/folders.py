"""The folders that scripts may read, and the checksums of what they did read."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gammasmith.errors import GammasmithError
from gammasmith.settings import config_path

MAX_CHECKSUM_BYTES = 2**30


def data_folder(path: Path, named_by: str, cure: str = "Correct it.") -> Path:
    folder = Path(os.path.expandvars(path)).expanduser().resolve()
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise GammasmithError(f"The data folder {folder} ({named_by}) {problem}. {cure}")
    if Path.home().resolve().is_relative_to(folder):
        raise GammasmithError(
            f"The data folder {folder} ({named_by}) holds your home folder, which scripts must not see. "
            "Name the folder with the data itself."
        )
    return folder


def guard_config(*folders: Path | None) -> None:
    """The config file can hold a key, so it must not lie in a folder that scripts can read."""
    config = config_path().resolve()
    for folder in folders:
        if folder and config.is_relative_to(folder) and config.exists() and b"api_key" in config.read_bytes():
            raise GammasmithError(f"Scripts can read {folder}, and {config} in it holds a key. Move the file.")


def checksums(opened: Iterable[str], readable: Sequence[Path], data: Path | None) -> dict[str, str]:
    found = {}
    for path in sorted(map(Path, opened)):
        # The record comes from the script's process, so it names nothing that the script could not read.
        allowed = path.is_file() and any(path.resolve().is_relative_to(root.resolve()) for root in readable)
        if allowed and path.stat().st_size <= MAX_CHECKSUM_BYTES:
            with path.open("rb") as file:
                name = path.relative_to(data) if data and path.is_relative_to(data) else path
                found[str(name)] = hashlib.file_digest(file, "sha256").hexdigest()
    return found
