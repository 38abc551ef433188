"""A plan as a script, and as a list of settings for people."""

from __future__ import annotations

import json
import re
from typing import Any

from gammasmith.domains.gammapy.data.inventory import Store
from gammasmith.domains.gammapy.plan import ANALYSES, Circle, Plan, Wanted
from gammasmith.domains.gammapy.reading import Reading
from gammasmith.records import Setting
from gammasmith.texts import listing, render

_IMPORTS = {
    "astropy.coordinates": ["SkyCoord"],
    "astropy.table": ["Table"],
    "astropy.utils": ["iers"],
    "gammapy.data": ["DataStore"],
    "gammapy.datasets": ["Datasets", "MapDataset", "MapDatasetOnOff", "SpectrumDataset"],
    "gammapy.estimators": ["ExcessMapEstimator"],
    "gammapy.makers": [
        *("FoVBackgroundMaker", "MapDatasetMaker", "ReflectedRegionsBackgroundMaker", "RingBackgroundMaker"),
        *("SafeMaskMaker", "SpectrumDatasetMaker"),
    ],
    "gammapy.maps": ["Map", "MapAxis", "RegionGeom", "WcsGeom"],
    "gammapy.modeling": ["Fit"],
    "gammapy.modeling.models": [
        *("ExpCutoffPowerLawSpectralModel", "FoVBackgroundModel", "LogParabolaSpectralModel", "PointSpatialModel"),
        *("PowerLawSpectralModel", "SkyModel"),
    ],
    "regions": ["CircleSkyRegion"],
}
_METHODS = {
    "significance": " (Li & Ma, runs summed)",
    "spectrum": " (forward folding, reflected background)",
    "ring_map": " (Li & Ma, top-hat kernel, acceptance from the background model)",
    "fit3d": " (background model scaled per run outside the exclusion mask)",
}
_UNITS = dict.fromkeys(("e_min", "e_max", "reference"), "TeV") | dict.fromkeys(
    [
        "pointing_radius",
        "zenith_min",
        "zenith_max",
        "on_radius",
        "exclusion_radius",
        "width",
        "pixel",
        "offset_max",
        "ring_inner",
        "ring_outer",
        "correlation_radius",
    ],
    "deg",
)


def literal(value: Any) -> str:
    """`value` as Python source. Text from a request or an index only ever enters a script through this."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _measurement(wanted: Wanted, plan: Plan) -> str:
    """Source for a quantity, or for the quantity and its error."""
    name = wanted.quantity or ""
    if name in ("flux", "energy_flux"):
        band = f"{literal(wanted.e_min)} * u.TeV, {literal(wanted.e_max)} * u.TeV"
        return f"*with_error(lambda: spectrum.{'integral' if name == 'flux' else 'energy_flux'}({band}))"
    if name in ("dnde", "e2dnde"):
        energy = f"{literal(wanted.energy)} * u.TeV"
        return f"*with_error(lambda: spectrum({energy}){f' * ({energy}) ** 2' if name == 'e2dnde' else ''})"
    if name in ("ra", "dec", "glon", "glat"):
        axis = {"ra": "icrs.ra", "dec": "icrs.dec", "glon": "galactic.l", "glat": "galactic.b"}[name]
        return f"*with_error(lambda: u.Quantity(point.position.{axis}))"
    if name in ("index", "alpha", "beta", "amplitude", "lambda"):
        parameter = "spectrum.lambda_" if name == "lambda" else f"spectrum.{name}"
        return f"{parameter}.quantity, {parameter}.error"
    if plan.analysis == "ring_map" and name in ("significance", "excess"):
        if name == "significance":
            return "maps.sqrt_ts.get_by_coord(at_target).item()"
        return "maps.npred_excess.get_by_coord(at_target).item(), maps.npred_excess_err.get_by_coord(at_target).item()"
    weights = ', weights=runs["LIVETIME"].data' if wanted.weighted else ""
    return {
        "n_runs": "len(runs)",
        "livetime": 'runs["LIVETIME"].sum(dtype=float) * u.s',
        "ontime": 'runs["ONTIME"].sum(dtype=float) * u.s',
        "mean_zenith": f'np.average(runs["ZEN_PNT"].data{weights}) * u.deg',
        "min_zenith": 'runs["ZEN_PNT"].min() * u.deg',
        "max_zenith": 'runs["ZEN_PNT"].max() * u.deg',
        "significance": 'totals["sqrt_ts"]',
        "excess": 'totals["excess"], np.sqrt(totals["counts"] + totals["alpha"] ** 2 * totals["counts_off"])',
        "n_on": 'int(totals["counts"])',
        "n_off": 'int(totals["counts_off"])',
        "n_background": 'totals["background"]',
        "alpha_on_off": 'totals["alpha"]',
        "e_cut": "*with_error(lambda: 1 / spectrum.lambda_.quantity)",
        "background_norm": "backgrounds[0].spectral_model.norm.value, backgrounds[0].spectral_model.norm.error",
        "peak_significance": "significance.data[row, column]",
        "peak_ra": "peak.icrs.ra",
        "peak_dec": "peak.icrs.dec",
        "peak_glon": "peak.galactic.l",
        "peak_glat": "peak.galactic.b",
        "off_mean": "outside.mean()",
        "off_std": "outside.std()",
    }[name]


def _entry(wanted: Wanted, plan: Plan) -> str:
    entry = f"result({literal(wanted.unit or '')}, {_measurement(wanted, plan)})"
    return f'{{"value": {entry}["error"], "unit": {literal(wanted.unit or "")}}}' if wanted.is_error else entry


def compose(plan: Plan, store: Store, simulated: bool) -> str:
    entries = {literal(wanted.key): _entry(wanted, plan) for wanted in plan.wanted}
    title = (plan.target.name or f"RA {plan.target.ra:.3f}, Dec {plan.target.dec:.3f}") if plan.target else "All runs"
    responses = [r for obs_id in (plan.runs or list(store.runs))[:5] if (r := store.response(obs_id))]
    body = render(
        "domains/gammapy/steps/script.py.j2",
        plan=plan,
        py=literal,
        entries=entries,
        uses=" ".join(entries.values()),
        title=title.replace("$", "") + (" (simulated data)" if simulated else ""),
        store=store,
        has_table={"RA_PNT", "DEC_PNT", "LIVETIME", "ONTIME", "ZEN_PNT"} <= store.columns,
        event_files=sorted({hdus["events"][0].name for hdus in store.hdus.values() if "events" in hdus}),
        thresholds=bool(plan.safe_range and any(response.threshold for response in responses)),
    )
    code = re.sub(r'"(?:[^"\\\n]|\\.)*"|#.*', "", body)
    lines = ["import json", "import os", "from pathlib import Path", "", "import astropy.units as u"]
    lines += ["import matplotlib.pyplot as plt", *(["import numpy as np"] if "np." in code else [])]
    for module, names in _IMPORTS.items():
        if used := [name for name in names if re.search(rf"\b{name}\b", code)]:
            line = f"from {module} import {', '.join(used)}"
            lines.append(line if len(line) <= 110 else f"from {module} import (\n    " + ",\n    ".join(used) + ",\n)")
    heading = ANALYSES[plan.analysis]
    usage = "Set PHOTON_STORAGE to the data folder. Results and plots go to the working folder."
    return f'"""{heading[0].upper()}{heading[1:]} with Gammapy.\n\n{usage}\n"""\n\n' + "\n".join(lines) + "\n\n" + body


def _show(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Circle):
        return f"{value.name} (RA {value.ra:.4f}, Dec {value.dec:.4f})".lstrip()
    if isinstance(value, list):
        return listing((item.name if isinstance(item, Circle) else item for item in value), 30)
    if isinstance(value, dict):
        return listing(f"{key} = {number:g}" for key, number in value.items())
    if name == "exclusion_radius" and value == 0:
        return "none"
    return f"{value:g} {_UNITS[name]}" if name in _UNITS else str(value)


def stated_settings(reading: Reading) -> list[Setting]:
    """What the request states, for runs that have no plan."""
    settings = [Setting(name="target", value=source.name, origin="stated") for source in reading.sources]
    for name, values in reading.values.items():
        if name.endswith("_spans"):
            name, values = name.replace("run_spans", "runs"), [a if a == b else f"{a}-{b}" for a, b in values]
        elif name == "position":
            values = ["RA {:.4f} Dec {:.4f}".format(*position) for position in values]
        settings.append(Setting(name=name, value=listing((_show(name, v) for v in values), 30), origin="stated"))
    return settings


def plan_settings(plan: Plan, reading: Reading, selected: list[int]) -> list[Setting]:
    stated = {name.split(".")[0] for name in reading.values} | {"analysis"}
    stated |= {"target"} if reading.sources or "position" in stated else set()
    for name, setting in (("run_spans", "runs"), ("files", "plot"), ("bins_per_decade", "n_bins")):
        stated |= {setting} if name in stated else set()
    values = {**dict(plan), "runs": selected, "analysis": ANALYSES[plan.analysis] + _METHODS.get(plan.analysis, "")}
    settings = [
        Setting(
            name=name,
            value=_show(name, value),
            origin="model" if name in reading.by_model else "stated" if name in stated else "default",
        )
        for name, value in values.items()
        if value not in (None, [], ".") and name != "wanted"
    ]
    ranged = {wanted.key for wanted in reading.wanted if wanted.e_min or wanted.energy or not wanted.quantity}
    for wanted in plan.wanted:
        text = f"{'error of ' if wanted.is_error else ''}{wanted.quantity}"
        text += f" from {wanted.e_min:g} to {wanted.e_max:g} TeV" if wanted.e_min else ""
        text += f" at {wanted.energy:g} TeV" if wanted.energy else ""
        text += ", weighted by livetime" if wanted.weighted else ""
        asked = any(other.key == wanted.key for other in reading.wanted)
        given = asked and (wanted.key in ranged or "e_min" in stated or not (wanted.e_min or wanted.energy))
        text += f" in {wanted.unit}" if wanted.unit else ""
        settings.append(Setting(name=f"result {wanted.key}", value=text, origin="stated" if given else "default"))
    return settings


def variations(plan: Plan, selected: list[int]) -> dict[str, Plan]:
    """The plan with one arbitrary choice changed at a time."""
    if plan.analysis == "selection":
        return {}
    assert plan.e_min and plan.e_max and plan.n_bins
    changes: dict[str, dict[str, Any]] = {}
    if plan.spectral_model:  # other analyses count events, which these choices change by definition
        changes["finer energy bins"] = {"n_bins": round(1.5 * plan.n_bins)}
        if plan.e_min * 1.3 < plan.e_max / 2:
            changes["threshold 30% higher"] = {"e_min": 1.3 * plan.e_min}
    if plan.on_radius and (plan.containment or not plan.spectral_model):
        changes["ON radius 20% smaller"] = {"on_radius": 0.8 * plan.on_radius}
        changes["ON radius 20% larger"] = {"on_radius": 1.2 * plan.on_radius}
    if plan.pixel:
        changes["pixels 50% larger"] = {"pixel": 1.5 * plan.pixel}
    if plan.ring_outer:
        changes["wider ring"] = {"ring_outer": plan.ring_outer + 0.1}
    if len(selected) > 1:
        for obs_id in selected[:: -(-len(selected) // 4)]:  # at most four, spread over the list
            changes[f"without run {obs_id}"] = {"runs": [other for other in selected if other != obs_id]}
    return {name: plan.model_copy(update=change) for name, change in changes.items()}
