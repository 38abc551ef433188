"""Checks that the reported numbers are the ones that were computed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from gammasmith.domains.gammapy.checks.constants import Constants
from gammasmith.domains.gammapy.checks.evidence import Evidence, parts_of
from gammasmith.domains.gammapy.checks.registry import Seen, check, grave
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
PARAMETERS = ("index", "alpha", "beta", "amplitude", "lambda", "e_cut", "ra", "dec", "glon", "glat")


def presented(evidence: Evidence) -> Iterator[Reported]:
    """The finite numbers that the script itself presents as results."""
    keys = {wanted.key for wanted in evidence.wanted if wanted.named}
    for item in evidence.reported:
        if math.isfinite(item.value) and (item.label in keys or not _NOT_A_RESULT.search(item.label)):
            yield item


def is_precise(item: Reported) -> bool:
    """Whether it has digits enough that a match is no accident."""
    return item.value != 0 and (
        item.rounding <= abs(item.value) / 150 or (abs(item.value) < 1e-6 and item.rounding <= abs(item.value) / 15)
    )


def in_unit(value: float, unit: str, item: Reported, evidence: Evidence) -> float | None:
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
    for item in presented(evidence):
        asked = item.label in keys or (item.in_file and not evidence.uses and not keys)
        if not (asked or item.quantity or _RESULT_WORDS.search(item.label)):
            continue
        literals = constants.of_key(item.label) if item.in_file else constants.printed_at(item.line or 0)
        if not any(item.agrees(value, 1e-9) for value in literals):
            continue
        if {0, 1} == set(literals) and not item.quantity:  # a yes or no that the script decides
            continue
        facts = [
            f for f in evidence.trace(item) if not f.unfitted and (item.quantity is None or f.name == item.quantity)
        ]
        # Settings are rightly constants: a fixed index, or the position that was looked at.
        is_setting = any(item.agrees(abs(number)) or item.agrees(number) for number in given) and item.quantity in (
            None,
            *PARAMETERS,
        )
        is_place = item.quantity in ("ra", "dec", "glon", "glat") and not asked
        if facts or is_place or (is_setting and not (asked and evidence.stated("position_free"))):
            continue
        if not (asked or item.quantity or evidence.uses or caught):
            continue
        cause = f", after a {caught[0]['exception']} at line {caught[0]['raised']} was swallowed" if caught else ""
        # With no fit and no request, "index = 2" may just echo a setting.
        echo = item.quantity in PARAMETERS and not (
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
            item.quantity and item.order > event["order"] and not evidence.trace(item) for item in presented(evidence)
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
    for item in presented(evidence):
        unit = item.unit or next((w.unit for w in evidence.wanted if w.key == item.label), None)
        if not unit or not is_precise(item):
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
        fact.fit for item in evidence.reported for fact in evidence.trace(item) if is_precise(item) and not fact.frozen
    }
    results = [item for item in presented(evidence) if is_precise(item)]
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
