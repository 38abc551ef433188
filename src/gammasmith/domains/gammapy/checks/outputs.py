"""Checks that the requested results and files exist, and are possible."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from gammasmith.domains.gammapy.checks.evidence import Evidence
from gammasmith.domains.gammapy.checks.registry import Seen, check, grave
from gammasmith.domains.gammapy.quantities import QUANTITIES
from gammasmith.domains.gammapy.reported import as_results
from gammasmith.domains.gammapy.units import convert, factor
from gammasmith.texts import listing

# In each quantity's usual unit. Fluxes may fluctuate below zero, and Fermi's reach far above a TeV source's.
_RANGES = {
    **dict.fromkeys(("ra", "glon", "peak_ra", "peak_glon"), (-360.0, 360.0)),
    **dict.fromkeys(("dec", "glat", "peak_dec", "peak_glat"), (-90.0, 90.0)),
    **dict.fromkeys(("mean_zenith", "min_zenith", "max_zenith"), (0.0, 90.0)),
    **dict.fromkeys(("n_runs", "n_on", "n_off", "n_background", "livetime", "ontime"), (0.0, 1e12)),
    **dict.fromkeys(("significance", "peak_significance"), (-50.0, 5000.0)),
    **dict.fromkeys(("energy_flux", "e2dnde"), (-1e-9, 1e-6)),
    "index": (-8.0, 8.0),
    "e_cut": (1e-6, 1e5),
    "flux": (-1e-8, 1e-3),
    "amplitude": (-1e-6, 1e3),
}


@check(
    "result.missing",
    "The request asks for it.",
    "Write every requested key to results.json, as a number or as value, error and unit.",
)
def missing(evidence: Evidence) -> Iterator[Seen]:
    items, others, problem = evidence.results_file
    named = [wanted.key for wanted in evidence.wanted if wanted.named]
    if (
        not evidence.own_script
        and not items
        and (evidence.wanted or problem != "there is none" or not evidence.ran.execution.outputs)
    ):
        yield Seen(f"The script gave no number in results.json: {problem or 'it holds none'}.")
    elif absent := [key for key in named if key not in as_results(evidence.reported, evidence.wanted)]:
        # A user's script may give a result under any label, unless the request asks for keys.
        by_contract = not evidence.own_script or (items and evidence.asks(r"\b(?:report|keys?|results\.json)\b"))
        yield Seen(f"There is no number for {listing(absent)}.", None, grave(by_contract or not evidence.reported))
    elif problem not in (None, "there is none"):
        yield Seen(f"results.json cannot be read: {problem}.")
    if others := [key for key in others if key not in named]:
        yield Seen(f"{listing(others)} in results.json are not single numbers, and are left out.", None, "note")


@check("result.not-finite", "NaN or infinity is a failed calculation.", "Find the step that gives it.")
def not_finite(evidence: Evidence) -> Iterator[Seen]:
    for item in evidence.reported:
        matters = item.in_file or item.quantity or re.search(r"limit|flux|\bul\b", item.label, re.IGNORECASE)
        if matters:
            if not math.isfinite(item.value):
                yield Seen(f"'{item.label}' is not a finite number.", item.line)
            elif item.error is not None and not 0 <= item.error < math.inf:
                yield Seen(f"The error of '{item.label}' is {item.error}.", item.line)


@check(
    "result.unit",
    "A number in another kind of unit is another quantity.",
    "Convert with .to_value(unit), and write that unit beside the value.",
)
def unit(evidence: Evidence) -> Iterator[Seen]:
    units = {wanted.key: wanted.unit for wanted in evidence.wanted if wanted.named}
    for item in evidence.reported:
        wanted = units.get(item.label)
        if wanted is not None and item.unit is not None and factor(item.unit, wanted) is None:
            yield Seen(f"'{item.label}' is in '{item.unit}', but the request asks for '{wanted}'.", item.line)


@check("result.range", "The value is not physically possible.", "Check its unit, its sign and the step that gives it.")
def physical_range(evidence: Evidence) -> Iterator[Seen]:
    for item in evidence.reported:
        if item.quantity in _RANGES and math.isfinite(item.value) and not item.is_error:
            usual = QUANTITIES[item.quantity].unit
            unit = item.unit or next((w.unit for w in evidence.wanted if w.key == item.label), None)
            if unit is None and usual not in ("", "deg"):
                continue
            value = convert(item.value, unit or usual, usual)
            low, high = _RANGES[item.quantity]
            if value is not None and not low <= value <= high:
                yield Seen(
                    f"{item} is outside the possible range, {low:g} to {high:g} {usual}.".replace(" .", "."), item.line
                )


@check("output.missing-file", "The request asks for it.", "Save it in the working folder, under the requested name.")
def missing_file(evidence: Evidence) -> Iterator[Seen]:
    written = {path.name for path in evidence.ran.execution.outputs if path.stat().st_size}
    for name in evidence.stated("files"):
        is_plot = name.lower().endswith((".png", ".pdf", ".svg", ".jpg", ".jpeg"))
        to_write = is_plot or evidence.asks(rf"(?:save|write|store|export|output)\b[^.]*?{re.escape(name)}")
        if to_write and name not in written:
            yield Seen(f"The file {name} was not written.")


@check("output.ignored", "A link could lead outside the sandbox.", "Write plain files.")
def ignored(evidence: Evidence) -> Iterator[Seen]:
    if names := evidence.ran.execution.ignored:
        yield Seen(f"Links and special files in the output were ignored: {listing(names)}.", None, "note")
