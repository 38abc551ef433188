"""Checks of the model and the method against the request."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from statistics import NormalDist

from gammasmith.domains.gammapy.checks.evidence import Evidence, Json, binned, free, parts_of, sky_models
from gammasmith.domains.gammapy.checks.registry import Seen, check, grave
from gammasmith.domains.gammapy.checks.request import WHY
from gammasmith.domains.gammapy.runner import Event
from gammasmith.texts import listing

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
