"""From a reading to a plan: the analysis, the field's usual defaults, and what the plan cannot hold."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from gammasmith.domains.gammapy.data.inventory import Response
from gammasmith.domains.gammapy.plan import ANALYSES, Analysis, Circle, Plan, Wanted
from gammasmith.domains.gammapy.quantities import BANDS, POINTS, QUANTITIES
from gammasmith.domains.gammapy.reading import Reading
from gammasmith.domains.gammapy.reading.text import TAKEN
from gammasmith.domains.gammapy.selection import POINTING_RADIUS, Selection
from gammasmith.domains.gammapy.sky import separation
from gammasmith.domains.gammapy.sources import Source, Sources
from gammasmith.texts import listing

OPEN_END = 1000.0
"""Where "the flux above E" stops, in TeV."""
MAX_BINS, MAX_PIXELS = 200, 1000
LISTS = ("run_spans", "skip_spans", "files")
_CUTS = ("first_runs", "pointing_radius", "zenith_min", "zenith_max", "date_from", "date_to")
_READ_ELSEWHERE = {*LISTS, "position", "instrument", "run_count", "index_free", "bins_per_decade"}
_CUES: dict[Analysis, set[str]] = {
    "selection": set(),
    "significance": {"significance", "reflected", "exclusion"},
    "spectrum": {"spectrum", "significance", "reflected", "exclusion"},
    "ring_map": {"map", "ring", "significance", "exclusion"},
    "fit3d": {"cube", "map", "spectrum", "fov", "exclusion"},
}
_PARAMETERS = {"power_law": ["index"], "log_parabola": ["alpha", "beta"], "cutoff_power_law": ["index", "e_cut"]}
_USUAL_RESULTS: dict[Analysis, list[str]] = {
    "selection": ["n_runs", "livetime"],
    "significance": ["significance", "excess", "n_on", "n_off", "livetime"],
    "spectrum": ["amplitude", "flux", "significance"],
    "ring_map": ["peak_significance", "peak_ra", "peak_dec"],
    "fit3d": ["amplitude", "flux", "ra", "dec"],
}
_PLOTS = {
    "selection": "runs",
    "significance": "significance",
    "spectrum": "spectrum",
    "ring_map": "map",
    "fit3d": "fit3d",
}


def merge(earlier: Reading, later: Reading) -> Reading:
    """A follow-up on top of the request that it continues."""
    values, added = dict(earlier.values), later.values.get("run_spans", [])
    replaces = {
        "run_spans": ("skip_spans", "run_count", "first_runs"),
        "skip_spans": ("run_count",),
        "index_free": ("fixed.index",),
        "fixed.index": ("index_free",),
        "spectral_model": ("fixed.index", "fixed.alpha", "fixed.beta"),
        "n_bins": ("bins_per_decade",),
        "bins_per_decade": ("n_bins",),
        "circle": ("on_radius",),
        "on_radius": ("circle",),
    }
    stale = [name for cause in later.values for name in replaces.get(cause, ())]
    stale += ["run_count"] if set(later.values) & set(_CUTS) else []
    if later.sources or "position" in later.values:
        stale += ["position", "run_spans", "skip_spans", "run_count"] if later.sources != earlier.sources else []
    if "exclusion" in later.cues and earlier.get("exclusion_radius") == 0:
        stale.append("exclusion_radius")
    values = {name: value for name, value in values.items() if name not in stale}
    skipped = values.get("skip_spans", []) + later.values.get("skip_spans", [])
    if "adding" in later.cues and "run_spans" in later.values:  # "also use run 23592"
        spans = earlier.values.get("run_spans")
        later.values["run_spans"] = spans + later.values["run_spans"] if spans else []
        skipped = [span for span in earlier.values.get("skip_spans", []) if span not in added] + skipped
    values |= later.values | ({"skip_spans": skipped} if skipped else {})

    values = {name: given for name, given in values.items() if given}

    changes_kind = bool(later.cues & {"cube", "map", "ring", "reflected"})
    cues = later.cues | (earlier.cues - {"cube", "map", "ring", "reflected", "fov"} if changes_kind else earlier.cues)
    cues -= {"exclusion"} if later.get("exclusion_radius") == 0 else set()
    wanted = list(earlier.wanted)
    if model := later.get("spectral_model"):  # the old model's parameters give way to the new one's
        kept = [w for w in wanted if not w.quantity or model in (QUANTITIES[w.quantity].models or (model,))]
        new = [name for name in _PARAMETERS[model] if wanted and all(w.quantity != name for w in kept)]
        wanted = kept + [Wanted(key=name, quantity=name) for name in new]
    if any(item.named for item in later.wanted):
        wanted = []
    wanted = [item for item in wanted if all(item.key != other.key for other in later.wanted)] + later.wanted
    sources = later.sources or ([] if "position" in later.values else earlier.sources)
    text, rest = f"{earlier.text}. {later.text}", f"{earlier.rest}.{TAKEN}{later.rest}"
    return replace(later, text=text, rest=rest, values=values, cues=cues, sources=sources, wanted=wanted,
                   by_model=earlier.by_model | later.by_model, energy_spans=[])  # fmt: skip


def choose_analysis(reading: Reading) -> Analysis | None:
    cues = reading.cues
    # "alpha" is a spectral parameter or the ON/OFF ratio, so it says nothing of the analysis.
    needs = [set(QUANTITIES[w.quantity].analyses) for w in reading.wanted if w.quantity and w.quantity != "alpha"]
    spectral = "spectrum" in cues or any(name.startswith(("spectral_model", "fixed.")) for name in reading.values)
    if "cube" in cues:
        return "fit3d"
    if cues & {"map", "ring"} or {"ring_map"} in needs:
        return "ring_map"
    if {"fit3d"} in needs or reading.get("position_free"):
        return "fit3d"
    if spectral or {"spectrum", "fit3d"} in needs:
        return "spectrum"
    if "significance" in cues or any("selection" not in analyses for analyses in needs):
        return "significance"
    return "selection" if needs or "selection" in cues else None


def place_circle(reading: Reading) -> None:
    """ "Within 0.3 deg" selects runs in a selection, and is the ON region of a spectrum."""
    roles = {"selection": "pointing_radius", "significance": "on_radius", "spectrum": "on_radius"}
    role = roles.get(choose_analysis(reading) or "")
    if role == "pointing_radius" and role not in reading.values and "offset_max" in reading.values:
        reading.values[role] = reading.values.pop("offset_max")  # a selection has only the pointing's offset
    if role and role not in reading.values and (role == "pointing_radius" or 0 < reading.get("circle", 9) < 1.5):
        if "circle" in reading.values:
            reading.values[role] = reading.values.pop("circle")


def make_plan(reading: Reading, selection: Selection, sources: Sources, folder: str) -> tuple[Plan | None, list[str]]:
    """The plan, or None with what stands in its way."""
    left = [*selection.left_over]
    left += [f"the meaning of the result '{wanted.key}'" for wanted in reading.wanted if wanted.quantity is None]
    left += [
        f"more than one {name} ({listing(values)})"
        for name, values in reading.values.items()
        if len(values) > 1 and name not in (*LISTS, "position")
    ]
    if "state" in reading.cues and not {"run_spans", "date_from", "date_to"} & set(reading.values):
        left.append("which runs belong to that state or night (give runs or dates)")
    analysis = choose_analysis(reading)
    if analysis is None:
        left.append(f"which analysis is wanted ({listing(ANALYSES.values())})")
    elif selection.target is None and (analysis != "selection" or "pointing_radius" in reading.values):
        left.append("which source is meant (give a known name, or RA and Dec in degrees)")
    if analysis is None or selection.store is None or not selection.runs or left:
        return None, left or ["which runs are meant"]

    stated = {name: values[0] for name, values in reading.values.items() if name not in _READ_ELSEWHERE}
    fixed = {name.removeprefix("fixed."): stated.pop(name) for name in list(stated) if name.startswith("fixed.")}
    fields = _runs(reading, selection)
    if analysis != "selection":
        assert selection.target is not None
        responses = [selection.store.response(run.obs_id) for run in selection.runs]
        if lacking := _lacking(analysis, selection, responses):
            return None, [lacking]
        fields |= _defaults(analysis, reading, stated, selection.target, [r for r in responses if r], sources)
    if analysis in ("fit3d", "ring_map") and stated.get("containment"):
        del stated["containment"]  # "point source" is what these assume
    if analysis in ("significance", "ring_map") and "stack" in stated:
        del stated["stack"]  # counts are always summed
    if analysis == "significance" and "containment" in stated:
        del stated["containment"]  # counts are not corrected

    unused = [name for name in stated if name not in fields and name not in _CUTS]
    unused += sorted(reading.cues - _CUES[analysis] - {"selection", "state", "bare_runs", "adding"})
    fields |= stated
    model = fields.get("spectral_model")
    unused += [f"a fixed {name}" for name in fixed if not model or name not in _PARAMETERS[model]]
    left += [f"'{name}' in a {ANALYSES[analysis]}" for name in unused]
    if fields.get("n_bins", 1) > MAX_BINS or fields.get("width", 0) / fields.get("pixel", 1) > MAX_PIXELS:
        left.append(f"more than {MAX_BINS} energy bins, or {MAX_PIXELS} pixels a side")
    if fields.get("e_min", 0) >= fields.get("e_max", 1) or fields.get("ring_inner", 0) >= fields.get("ring_outer", 1):
        left.append("a range whose other end is not given")
    if analysis == "fit3d" and selection.target and selection.target.radius and not reading.get("containment"):
        left.append(f"a shape for the extended source {selection.target.name} (or say 'as a point source')")

    files = reading.values.get("files", [])
    if len(files) > 1 or (files and not files[0].lower().endswith((".png", ".pdf", ".svg", ".jpg", ".jpeg"))):
        left.append(f"the files {listing(files)}")
    wanted = _results(analysis, reading, fields, fixed, left)
    if left:
        return None, left
    source = selection.target
    target = Circle(name=source.name, ra=source.ra, dec=source.dec) if source else None
    plot = files[0] if files else f"{_PLOTS[analysis]}.png"
    return Plan(
        analysis=analysis, store=folder, target=target, fixed=fixed or None, plot=plot, wanted=wanted, **fields
    ), []


def _runs(reading: Reading, selection: Selection) -> dict[str, Any]:
    """Runs are listed if the request lists them, or if the index lacks a column that the script's cuts need."""
    assert selection.store is not None
    needed = {"RA_PNT", "DEC_PNT"} | ({"ZEN_PNT"} if {"zenith_min", "zenith_max"} & set(reading.values) else set())
    by_hand = {"run_spans", "skip_spans", "first_runs", "date_from", "date_to"} & set(reading.values)
    if by_hand or not needed <= selection.store.columns:
        return {"runs": [run.obs_id for run in selection.runs]}
    return {"pointing_radius": POINTING_RADIUS} if selection.target else {}


def _lacking(analysis: Analysis, selection: Selection, responses: list[Response | None]) -> str | None:
    assert selection.store is not None
    if any(response and response.point_like for response in responses):
        return "point-like IRFs"
    needs = {"aeff", "edisp", "psf"} | ({"bkg"} if analysis in ("ring_map", "fit3d") else set())
    for run, response in zip(selection.runs, responses, strict=True):
        if missing := needs - set(selection.store.hdus[run.obs_id]) or (response is None and {"aeff"}):
            return f"run {run.obs_id}, which lacks {listing(sorted(missing))}"
    return None


def _round_up(energy: float) -> float:
    step = 10 ** (math.floor(math.log10(energy)) - 1)
    return float(f"{math.ceil(energy / step) * step:.2g}")


def _defaults(
    analysis: Analysis,
    reading: Reading,
    stated: dict[str, Any],
    target: Source,
    responses: list[Response],
    sources: Sources,
) -> dict[str, Any]:
    """Every setting that the analysis uses, at its usual value."""
    on_map = analysis in ("ring_map", "fit3d")
    threshold = _round_up(min(response.threshold or max(0.1, response.energy_range[0]) for response in responses))
    # Background models are least reliable near the threshold.
    e_min = stated.get("e_min", max(threshold, 0.5) if on_map and stated.get("e_max", 20) > 1 else threshold)
    e_max = stated.get("e_max", max(20.0 if on_map else 30.0, min(10 * e_min, 100.0)))
    per_decade = reading.get("bins_per_decade") or {"significance": 20, "fit3d": 6}.get(analysis, 10)
    fields: dict[str, Any] = {"e_min": e_min, "e_max": e_max, "safe_range": True}
    fields["n_bins"] = max(
        1 if analysis == "significance" else 3, math.ceil(per_decade * math.log10(e_max / e_min) - 1e-6)
    )

    on_radius = stated.get("on_radius", 0.11 if stated.get("containment") else target.radius or 0.11)
    exclusion = round(max(0.3, max(target.radius, 0 if on_map else on_radius) + 0.1), 6)
    fields["exclusion_radius"] = exclusion
    if "exclusion_radius" not in stated:  # a stated mask is taken as it is
        fields["also_excluded"] = [
            Circle(
                name=other.name,
                ra=round(other.ra, 3),
                dec=round(other.dec, 3),
                radius=round(max(0.25, other.radius + 0.1), 2),
            )
            for other in sources.emitters
            if other.origin != "the data's index" and exclusion < separation(other.position, target.position) < 2.5
        ]
    if not on_map:
        fields |= {"on_radius": on_radius, "n_off_regions": None}
    else:
        fields |= {"frame": "icrs", "width": max(3.0, math.ceil(6 * target.radius)), "pixel": 0.02, "offset_max": 2.5}
    if analysis == "ring_map":
        inner = stated.get("ring_inner", round(max(0.5, stated.get("exclusion_radius", exclusion) + 0.1), 6))
        fields |= {
            "ring_inner": inner,
            "ring_outer": round(inner + 0.3, 6),
            "correlation_radius": 0.1,
            "correlate_off": False,
        }
    if analysis in ("spectrum", "fit3d"):
        cutoff = any(wanted.quantity in ("e_cut", "lambda") for wanted in reading.wanted)
        curved = any(wanted.quantity == "beta" for wanted in reading.wanted)
        model = "cutoff_power_law" if cutoff else "log_parabola" if curved else "power_law"
        fields |= {"spectral_model": model, "reference": 1.0, "stack": analysis == "fit3d"}
    if analysis == "spectrum":
        fields["containment"] = not target.radius
    if analysis == "fit3d":
        fields |= {"position_free": True, "background_norm_free": True, "background_tilt_free": False}
    return fields


def _results(
    analysis: Analysis, reading: Reading, fields: dict[str, Any], fixed: dict[str, float], left: list[str]
) -> list[Wanted]:
    model = fields.get("spectral_model")
    wanted = list(reading.wanted)
    if not any(item.named for item in wanted):
        usual = [name for name in _PARAMETERS.get(model or "", []) if name not in fixed] + _USUAL_RESULTS[analysis]
        usual = [name for name in usual if fields.get("position_free", True) or name not in ("ra", "dec")]
        wanted += [
            Wanted(key=name, quantity=name) for name in usual if all(name not in (w.quantity, w.key) for w in wanted)
        ]
    at_peak = analysis == "ring_map" and any((item.quantity or "").startswith("peak_") for item in wanted)

    results = []
    for item in wanted:
        name = item.quantity or ""
        if at_peak and name in ("ra", "dec", "glon", "glat"):
            name = f"peak_{name}"
        quantity, update = QUANTITIES[name], dict[str, Any](quantity=name)
        if name == "alpha" and model != "log_parabola" and analysis in ("significance", "spectrum"):
            update["quantity"] = "alpha_on_off"
            if analysis == "spectrum" and not any(other.quantity == "n_off" for other in wanted):
                left.append(f"whether '{item.key}' is an index or the ON/OFF ratio")
        elif analysis not in quantity.analyses or (quantity.models and model not in quantity.models):
            left.append(f"the result '{item.key}' from a {model if quantity.models and model else ANALYSES[analysis]}")
        if item.is_error and not (set(quantity.analyses) <= {"spectrum", "fit3d"} or name == "excess"):
            left.append(f"an error for '{item.key}'")
        if name in BANDS:
            partner = next((w for w in wanted if w.quantity == name and w.e_min and item.is_error), item)
            if partner.e_min is not None:
                update |= {"e_min": partner.e_min, "e_max": partner.e_max or OPEN_END}
            elif "e_min" in reading.values:
                update |= {"e_min": fields["e_min"], "e_max": reading.get("e_max", OPEN_END)}
            elif "e_max" in reading.values:
                update |= {"e_min": fields["e_min"], "e_max": fields["e_max"]}
            else:
                update |= {"e_min": 1.0, "e_max": OPEN_END}
        if name in POINTS and item.energy is None:
            update["energy"] = fields.get("reference")
        results.append(item.model_copy(update={**update, "unit": quantity.unit if item.unit is None else item.unit}))
    return results
