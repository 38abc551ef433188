"""Checks of what ran against what was asked. A stated setting must hold in at least one use."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from statistics import NormalDist

from gammasmith.domains.gammapy.checks.evidence import Evidence, Json, binned, free, parts_of, sky_models, span
from gammasmith.domains.gammapy.checks.registry import Seen, check, grave
from gammasmith.domains.gammapy.runner import Event
from gammasmith.domains.gammapy.selection import FIELD_OF_VIEW, in_spans
from gammasmith.domains.gammapy.sky import separation
from gammasmith.domains.gammapy.units import convert
from gammasmith.texts import listing

WHY = "The script answers another question than the one that was asked."
_MODELS = {
    "power_law": ("PowerLawSpectralModel", "PowerLaw2SpectralModel"),
    "log_parabola": ("LogParabolaSpectralModel", "LogParabola2SpectralModel"),
    "cutoff_power_law": ("ExpCutoffPowerLawSpectralModel", "ExpCutoffPowerLaw3FGLSpectralModel"),
}
_SHAPES = {
    "Gaussian": r"\bgaussian\b(?! (?:kernel|smooth|prior|err))",
    "Disk": r"\bdis[ck]\b",
    "Shell": r"as an? shell|shell model",
}
_EVERY_RUN = r"\b(?:all|every)\b[^.,;]{0,30}\b(?:runs?|observations?|data)\b"


def _results_rest_on(evidence: Evidence) -> list[Event]:
    """Fits and estimates; else the sums that the script took."""
    return [*evidence.fits, *evidence.events("estimate")] or evidence.uses


@check("request.target", WHY, "Centre the analysis on the requested source, and select its runs by position.")
def target(evidence: Evidence) -> Iterator[Seen]:
    wanted = evidence.selection.target
    if wanted is None or not (evidence.reading.sources or evidence.stated("position")):
        return
    uses = [use for use in _results_rest_on(evidence) if any("centre" in d and d["parts"] for d in binned(use))]
    exact = wanted.origin in ("the request", "the built-in table")
    slack = max(0.03 if exact else 0.15, wanted.radius / 2 if wanted.origin != "the request" else 0)
    misses = []
    for use in uses:
        placed = [model for model in sky_models(use) if "position" in model]
        for model in placed:
            moves = any(p["name"] == "lon_0" and not p["frozen"] for p in model["parameters"])
            misses.append((model["position"], max(0.2, wanted.radius) if moves else slack, use["line"]))
        for dataset in binned(use) if not placed or use.get("is_map") else []:
            if "centre" in dataset:
                reach = (
                    dataset["width"] / 2 if dataset["shape"] == "map" else max(slack, (dataset.get("radius") or 1) / 3)
                )
                misses.append(
                    (dataset["centre"], reach, dataset["parts"][0]["line"] if dataset["parts"] else use["line"])
                )
    name = wanted.name or "the requested position"
    if misses and all(separation(place, wanted.position) > reach for place, reach, _ in misses):
        place, _, line = min(misses, key=lambda miss: separation(miss[0], wanted.position))
        other, apart = evidence.sources.at(place), separation(place, wanted.position)
        there = f", on {other.name}" if other and other.name != wanted.name else ""
        # Words that we could not read may place the region beside the source on purpose.
        beside = (
            apart < 2
            and not evidence.understood
            and evidence.asks(r"north|south|east|west|away|beside|mirror|offset from|rim|hot ?spot|control")
        )
        yield Seen(
            f"The analysis is at RA {place[0]:.3f}, Dec {place[1]:.3f}{there}: {apart:.2f} deg from {name}.",
            line,
            grave(not beside),
        )
    elif not misses and evidence.loaded and (store := evidence.selection.store):
        runs = [store.runs[obs_id] for obs_id in evidence.loaded if obs_id in store.runs]
        if (
            runs
            and all(separation(run.pointing, wanted.position) > FIELD_OF_VIEW for run in runs)
            and evidence.selection.runs
        ):
            yield Seen(f"None of the loaded runs points at {name}.", evidence.events("observations")[0]["line"])


@check("request.runs", WHY, "Use exactly the requested runs. Ranges include both ends.")
def runs(evidence: Evidence) -> Iterator[Seen]:
    relevant = {
        part["obs_id"] for _, _, part in evidence.parts(_results_rest_on(evidence)) if isinstance(part["obs_id"], int)
    }
    used = relevant or evidence.loaded
    spans, skipped = evidence.stated("run_spans"), evidence.stated("skip_spans")
    if not used or not evidence.reading.text:
        return
    line = next((event["line"] for event in evidence.events("observations")), None)
    selected = {run.obs_id for run in evidence.selection.runs}
    if unwanted := sorted(run for run in relevant if in_spans(run, skipped)):
        yield Seen(f"Runs {listing(unwanted)} were to be left out, but are used.", line)
    # Words that we could not read may narrow or widen the list.
    open_ended = not evidence.understood and re.search(
        r"\b(?:except|without|exclud\w+|skip\w*|drop\w*|but|first|last|best|worst|brightest|half|each"
        r"|every other|off runs?|night|zenith|quality|between|during)\b",
        evidence.reading.rest, re.IGNORECASE,
    )  # fmt: skip
    if spans:
        listed = {first for first, last in spans if first == last and not in_spans(first, skipped)}
        if "bare_runs" in evidence.reading.cues:
            listed &= set(evidence.selection.store.runs) if evidence.selection.store else used
        cut = any(evidence.stated(name) for name in ("zenith_min", "zenith_max", "first_runs", "pointing_radius"))
        missing = sorted((selected if cut else listed | selected) - used)
        extra = (
            sorted(run for run in relevant if not in_spans(run, spans) or (cut and run not in selected))
            if listed or selected
            else []
        )
        if missing:
            yield Seen(
                f"The requested runs {listing(missing)} are not used; the script uses {listing(sorted(used))}.",
                line,
                grave(not open_ended),
            )
        if extra:
            yield Seen(f"Runs {listing(extra)} are used, but were not requested.", line, grave(not open_ended))
    elif selected and relevant and evidence.loaded and (wanted := evidence.selection.target):
        store = evidence.selection.store
        assert store is not None
        cut = any(
            evidence.stated(n)
            for n in ("zenith_min", "zenith_max", "first_runs", "pointing_radius", "date_from", "date_to")
        )
        close = {run.obs_id for run in evidence.selection.runs if cut or separation(run.pointing, wanted.position) < 2}
        if missing := sorted(close - used - set(evidence.without_off)):
            binding = (
                cut
                or evidence.asks(_EVERY_RUN)
                or evidence.stated("run_count")
                or (evidence.understood and not evidence.own_script)
            )
            message = f"Runs {listing(missing)} also cover {wanted.name or 'the target'}, but are not used."
            yield Seen(message, line, grave(binding and not open_ended))
        if cut and (extra := sorted(relevant & set(store.runs) - selected)):
            yield Seen(
                f"Runs {listing(extra)} are used, but fail the requested selection.", line, grave(not open_ended)
            )


@check(
    "request.selection",
    "The data's index, read independently, gives another value.",
    "Select by pointing position, not by name, and sum LIVETIME, not ONTIME.",
)
def selection(evidence: Evidence) -> Iterator[Seen]:
    if not evidence.checks_selection or evidence.uses:
        return
    chosen, wanted = evidence.selection.runs, evidence.selection.target
    # An unstated search radius is the script's own choice, within reason.
    open_radius = wanted and not evidence.stated("pointing_radius") and not evidence.stated("run_spans")
    fewest = (
        [run for run in chosen if wanted and separation(run.pointing, wanted.position) < 1.9] if open_radius else chosen
    )
    for item in evidence.reported:
        if item.quantity == "n_runs":
            low, high, value = float(len(fewest)), float(len(chosen)), float(item.value)
        elif item.quantity == "livetime" and not re.search(r"\d{4}", item.label):
            unit = item.unit or next((w.unit for w in evidence.wanted if w.quantity == "livetime"), None)
            scale = convert(1, "s", unit or "")
            if scale is None or any(run.livetime is None for run in chosen):
                continue
            low, high = (sum(run.livetime or 0 for run in group) * scale for group in (fewest, chosen))
            value = item.value
        else:
            continue
        more = (
            open_radius
            and wanted
            and evidence.selection.store
            and len(evidence.selection.store.near(wanted.position, 5)) > len(chosen)
        )
        if value < low * 0.995 - item.rounding * (item.quantity == "livetime") or (
            value > high * 1.005 + item.rounding and not more
        ):
            yield Seen(
                f"{item}, but the index gives {high:.5g} for the {len(chosen)} runs that match the request.", item.line
            )


def _energy_fault(use: Event, e_min: float | None, e_max: float | None) -> str | None:
    """How a use departs from the range. Bins that straddle an edge, and safe thresholds, are allowed for."""
    mask = use.get("mask", "used")
    datasets = [dataset for dataset in binned(use) if span(dataset, mask)]
    if not datasets:
        return None
    narrowed = (use["edges"][0], use["edges"][-1]) if use.get("edges") else (0, math.inf)
    low = max(min(span(d, mask)[0] for d in datasets), narrowed[0])  # type: ignore[index]
    high = min(max(span(d, mask)[1] for d in datasets), narrowed[1])  # type: ignore[index]
    step = max(min(d["edges"][1] / d["edges"][0], 1.6) for d in datasets) * 1.001
    floor = min(max([0.0, *(p.get("threshold") or 0 for p in d["parts"][:1])]) for d in datasets)
    floor = max(floor, min((p.get("threshold") or 0 for _, p in parts_of(use)), default=0))
    cut_by_mask = all(span(d, "safe") and span(d, "safe")[0] >= low * 0.999 > d["edges"][0] for d in datasets)  # type: ignore[index]
    axis_low, axis_high = min(d["edges"][0] for d in datasets), max(d["edges"][-1] for d in datasets)
    safe_high = max((span(d, "safe") or (0, 0))[1] for d in datasets)
    too_wide = (e_min and low < e_min / (1.05 if low <= axis_low else step) * 0.999) or (e_max and high > e_max * step)
    starts_late = e_min and low > max(e_min, floor) * (1.05 if low <= axis_low else step) and not cut_by_mask
    ends_early = (
        e_max
        and high < min(e_max, 100) / (1.1 if high >= axis_high else step)
        and not high >= safe_high * 0.999 < axis_high * 0.99
    )
    if (too_wide and not use.get("at_end")) or starts_late or ends_early:
        return f"{low:.3g} to {high:.3g} TeV"
    return None


@check(
    "request.energy-range",
    WHY,
    "Set the energy axis or mask_fit to the requested range. info_dict ignores mask_fit.",
)
def energy_range(evidence: Evidence) -> Iterator[Seen]:
    lows, highs = evidence.stated("e_min"), evidence.stated("e_max")
    uses = _results_rest_on(evidence)
    if evidence.events("statistic") and not evidence.flux_uses:  # the script summed bins itself
        uses = [{**use, "at_end": True} for use in uses]
    if len(lows) > 1 or len(highs) > 1 or not (lows or highs) or not uses:
        return
    e_min, e_max = evidence.reading.get("e_min"), evidence.reading.get("e_max")
    faults = [_energy_fault(use, e_min, e_max) for use in uses]
    # A range that the script also integrates over may have been meant for the flux alone.
    for_flux = any(
        f.energies and math.isclose(f.energies[0], e_min or 0, rel_tol=0.01) and "flux" in f.name
        for f in evidence.facts
    )
    if all(faults):
        asked = f"{e_min:g} to {e_max:g}" if e_min and e_max else f"above {e_min:g}" if e_min else f"below {e_max:g}"
        claimed = evidence.understood or any(wanted.e_min for wanted in evidence.wanted)
        yield Seen(
            f"The request asks for {asked} TeV, but {faults[-1]} is used.",
            uses[-1]["line"],
            grave(claimed or not for_flux),
        )


@check("request.regions", WHY, "Use the requested radii and background method.")
def regions(evidence: Evidence) -> Iterator[Seen]:
    pairs = [(dataset, part) for _, dataset, part in evidence.parts() if "file" not in part]
    backgrounds = [part["background"] for _, part in pairs if "background" in part]
    maps = [event for event in evidence.events("estimate") if event.get("correlation_radius")]
    radii = [(d["radius"], p["line"]) for d, p in pairs if d.get("radius")]
    correlation = [(event["correlation_radius"], event["line"]) for event in maps]
    found: dict[str, tuple[str, list[tuple[float, int | None]]]] = {
        "on_radius": ("ON radius", radii or correlation),
        "circle": (
            "radius",
            radii + correlation if len(radii + correlation) and not evidence.asks("point(?:ed|ing)") else [],
        ),
        "correlation_radius": ("correlation radius", correlation),
        "ring_inner": ("inner ring radius", [(b["ring"][0], b["line"]) for b in backgrounds if "ring" in b]),
        "ring_outer": ("outer ring radius", [(b["ring"][1], b["line"]) for b in backgrounds if "ring" in b]),
        "offset_max": ("maximum offset", [(p["offset_max"], p["line"]) for _, p in pairs if "offset_max" in p]),
    }
    for name, (words, values) in found.items():
        stated = evidence.stated(name)
        if (
            stated
            and values
            and not any(math.isclose(value, one, rel_tol=0.02) for value, _ in values for one in stated)
        ):
            yield Seen(
                f"The {words} is {values[0][0]:.3g} deg, but the request asks for {stated[0]:g} deg.",
                values[0][1],
                grave(name != "circle" or evidence.understood or radii),
            )
    if not backgrounds:
        return
    line = backgrounds[0]["line"]
    methods = evidence.reading.cues & {"ring", "fov"} | ({"reflected"} if evidence.asks("reflected") else set())
    if methods and not methods & {background["method"] for background in backgrounds}:
        yield Seen(
            f"The background is estimated by the {backgrounds[0]['method']} method, not by {listing(sorted(methods))}.",
            line,
        )
    radius = evidence.reading.get("exclusion_radius")
    if (radius or "exclusion" in evidence.reading.cues) and radius != 0 and not any(b["masked"] for b in backgrounds):
        yield Seen("The request asks for an exclusion mask, but the background maker has none.", line)
    elif radius and (sizes := [b for b in backgrounds if b.get("excluded_radius") is not None]):
        if all(abs(b["excluded_radius"] - radius) > 0.1 * radius + b["mask_pixel"] for b in sizes):
            size = sizes[0]["excluded_radius"]
            yield Seen(
                f"The exclusion mask reaches {size:.2f} deg from the target, not {radius:g} deg.",
                line,
                grave(size < radius),
            )
    counts = [background["n_off"] for background in backgrounds if background.get("n_off")]
    if (n_off := evidence.reading.get("n_off_regions")) and counts and n_off not in counts:
        yield Seen(
            f"{max(counts)} OFF regions are used, not {n_off}.",
            line,
            grave(min(counts) > n_off or not evidence.asks("at most|up to|max")),
        )


def _source_models(evidence: Evidence) -> list[tuple[Event, Json]]:
    return [(use, model) for use in evidence.flux_uses for model in sky_models(use)]


def _kernel_faults(evidence: Evidence) -> Iterator[Seen]:
    maps = [event for event in evidence.events("estimate") if event.get("kernel")]
    if maps and evidence.reading.get("containment") and all(event["kernel"]["size"] > 0.03 for event in maps):
        size = maps[0]["kernel"]["size"]
        yield Seen(f"The request asks for a point source, but the test source is {size:g} deg wide.", maps[0]["line"])
    indices = [event["kernel"]["index"] for event in maps if event["kernel"]["index"]]
    if indices and (index := evidence.reading.get("fixed.index")) and index not in indices:
        yield Seen(f"The test source has the index {indices[0]:g}, not {index:g}.", maps[0]["line"])


@check("request.instrument", WHY, "Read the data of the requested instrument.")
def instrument(evidence: Evidence) -> Iterator[Seen]:
    names, wanted = ("HESS", "MAGIC", "VERITAS", "FACT", "FERMI", "CTA"), evidence.stated("instrument")
    parts = [part for *_, part in evidence.parts()]
    # Reduced spectra often name their instrument only in their folder.
    labels = [
        str(part.get("telescope") or part.get("file", "").split("/")[-2:]).upper().replace(".", "") for part in parts
    ]
    used = {name for name in names for label in labels if re.search(rf"\b{name}", label)}
    if wanted and used and all(any(name in label for name in used) for label in labels):
        if missing := set(wanted) - used - {"SIMULATED"}:
            # Another instrument may be named only for comparison.
            serious = not set(wanted) & used or evidence.asks("joint|together|combin")
            if serious and not evidence.asks(r"compar|publish|paper|literature|\bway\b"):
                yield Seen(
                    f"The request is for {listing(sorted(missing))} data, but {listing(sorted(used))} data are used.",
                    parts[0]["line"],
                )


@check("request.model", WHY, "Use the requested spectral and spatial model.")
def model(evidence: Evidence) -> Iterator[Seen]:
    yield from _kernel_faults(evidence)
    models = _source_models(evidence)
    if not models:
        asked = [w.key for w in evidence.wanted if w.quantity in ("index", "amplitude", "beta", "e_cut")]
        modelled = evidence.asks(r"\bfit") or any(event["n_models"] for event in evidence.events("models"))
        measured = any(part["observed"] for *_, part in evidence.parts()) and not evidence.asks("assum|predict|catalog")
        if asked and modelled and measured and not evidence.events("fit", "estimate", "unjudged", "scan"):
            own_fit = re.search(r"minimize|curve_fit|Minuit|polyfit|emcee", evidence.script)
            yield Seen(f"The request asks for a fit of {listing(asked)}, but no fit was run.", None, grave(not own_fit))
        return
    line, tags = models[-1][0]["line"], {tag for _, model in models for tag in model["spectral"]}
    known = {tag for names in _MODELS.values() for tag in names}
    stated = evidence.stated("spectral_model")
    absent = [name for name in stated if not tags & set(_MODELS[name])]
    # "Broken power law" or "power law, then with a cut-off" leave words that we cannot place.
    qualified = not evidence.understood and re.search(
        r"broken|cut|curv|super|smooth|template", evidence.reading.rest, re.I
    )
    if absent and tags & known and not (qualified and absent == ["power_law"]):
        yield Seen(
            f"The request asks for a {absent[0].replace('_', ' ')}, but the model is {listing(sorted(tags))}.", line
        )
    shapes = {model["spatial"] for _, model in models if "spatial" in model}
    asked_shapes = [name for name, pattern in _SHAPES.items() if evidence.asks(pattern)]
    asked_shapes = asked_shapes or (["Point"] if evidence.reading.get("containment") else [])
    if shapes and asked_shapes and not any(shape.startswith(name) for shape in shapes for name in asked_shapes):
        yield Seen(
            f"The request asks for a {asked_shapes[0].lower()} source, but the model is {listing(sorted(shapes))}.",
            line,
        )
    absorbed = any("EBL" in tag for tag in tags)
    without = evidence.asks(r"(?:no|without|ignor\w+|not)(?: \w+){0,2} EBL")
    if evidence.asks(r"\bEBL\b|intrinsic spectrum") and not without and tags <= known:
        yield Seen("The request asks for EBL absorption, but the model has none.", line)
    redshifts = [p["value"] for _, model in models for p in model["parameters"] if p["name"] == "redshift"]
    if absorbed and (z := evidence.asks(r"\b(?:z ?=|redshift(?: of| ?=)?) ?(\d*\.\d+)")) and redshifts:
        if not any(math.isclose(value, float(z[1]), rel_tol=0.01) for value in redshifts):
            yield Seen(f"The redshift is {redshifts[0]:g}, not {z[1]}.", line)


@check("request.parameters", WHY, "Freeze what the request fixes, at its value, and leave the rest free.")
def parameters(evidence: Evidence) -> Iterator[Seen]:
    models = _source_models(evidence)
    # An estimator only scales the model, so to it every shape is fixed.
    found = [(use, p, p["frozen"] or use["kind"] == "estimate") for use, model in models for p in model["parameters"]]
    for name in ("index", "alpha", "beta"):
        same = [(use, p, frozen) for use, p, frozen in found if p["name"] == name]
        stated = evidence.stated(f"fixed.{name}")
        if (
            same
            and stated
            and not any(
                frozen and math.isclose(p["value"], value, abs_tol=1e-3) for _, p, frozen in same for value in stated
            )
        ):
            use, p, frozen = same[-1]
            yield Seen(
                f"{name} was to be fixed at {stated[0]:g}, but is "
                f"{'fixed at' if frozen else 'free, and fitted to'} {p['value']:.3g}.",
                use["line"],
            )
        asked = any(w.quantity == name for w in evidence.wanted) or (name == "index" and evidence.stated("index_free"))
        fixed_somehow = (
            evidence.asks(r"\b(?:fix|froz|freez|assum|hold|held|keep|kept|lock|pin|only the)")
            and not evidence.stated("index_free")
            and not evidence.understood
        )
        curved = name == "alpha" and not any("LogParabola" in tag for _, model in models for tag in model["spectral"])
        if same and asked and not (stated or fixed_somehow or curved) and all(frozen for *_, frozen in same):
            yield Seen(
                f"{name} is asked for, but is frozen at {same[0][1]['value']:.3g} and never fitted.", same[0][0]["line"]
            )
    places = [(use, frozen) for use, p, frozen in found if p["name"] == "lon_0" and use["kind"] == "fit"]
    moves = evidence.reading.get("position_free")
    moves = True if moves is None and any(w.quantity in ("ra", "dec") and w.named for w in evidence.wanted) else moves
    if places and moves is not None and all(frozen == moves for _, frozen in places):
        yield Seen(f"The position was to be {'free' if moves else 'fixed'}, but is not.", places[-1][0]["line"])
    cubes = [fit for fit in evidence.fits if any(d["shape"] == "map" and not d["on_off"] for d in binned(fit))]
    for setting, name in (("background_norm_free", "norm"), ("background_tilt_free", "tilt")):
        wanted = evidence.reading.get(setting)
        is_free = [any(m["type"] != "SkyModel" and p["name"] == name for m, p in free(fit)) for fit in cubes]
        if cubes and wanted is not None and wanted not in is_free:
            yield Seen(
                f"The background {name} was to be {'free' if wanted else 'fixed'}, but is not.", cubes[-1]["line"]
            )


@check("request.method", WHY, "Follow the request's stacking, binning and confidence level.")
def method(evidence: Evidence) -> Iterator[Seen]:
    fits = [fit for fit in evidence.fits if len(parts_of(fit)) > 1]
    stacked = [any(len(dataset["parts"]) > 1 for dataset in binned(fit)) for fit in fits]
    if fits and (stack := evidence.reading.get("stack")) is not None and stack not in stacked:
        yield Seen(
            f"The runs were to be {'stacked' if stack else 'fitted jointly'}, but "
            f"are {'fitted jointly' if stack else 'stacked'}.",
            fits[-1]["line"],
            grave(evidence.understood),
        )
    sizes = [(len(d["edges"]) - 1, p["line"]) for _, d, p in evidence.parts(evidence.fits) if "file" not in p]
    if sizes and (n_bins := evidence.reading.get("n_bins")) and all(size != n_bins for size, _ in sizes):
        yield Seen(f"The energy axis has {sizes[0][0]} bins, not {n_bins}.", sizes[0][1], "warning")
    limits = [event for event in evidence.events("estimate") if "norm_ul" in event.get("columns", ())]
    level = r"(\d(?:\.\d+)?)[ -]?(?:sigma|σ)|(\d\d(?:\.\d+)?) ?%"
    asked = evidence.asks(
        rf"(?:{level})(?: \(?(?:CL|C\.L\.|confidence(?: level)?)\)?)?(?: [\w-]+){{0,2}} (?:upper limits?|ULs?\b)"
    )
    asked = asked or evidence.asks(rf"(?:upper limits?|\bULs?\b)[^.;]{{0,60}}?\b(?:at|with) (?:{level})")
    if limits and asked:
        probability = float(asked[2] or 50) / 100
        allowed = (
            [float(asked[1])] if asked[1] else [NormalDist().inv_cdf(p) for p in (probability, (1 + probability) / 2)]
        )
        if not any(math.isclose(event["n_sigma_ul"], sigma, rel_tol=0.035) for event in limits for sigma in allowed):
            yield Seen(
                f'The upper limit is for {limits[0]["n_sigma_ul"]:g} sigma, but the request says "{asked[0]}".',
                limits[0]["line"],
            )
