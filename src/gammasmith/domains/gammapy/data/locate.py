"""Which folder a run reads."""

from __future__ import annotations

import os
from pathlib import Path

from gammasmith.domains.folders import data_folder
from gammasmith.settings import home_dir

HESS = "hess-dl3-dr1"


def download_root() -> Path:
    return home_dir() / "data"


def existing_folder(path: Path, named_by: str) -> Path:
    return data_folder(path, named_by, "Correct it, or run `gammasmith data download`.")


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
