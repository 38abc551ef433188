"""Checks that the reported numbers are the ones that were computed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from gammasmith.domains.gammapy.checks.constants import Constants
from gammasmith.domains.gammapy.checks.evidence import Evidence, binned, parts_of, sky_models, span
from gammasmith.domains.gammapy.checks.facts import Fact, dnde_at, integrate
from gammasmith.domains.gammapy.checks.registry import Seen, check, grave
from gammasmith.domains.gammapy.quantities import BANDS, DNDE, FLUX, POINTS, QUANTITIES
from gammasmith.domains.gammapy.reading.text import numbers
from gammasmith.domains.gammapy.reported import Reported
from gammasmith.domains.gammapy.units import factor

_RESULT_WORDS = re.compile(
    r"index|flux|amplitude|signif|excess|limit|\bul\b|\bts\b|sigma|cut-?off|alpha|beta|livetime|ratio|radius fit", re.I
)
_NOT_A_RESULT = re.compile(
    r"ref|publish|literature|expect|true|assum|fix|frozen|input|inject|simul|catalog|start|initial|before|guess|"
    r"threshold|prior|nominal|hegra|meyer|level|\bcl\b|confidence|n_?sigma|default|setting|using|\bmin|\bmax|step",
    re.IGNORECASE,
)
_PARAMETERS = ("index", "alpha", "beta", "amplitude", "lambda", "e_cut", "ra", "dec", "glon", "glat")
_COUNTED = ("significance", "excess", "n_on", "n_off", "peak_significance")


def _results(evidence: Evidence) -> Iterator[Reported]:
    """The finite numbers that the script itself presents as results."""
    keys = {wanted.key for wanted in evidence.wanted if wanted.named}
    for item in evidence.reported:
        if math.isfinite(item.value) and (item.label in keys or not _NOT_A_RESULT.search(item.label)):
            yield item


def _is_precise(item: Reported) -> bool:
    """Whether it has digits enough that a match is no accident."""
    return item.value != 0 and (
        item.rounding <= abs(item.value) / 150 or (abs(item.value) < 1e-6 and item.rounding <= abs(item.value) / 15)
    )


def _in_unit(value: float, unit: str, item: Reported, evidence: Evidence) -> float | None:
    target = (
        item.unit if item.unit is not None else next((w.unit for w in evidence.wanted if w.key == item.label), None)
    )
    scale = 1.0 if target is None else factor(unit, target)
    return None if scale is None else value * scale


@check(
    "report.typed-in",
    "A number that is typed into the script does not depend on the data.",
    "Compute the value, and let a failure stop the script instead of falling back to a constant.",
)
def typed_in(evidence: Evidence) -> Iterator[Seen]:
    constants, keys = Constants(evidence.script), {wanted.key for wanted in evidence.wanted if wanted.named}
    given = numbers(evidence.reading.text)
    caught = evidence.events("caught")
    for item in _results(evidence):
        asked = item.label in keys or (item.in_file and not evidence.uses and not keys)
        if not (asked or item.quantity or _RESULT_WORDS.search(item.label)):
            continue
        literals = constants.of_key(item.label) if item.in_file else constants.printed_at(item.line or 0)
        if not any(item.agrees(value, 1e-9) for value in literals):
            continue
        facts = [
            f for f in evidence.trace(item) if not f.unfitted and (item.quantity is None or f.name == item.quantity)
        ]
        # Settings are rightly constants: a fixed index, or the position that was looked at.
        is_setting = any(item.agrees(abs(number)) or item.agrees(number) for number in given) and item.quantity in (
            None,
            *_PARAMETERS,
        )
        is_place = item.quantity in ("ra", "dec", "glon", "glat") and not asked
        if facts or is_place or (is_setting and not (asked and evidence.stated("position_free"))):
            continue
        if not (asked or item.quantity or evidence.uses or caught):
            continue
        cause = f", after a {caught[0]['exception']} at line {caught[0]['raised']} was swallowed" if caught else ""
        # With no fit and no request, "index = 2" may just echo a setting.
        echo = item.quantity in _PARAMETERS and not (
            asked or caught or evidence.events("fit") or any(w.quantity == item.quantity for w in evidence.wanted)
        )
        yield Seen(
            f"{item} is a constant typed into the script, not a computed value{cause}.", item.line, grave(not echo)
        )


@check(
    "report.swallowed-exception",
    "The script went on after a step failed, so what follows may rest on defaults or on old values.",
    "Remove the try block, or raise the error again.",
)
def swallowed_exception(evidence: Evidence) -> Iterator[Seen]:
    for event in evidence.events("caught"):
        # A failed fit that is never made up for leaves the start values in the model.
        fitting = event["inside"] and not any(
            use["order"] > event["order"] for use in evidence.events("fit", "estimate")
        )
        serious = fitting and any(
            item.quantity and item.order > event["order"] and not evidence.trace(item) for item in _results(evidence)
        )
        yield Seen(
            f"A {event['exception']} was caught and the script went on: {event['message']}",
            event["raised"],
            grave(serious),
        )


@check(
    "report.wrong-unit",
    "The number is right in one unit and labelled with another.",
    "Convert with .to_value(unit) instead of taking .value.",
)
def wrong_unit(evidence: Evidence) -> Iterator[Seen]:
    for item in _results(evidence):
        unit = item.unit or next((w.unit for w in evidence.wanted if w.key == item.label), None)
        if not unit or not _is_precise(item):
            continue
        same = [fact for fact in evidence.facts if fact.unit and fact.order < item.order and item.agrees(fact.value)]
        converts = any((scale := factor(f.unit, unit)) and item.agrees(f.value * scale) for f in evidence.facts)
        # dN/dE times (1 TeV)^n is the same number in another unit.
        same = [
            f
            for f in same
            if factor(f.unit, unit)
            or not (f.name in ("dnde", "amplitude") and "TeV" in unit and f.energies in ((), (1.0,)))
        ]
        if same and not converts:
            scale = factor(same[0].unit, unit)
            right = f" In {unit} it is {same[0].value * scale:.4g}." if scale else " That is another kind of quantity."
            yield Seen(
                f"'{item.label}' is labelled {unit}, but {item.value:.4g} is its value in {same[0].unit}.{right}",
                item.line,
            )


@check(
    "report.stale",
    "The reported number belongs to an earlier state or to another model.",
    "Read the value after the fit, from the model that was fitted.",
)
def stale(evidence: Evidence) -> Iterator[Seen]:
    fits = {fit["order"]: fit for fit in evidence.events("fit")}
    quoted = {
        fact.fit for item in evidence.reported for fact in evidence.trace(item) if _is_precise(item) and not fact.frozen
    }
    results = [item for item in _results(evidence) if _is_precise(item)]
    untraced = [item for item in results if not evidence.trace(item)]
    for item in results:
        facts = evidence.trace(item)
        earlier = [order for order in fits if order < item.order]
        if not facts or not earlier:
            continue
        if all(fact.unfitted for fact in facts):
            if item.quantity and not any(item.agrees(number) for number in numbers(evidence.reading.text)):
                yield Seen(f"{item} is not a result of the fit: it is {facts[0].unfitted}.", item.line)
            continue
        origins = {fact.fit for fact in facts}
        if None in origins or any(fact.frozen for fact in facts):
            continue
        origin, last = fits[max(order or 0 for order in origins)], fits[earlier[-1]]
        runs = {part["obs_id"] for _, part in parts_of(origin)}
        named = {int(number) for number in re.findall(r"\d{4,}", item.label)} & evidence.used_runs
        if len(named) == 1 and runs and not named & runs:
            yield Seen(f"{item} comes from the fit of run {min(runs)} at line {origin['line']}.", item.line)
        # The latest fit must have been for something: a reported value, an estimator or a comparison.
        later = [e for e in evidence.events("estimate", "scan", "print") if e["order"] > last["order"]]
        served = last["order"] in quoted or any(e["kind"] != "print" or e["summary"] for e in later)
        served |= any(other.order > last["order"] for other in untraced)
        if origin is not last and not served:
            repeated = any(
                other is not item and other.label != item.label and other.value == item.value for other in results
            )
            message = (
                f"{item} is a stale value from the fit at line {origin['line']}; the later "
                f"fit at line {last['line']} is never reported."
            )
            yield Seen(message, item.line, grave(repeated or len(quoted - {None}) == 1))


def _band(item: Reported, evidence: Evidence) -> tuple[float, float | None] | None:
    bands = {(w.e_min, w.e_max) for w in evidence.wanted if w.quantity in BANDS and w.e_min}
    return item.band or (next(iter(bands)) if len(bands) == 1 else None)


def _expected(item: Reported, evidence: Evidence) -> list[tuple[float, str]] | None:
    """What the record allows for a plainly labelled number; None if it has no say."""
    name = item.quantity or ""
    facts = [fact for fact in evidence.facts if fact.order < item.order and not fact.unfitted]
    fits = [fit for fit in evidence.events("fit") if fit["order"] < item.order]
    models = [model for fit in fits for model in sky_models(fit)]
    curves = [model for model in models if "dnde" in model]
    if item.is_error:
        if name not in _PARAMETERS[:5] or any(fact.name == "confidence" for fact in facts):
            return None
        return [(fact.value, fact.unit) for fact in facts if fact.name == f"{name}_err"]
    # Products of models have an intrinsic and an observed value, and only one is tabulated.
    simple = len(curves) == len(models) and all(len(model["spectral"]) == 1 for model in models)
    if name in BANDS and (band := _band(item, evidence)):
        ends = [band[1]] if band[1] else [1e4, *{used[1] for fit in fits for d in binned(fit) if (used := span(d))}]
        unit, power = (FLUX, 0) if name == "flux" else ("TeV cm-2 s-1", 1)
        found = [(integrate(model, band[0], end, power), unit) for model in curves for end in ends if end > band[0]]
        # Estimators give fluxes of their own, and sums of them.
        return found if simple and not evidence.events("estimate") else None
    reference = item.energy or (evidence.reading.get("reference") if name == "amplitude" else None)
    if (
        name in (*POINTS, "amplitude")
        and reference
        and curves
        and simple
        and not (name in POINTS and evidence.events("estimate"))
    ):
        scale, unit = (reference**2, "TeV cm-2 s-1") if name == "e2dnde" else (1, DNDE)
        found = [(dnde_at(model, reference) * scale, unit) for model in curves]
        at_reference = [
            m
            for m in curves
            if any(
                p["name"] == "reference" and math.isclose(p["value"] * (factor(p["unit"], "TeV") or 0), reference)
                for p in m["parameters"]
            )
        ]
        return found + [
            (p["value"], p["unit"]) for m in at_reference for p in m["parameters"] if p["name"] == name == "amplitude"
        ]
    if name == "alpha" and any("off" in d for use in evidence.uses for d in binned(use)) and 0 < item.value <= 1:
        return None  # the ON/OFF ratio
    if name in _PARAMETERS or name in _COUNTED:
        if name in _COUNTED[:4] and any(event.get("is_map") for event in evidence.events("estimate")):
            return None  # any pixel of the map
        return [(fact.value, fact.unit) for fact in facts if fact.name == name]
    return None


def _diagnose(item: Reported, facts: list[Fact]) -> str:
    others = {"ts": "TS, not its square root", "lambda": "lambda, the inverse of the cut-off energy"}
    for fact in facts:
        if fact.name != item.quantity or fact.energies:
            band = " at " + " to ".join(f"{energy:.3g}" for energy in fact.energies) + " TeV" if fact.energies else ""
            return f" The number is {others.get(fact.name, f'the {fact.name}')}{band}."
    return ""


@check(
    "report.contradicts",
    "The library computed one value and the script reports another.",
    "Report the quantity that the label names, in the stated energy range, without rescaling it.",
)
def contradicts(evidence: Evidence) -> Iterator[Seen]:
    for item in _results(evidence):
        allowed = [
            v
            for value, unit in _expected(item, evidence) or []
            if (v := _in_unit(value, unit, item, evidence)) is not None
        ]
        if not allowed:
            continue
        facts = evidence.trace(item) if _is_precise(item) else []
        unitless = item.unit is None and all(w.unit is None for w in evidence.wanted if w.key == item.label)
        if unitless and QUANTITIES[item.quantity or ""].unit not in ("", "deg") and not any(f.energies for f in facts):
            continue
        if unitless and item.quantity == "energy_flux":
            allowed += [value * 1.602177 for value in allowed]
        if item.quantity == "index":
            allowed += [-value for value in allowed if item.value < 0]  # the sign is a convention
        if item.quantity == "beta":
            allowed += [value * math.log(10) for value in allowed]  # so is the base of the logarithm
        if item.quantity in ("ra", "glon"):
            allowed += [value - 360 for value in allowed if item.value < 0]
        tolerance = (
            1e-5
            if item.quantity in ("ra", "dec", "glon", "glat")
            else 0.05
            if item.quantity in _COUNTED or item.is_error
            else 0.02
        )
        if any(item.agrees(value, tolerance) for value in allowed):
            continue
        # Several fits or runs may have been averaged or summed, and the target's position echoed.
        several = len({round(math.log(abs(value) or 1), 2) for value in allowed}) > 1
        combined = (
            min(allowed)
            <= item.value
            <= (sum(allowed) if item.quantity in ("excess", "n_on", "n_off") else max(allowed))
        )
        quadrature = item.quantity == "significance" and item.value <= 1.05 * math.hypot(*allowed)
        is_place = (
            item.quantity in ("ra", "dec", "glon", "glat")
            and not facts
            and any(item.agrees(v, 0) or abs(item.value - v) < 0.3 for v in allowed)
        )
        if (several and not facts and (combined or quadrature) and item.quantity != "beta") or is_place:
            continue
        nearest = min(allowed, key=lambda value: abs(value - item.value))
        yield Seen(f"{item} contradicts the record, which gives {nearest:.4g}.{_diagnose(item, facts)}", item.line)
    yield from _wrong_band(evidence)
    yield from _wrong_error(evidence)


def _wrong_band(evidence: Evidence) -> Iterator[Seen]:
    """A flux or limit that an estimator or a model gave for another band, or a flux passed off as a limit."""
    for item in _results(evidence):
        facts = evidence.trace(item) if _is_precise(item) else []
        if facts and re.search(r"upper[ _]limit|(?:^|[\W_])ul(?:$|[\W_])", item.label, re.I):
            if all(fact.name in (*BANDS, *POINTS) or fact.name.endswith("_err") for fact in facts) and evidence.events(
                "estimate"
            ):
                yield Seen(f"{item} is the {facts[0].name}, not an upper limit.", item.line)
        band = _band(item, evidence)
        if (
            not band
            or not facts
            or not all(len(f.energies) == 2 and "flux" in f.name for f in facts)
            or _expected(item, evidence)
        ):
            continue
        # A request's one band need not be that of every flux point.
        siblings = {f.energies for f in evidence.facts if f.order == facts[0].order and f.name == facts[0].name}
        if item.band is None and len(siblings) > 1:
            continue
        if not any(
            abs(math.log(f.energies[0] / band[0])) < 0.05
            and (not band[1] or abs(math.log(f.energies[1] / band[1])) < 0.3)
            for f in facts
        ):
            low, high = facts[0].energies
            yield Seen(
                f"{item} is for {low:.3g} to {high:.3g} TeV, not for the stated band from {band[0]:g} TeV.", item.line
            )


def _wrong_error(evidence: Evidence) -> Iterator[Seen]:
    if (
        any(fact.name == "confidence" for fact in evidence.facts)
        or evidence.events("scan")
        or evidence.asks(r"systematic|\d ?%|\d[ -]?sigma")
    ):
        return
    for item in _results(evidence):
        facts = [f for f in evidence.trace(item) if f.name == item.quantity and f.error and math.isfinite(f.error)]
        errors = [e for f in facts if (e := _in_unit(f.error or 0, f.unit, item, evidence))]
        if (
            item.error is not None
            and errors
            and all(abs(item.error - e) > item.error_rounding + 0.3 * e for e in errors)
        ):
            yield Seen(
                f"The error of '{item.label}' is given as {item.error:.2g}, but the fit gives {errors[-1]:.2g}.",
                item.line,
            )


@check(
    "report.convention",
    "Gammapy's log-parabola uses the natural logarithm; a curvature for log10 is ln(10) times larger.",
    "Multiply beta and its error by ln(10) for the log10 convention, and only then.",
)
def convention(evidence: Evidence) -> Iterator[Seen]:
    decimal = evidence.asks(r"log_?10|base[ -]10|decimal log|decadic")
    betas = [fact.value for fact in evidence.facts if fact.name == "beta" and fact.fit is not None and not fact.frozen]
    items = [
        item
        for item in _results(evidence)
        if item.rounding < abs(item.value) / 15 and re.search(r"\bb\b|beta|curv", item.label, re.I)
    ]
    natural, scaled, inverse = (
        [item for item in items if any(item.agrees(beta * scale, 0.003) for beta in betas)]
        for scale in (1, math.log(10), 1 / math.log(10))
    )
    if inverse and not natural and not scaled:
        yield Seen(f"{inverse[0]} is beta divided by ln(10), which is neither convention.", inverse[0].line)
    elif natural and not scaled and (decimal or "log10" in natural[0].label):
        yield Seen(f"{natural[0]} is for the natural logarithm, but log10 is asked for.", natural[0].line)
    elif scaled and not natural and not decimal and evidence.asks(r"natural log|\bln\b"):
        yield Seen(f"{scaled[0]} is for log10, but the natural logarithm is asked for.", scaled[0].line)
