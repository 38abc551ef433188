"""Which folder a run reads."""

from __future__ import annotations

import os
from pathlib import Path

from gammasmith.errors import GammasmithError
from gammasmith.settings import config_path, home_dir

HESS = "hess-dl3-dr1"


def download_root() -> Path:
    return home_dir() / "data"


def existing_folder(path: Path, named_by: str) -> Path:
    folder = Path(os.path.expandvars(path)).expanduser().resolve()
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise GammasmithError(
            f"The data folder {folder} ({named_by}) {problem}. Correct it, or run `gammasmith data download`."
        )
    if Path.home().resolve().is_relative_to(folder):
        raise GammasmithError(
            f"The data folder {folder} ({named_by}) holds your home folder, which scripts must not see. "
            "Name the folder with the data itself."
        )
    return folder


def gammapy_data() -> Path | None:
    """The folder that scripts find in GAMMAPY_DATA."""
    if named := os.environ.get("GAMMAPY_DATA"):
        return existing_folder(Path(named), "GAMMAPY_DATA")
    return download_root().resolve() if (download_root() / HESS / "hdu-index.fits.gz").exists() else None


def find_data(named: Path | None) -> Path | None:
    """`--data`, else PHOTON_STORAGE, else the H.E.S.S. release in GAMMAPY_DATA or among the downloads."""
    if named is not None:
        return existing_folder(named, "--data")
    if storage := os.environ.get("PHOTON_STORAGE"):
        return existing_folder(Path(storage), "PHOTON_STORAGE")
    root = gammapy_data()
    return root / HESS if root and (root / HESS).is_dir() else root


def guard_config(*folders: Path | None) -> None:
    """The config file can hold a key, so it must not lie in a folder that scripts can read."""
    config = config_path().resolve()
    for folder in folders:
        if folder and config.is_relative_to(folder) and config.exists() and b"api_key" in config.read_bytes():
            raise GammasmithError(f"Scripts can read {folder}, and {config} in it holds a key. Move the file.")
