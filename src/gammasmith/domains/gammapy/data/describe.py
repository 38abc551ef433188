"""A data folder in words and numbers, for users and for models."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median
from typing import Any

from gammasmith.domains.gammapy.data.inventory import Inventory, Run, Store
from gammasmith.records import FORMAT

HESS_CREDIT = (
    "This work made use of data from the H.E.S.S. DL3 public test data release 1 (HESS DL3 DR1, "
    "H.E.S.S. collaboration, 2018). Its terms forbid scientific publications from it."
)
MAX_LISTED_FILES = 150


def _hours(runs: Sequence[Run]) -> float | None:
    times = [run.livetime for run in runs if run.livetime is not None]
    return round(sum(times) / 3600, 4) if len(times) == len(runs) else None


def _store(store: Store, inventory: Inventory) -> dict[str, Any]:
    response = store.typical
    return {
        "folder": str(store.path.relative_to(inventory.path)),
        "indexed": store.indexed,
        "telescope": store.telescope,
        "simulated": store.simulated,
        "irf_kind": response and ("point-like" if response.point_like else "full-enclosure"),
        "hdus": sorted({kind for hdus in store.hdus.values() for kind in hdus}),
        "index_columns": sorted(store.columns),
        "n_runs": len(store.runs),
        "livetime_h": _hours(list(store.runs.values())),
        "sources": [
            {
                "name": name,
                "pointing_ra": round(median(run.pointing[0] for run in runs), 2),
                "pointing_dec": round(median(run.pointing[1] for run in runs), 2),
                "runs": [run.obs_id for run in runs],
                "livetime_h": _hours(runs),
            }
            for name, runs in store.fields().items()
        ],
    }


def describe(inventory: Inventory) -> dict[str, Any]:
    files = [str(path.relative_to(inventory.path)) for path in inventory.other_files]
    return {
        "format": FORMAT,
        "path": str(inventory.path),
        "stores": [_store(store, inventory) for store in inventory.stores],
        "other_files": files[:MAX_LISTED_FILES],
        "n_other_files": len(files),
    }


def credit(inventory: Inventory) -> str:
    """The acknowledgement that the data ask for."""
    for store in inventory.stores:
        if any("hess_dl3_dr1" in name for name in store.irf_files()[:1]):
            return HESS_CREDIT
    if inventory.simulated:
        return "The data are simulated. Nothing here is a measurement."
    return "Credit the data as their terms ask; look for a README or licence in the data folder."
