"""The values that the library computed, for tracing reported numbers to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gammasmith.domains.gammapy.probe.snapshots import ENERGY_GRID
from gammasmith.domains.gammapy.runner import Event
from gammasmith.domains.gammapy.sky import to_galactic

MAX_FACTS = 20_000
_TOTALS = {"counts": "n_on", "counts_off": "n_off", "background": "n_background", "sqrt_ts": "significance"}
_TOTALS |= {"alpha": "alpha_on_off"}
_COLUMNS = {"eflux": "energy_flux", "sqrt_ts": "significance"}


@dataclass(frozen=True)
class Fact:
    name: str
    value: float
    unit: str
    order: int
    line: int | None
    fit: int | None = None
    """The order of the fit that it results from."""
    error: float | None = None
    energies: tuple[float, ...] = ()
    unfitted: str = ""
    """Why this is not the result of a fit, though it looks like one."""
    frozen: bool = False


def dnde_at(model: dict[str, Any], energy: float) -> float:
    import numpy as np

    with np.errstate(all="ignore"):
        return float(
            np.exp(np.interp(np.log(energy), np.log(np.geomspace(*ENERGY_GRID)), np.log(np.abs(model["dnde"]))))
        )


def integrate(model: dict[str, Any], low: float, high: float, power: int = 0) -> float:
    """The integral of E^power dN/dE, in TeV and cm-2 s-1."""
    import numpy as np

    energy = np.geomspace(low, high, 400)
    with np.errstate(all="ignore"):
        curve = np.exp(np.interp(np.log(energy), np.log(np.geomspace(*ENERGY_GRID)), np.log(np.abs(model["dnde"]))))
    return float(np.trapezoid(np.nan_to_num(curve) * energy ** (power + 1), np.log(energy)))


def _of_fit(fit: Event) -> Iterator[Fact]:
    order, line = fit["order"], fit["line"]
    yield Fact("stat", fit["stat"], "", order, line, order)
    for model in fit["models"]:
        for p in model["parameters"]:
            name = "lambda" if p["name"] == "lambda_" else p["name"]
            yield Fact(name, p["value"], p["unit"], order, line, order, p["error"], frozen=p["frozen"])
            if not p["frozen"]:
                yield Fact(f"{name}_err", p["error"], p["unit"], order, line, order)
                start = (fit["start"] or {}).get(str(p["id"]))
                if start and not start[1]:
                    yield Fact(name, start[0], p["unit"], order, line, unfitted="its start value")
            if name == "lambda" and p["value"] and p["unit"].replace(" ", "") in ("1/TeV", "TeV-1"):
                yield Fact("e_cut", 1 / p["value"], "TeV", order, line, order, p["error"] / p["value"] ** 2)
        if position := model.get("position"):
            glon, glat = to_galactic(*position)
            for name, value in (
                ("ra", position[0]),
                ("dec", position[1]),
                ("glon", glon),
                ("glon", glon - 360),
                ("glat", glat),
            ):
                yield Fact(name, value, "deg", order, line, order)


def _of_call(event: Event, fits: list[Event], copies: dict[int, Event]) -> Iterator[Fact]:
    fit, unfitted = None, ""
    if "spectrum_id" in event:
        models = [(f, model) for f in fits for model in f["models"]]
        same = [f["order"] for f, model in models if model["state"] == event["state"] and f["order"] < event["order"]]
        fitted_later = any(m["spectrum_id"] == event["spectrum_id"] and f["order"] > event["order"] for f, m in models)
        fitted_at_all = event["spectrum_id"] in copies or any(
            m["spectrum_id"] == event["spectrum_id"] for _, m in models
        )
        # A factor of a fitted product, such as the intrinsic spectrum, is fitted too.
        factors = [
            f["order"] for f, m in models if _contains(m["state"], event["state"]) and f["order"] < event["order"]
        ]
        if same or factors:
            fit = (same or factors)[-1]
        elif fitted_later:
            unfitted = "computed before the model was fitted"
        elif fits and not fitted_at_all:
            unfitted = "computed from a model that was never fitted"
    for value in event["values"]:
        energies = tuple(event.get("energies", ()))
        yield Fact(event["name"], value, event["unit"], event["order"], event["line"], fit, None, energies, unfitted)


def _contains(whole: list[float], part: list[float]) -> bool:
    return any(whole[n : n + len(part)] == part for n in range(len(whole)))


def _of_estimate(event: Event) -> Iterator[Fact]:
    edges = event["edges"]
    if event.get("peak") is not None:
        yield Fact("peak_significance", event["peak"], "", event["order"], event["line"])
    for column, content in event.get("columns", {}).items():
        stem, _, suffix = column.rpartition("_") if column.endswith(("_ul", "_err")) else (column, "", "")
        name = _COLUMNS.get(stem, stem) + (f"_{suffix}" if suffix else "")
        for n, value in enumerate(content["values"]):
            low, high = edges[n % (len(edges) - 1)], edges[n % (len(edges) - 1) + 1]
            energies = (math.sqrt(low * high),) if "dnde" in name else (low, high)
            yield Fact(name, value, content["unit"], event["order"], event["line"], energies=energies)


def collect_facts(events: list[Event]) -> list[Fact]:
    fits = [event for event in events if event["kind"] == "fit"]
    copies = {spectrum: event for event in events if event["kind"] == "copies" for spectrum in event["spectra"]}
    facts: list[Fact] = []
    for event in events:
        if event["kind"] == "fit":
            facts += _of_fit(event)
        elif event["kind"] == "value":
            facts += _of_call(event, fits, copies)
        elif event["kind"] == "estimate":
            facts += _of_estimate(event)
        for name, content in event.get("totals", {}).items():
            facts += (
                Fact(_TOTALS.get(name, name), v, content["unit"], event["order"], event["line"])
                for v in content["values"]
            )
    return [fact for fact in facts if math.isfinite(fact.value)][-MAX_FACTS:]
