"""How each fit ended, whatever it printed."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from gammasmith.checking import Seen, grave
from gammasmith.domains.root.checks.evidence import Evidence, check
from gammasmith.domains.root.runner import Event
from gammasmith.texts import listing

MANY, TOLERATED = 10, 0.2
"""Among many fits, as in a scan or a toy study, this share may go wrong."""
_CALL = r"Fit\w*\(|fitTo\(|FitTo\(|[mM]inimize\(|[mM]igrad\(|MIGRAD"
_COVARIANCE = {0: "could not be computed", 2: "was forced to be positive definite"}
_NO_VALID_POINT = re.compile(r"Returning maximum FCN so far \(-(?:inf|1e\+30)\).*\nParameter values:(.*)")


@dataclass(frozen=True)
class Fit:
    event: Event
    """With the covariance and errors of the Hesse call that followed it, if any."""
    number: int

    @property
    def parameters(self) -> list[dict[str, Any]]:
        return list(self.event.get("parameters", []))

    @property
    def failed(self) -> bool:
        # The code of TH1::Fit adds 1,000 times that of "improve", which fails if there is no better minimum.
        valid = self.event.get("valid", self.event.get("code") == 0)
        return not valid or self.event.get("code", 0) < 0 or not math.isfinite(self.event.get("minimum", 0))

    @property
    def subject(self) -> object:
        """Two fits in a row with one subject are a first try and a second."""
        if "object" in self.event:
            return self.event["address"], self.event["object"], self.event["function"], self.event["content"]
        return frozenset(parameter["name"] for parameter in self.parameters)

    def __str__(self) -> str:
        if "object" in self.event:
            return f"The fit of '{self.event['function']}' to the {self.event['class']} '{self.event['object']}'"
        return f"The fit of {listing((p['name'] for p in self.parameters if p['name']), 4) or 'a function'}"


def _fits(evidence: Evidence) -> list[Fit]:
    fits: list[Fit] = []
    for event in evidence.ran.of("fit", "hesse"):
        if event["kind"] == "fit":
            fits.append(Fit(event, len(fits)))
        elif fits and fits[-1].subject == Fit(event, 0).subject:
            errors = {"covariance": event["covariance"] if event["valid"] else 0, "parameters": event["parameters"]}
            fits[-1] = Fit(fits[-1].event | errors, fits[-1].number)
    return fits


def _line(calls: list[int], fit: Fit, count: int) -> int | None:
    return calls[fit.number] if len(calls) == count else calls[0] if len(calls) == 1 else None


def _reported(evidence: Evidence, fit: Fit, field: str) -> str | None:
    return next(filter(None, (evidence.reports(p[field]) for p in fit.parameters if p[field])), None)


def _judge(evidence: Evidence, fault: Callable[[Fit], str | None]) -> Iterator[Seen]:
    """A fault counts unless the fit was tried again, or is one of a few among many."""
    fits = _fits(evidence)
    faulty = [(fit, text) for fit in fits if (text := fault(fit))]
    bad = {fit.number for fit, _ in faulty}
    last_good = {fit.subject: fit.number for fit in fits if fit.number not in bad and not fit.failed}
    lasting = {fit.number for fit, _ in faulty if last_good.get(fit.subject, -1) < fit.number}
    calls = evidence.macro.lines(_CALL)
    for fit, text in faulty:
        line = _line(calls, fit, len(fits))
        key = _reported(evidence, fit, "value") or _reported(evidence, fit, "error")
        later = fits[last_good[fit.subject]] if fit.number not in lasting else None
        if key and not (later and (_reported(evidence, later, "value") or _reported(evidence, later, "error"))):
            yield Seen(f"{fit} {text}, and '{key}' is taken from it.", line)
        elif len(fits) >= MANY:
            share = len(lasting if "object" in fit.event else faulty) / len(fits)
            yield Seen(f"{fit} {text} ({len(faulty)} of {len(fits)} fits do).", line, grave(share > TOLERATED))
        elif later is None:
            yield Seen(f"{fit} {text}.", line)
        elif "object" not in fit.event:  # the record cannot tell a second try from a fit to other data
            yield Seen(f"{fit} {text}; a later fit of the same parameters went well.", line, "warning")


@check(
    "fit.failed",
    "The parameters are wherever the minimiser stopped. With option Q, ROOT does not even say so.",
    "Start nearer the answer, keep the function finite over the range, and test the fit's status.",
)
def failed(evidence: Evidence) -> Iterator[Seen]:
    def fault(fit: Fit) -> str | None:
        if fit.event.get("code", 0) < 0 and "status" not in fit.event:
            return "had no data in its range"
        if fit.event.get("minimum", 0) >= 1e29:
            return "found no point where the function is valid"
        return f"did not converge (status {fit.event.get('status', fit.event.get('code'))})" if fit.failed else None

    yield from _judge(evidence, fault)
    # RooFit reports status 0 after backing out of every point that it tried, the last one included.
    fits = _fits(evidence)
    if len(fits) < MANY and (trials := _NO_VALID_POINT.findall(evidence.ran.execution.log)):
        values = {name: float(value) for name, value in re.findall(r"(\w+)=([-+]?\d[\d.]*(?:e[-+]?\d+)?)", trials[-1])}
        for fit in fits:
            near = [abs(values.get(p["name"], math.inf) - p["value"]) <= 0.1 * p["error"] for p in fit.parameters]
            if near and all(near):
                line = _line(evidence.macro.lines(_CALL), fit, len(fits))
                yield Seen(f"{fit} found no point where the density is valid.", line)


@check(
    "fit.covariance",
    "Without a sound covariance matrix the errors mean nothing, and the data may not fix the values either.",
    "Fix or remove a parameter that another can stand in for, and fit more points than parameters.",
)
def covariance(evidence: Evidence) -> Iterator[Seen]:
    def fault(fit: Fit) -> str | None:
        event = fit.event
        if fit.failed:
            return None
        if 0 < event.get("points", 0) < event.get("free", 0):
            return f"has {event['free']} free parameters for {event['points']} points"
        if not fit.parameters or event["covariance"] < 0:  # Simplex and its kin give no errors
            return None
        if bad := [p["name"] for p in fit.parameters if not 0 < p["error"] < math.inf]:
            return f"gives no error for {listing(bad, 4)}"
        if event["covariance"] in _COVARIANCE:
            return f"has a covariance matrix that {_COVARIANCE[event['covariance']]}"
        return None

    yield from _judge(evidence, fault)


def _at_limit(parameter: dict[str, Any]) -> bool:
    span = parameter["high"] - parameter["low"]
    scale = span if math.isfinite(span) else max(abs(parameter["value"]), parameter["error"])
    near = min(1e-4 * scale, 0.05 * parameter["error"]) if parameter["error"] > 0 else 1e-6 * scale
    return any(abs(parameter["value"] - parameter[side]) <= near for side in ("low", "high"))


@check(
    "fit.at-limit",
    "A parameter at its bound is the bound, not a measurement, and it biases the others.",
    "Widen the range. If the value is meant, fix the parameter.",
)
def at_limit(evidence: Evidence) -> Iterator[Seen]:
    def stuck(fit: Fit, zero: bool) -> str | None:
        found = [
            p
            for p in fit.parameters
            if _at_limit(p) and (abs(p["value"] - p["low"]) < p["error"] and p["low"] == 0) == zero
        ]
        names = listing((f"{p['name']} = {p['value']:.4g}" for p in found), 3)
        return f"ends with {names}, at a limit" if found and not fit.failed else None

    yield from _judge(evidence, lambda fit: stuck(fit, False))
    # A yield or a fraction may well be zero.
    for seen in _judge(evidence, lambda fit: stuck(fit, True)):
        yield Seen(seen.message, seen.line, "warning")
