"""Checks on flux points, limits, light curves and maps."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from gammasmith.domains.gammapy.checks.evidence import Evidence, binned, parts_of, sky_models
from gammasmith.domains.gammapy.checks.registry import Seen, check, grave
from gammasmith.domains.gammapy.runner import Event
from gammasmith.domains.gammapy.sky import separation
from gammasmith.texts import listing


def _points(evidence: Evidence) -> Iterator[tuple[Event, dict[str, list[float]]]]:
    for event in evidence.events("estimate"):
        if "columns" in event:
            yield event, {name: column["values"] for name, column in event["columns"].items()}


@check(
    "estimator.nan",
    "A NaN point or limit is a failed estimate, not a non-detection.",
    "Keep the bins inside the safe range, leave the norm unbounded, and start from a model of about the right flux.",
)
def nan(evidence: Evidence) -> Iterator[Seen]:
    for event, columns in _points(evidence):
        norms, limits = columns["norm"], columns.get("norm_ul")
        if missing := sum(math.isnan(norm) for norm in norms):
            yield Seen(f"{missing} of {len(norms)} flux points are NaN.", event["line"], grave(missing == len(norms)))
        # A limit matters where there is no detection.
        faint = [n for n, sigma in enumerate(columns["sqrt_ts"]) if sigma < 2]
        if limits and (failed := [n for n in faint if math.isnan(limits[n])]):
            yield Seen(
                f"The upper limit is NaN in {len(failed)} of {len(norms)} bins.",
                event["line"],
                grave(2 * len(failed) >= len(norms)),
            )
    for event in evidence.events("estimate"):
        if event.get("is_map") and event["peak"] is None:
            yield Seen("The significance map is NaN everywhere.", event["line"])


@check(
    "estimator.bad-limit",
    "A limit that is negative, or set by the range of the norm, says nothing of the source.",
    "Remove the bounds on the estimator's norm, and scale the reference model to about the expected limit.",
)
def bad_limit(evidence: Evidence) -> Iterator[Seen]:
    for event, columns in _points(evidence):
        low, high = event["norm_range"] or (math.nan, math.nan)
        norms, limits = columns["norm"], columns.get("norm_ul", [])
        if negative := [limit for limit in limits if limit <= 0]:
            yield Seen(
                f"{len(negative)} of {len(limits)} upper limits are not positive.",
                event["line"],
                grave(2 * len(negative) >= len(limits)),
            )
        if any(value >= high - 0.002 * abs(high) for value in (*norms, *limits)) or (
            limits and math.isfinite(high) and all(map(math.isnan, limits))
        ):
            yield Seen(f"A flux or its upper limit is capped by the norm range, which ends at {high:g}.", event["line"])
        if any(norm <= low * 1.002 for norm in norms if low > 0):
            yield Seen(f"A flux sits at the lower end of the norm range ({low:g}).", event["line"])


@check(
    "estimator.source-in-model",
    "Map estimators count attached models as background, so the map shows residuals and hides the source.",
    "Remove the source from dataset.models before running the estimator.",
)
def source_in_model(evidence: Evidence) -> Iterator[Seen]:
    maps = [event for event in evidence.events("estimate") if event.get("is_map")]
    target = evidence.selection.target

    def hidden(event: Event) -> list[str]:
        return [
            model["name"]
            for model in sky_models(event)
            if "position" in model
            and (model["signal"] or 0) > 5
            and (not target or separation(model["position"], target.position) < 0.3)
        ]

    if maps and all(map(hidden, maps)):
        # Only the stated intent tells a residual map from a mistake.
        intent = r"resid|subtract|left ?over|remain|additional|other sources|hidden|second source"
        if not (evidence.asks(intent) if evidence.reading.text else re.search(intent, evidence.script, re.IGNORECASE)):
            yield Seen(
                f"The map was made with the source {listing(hidden(maps[0]))} still in the model.", maps[0]["line"]
            )


@check(
    "estimator.lost-runs",
    "LightCurveEstimator uses only datasets that lie wholly inside a time bin, and skips the rest silently.",
    "Split the observations with select_time before the reduction, or make "
    "the bins hold whole runs. Do not stack first.",
)
def lost_runs(evidence: Evidence) -> Iterator[Seen]:
    for event in evidence.events("estimate"):
        lost = []
        for dataset in binned(event) if "intervals" in event else []:
            start, stop = dataset.get("times", (0, 0))
            covered = sum(max(0, min(stop, last) - max(start, first)) for first, last in event["intervals"])
            whole = any(
                first <= start + event["slack"] and stop - event["slack"] <= last for first, last in event["intervals"]
            )
            if not whole and covered > 0.5 * (stop - start):
                lost.append(dataset["name"])
        if lost:
            yield Seen(f"The datasets {listing(lost)} straddle the edge of a time bin, and are in none.", event["line"])


@check(
    "estimator.edges-moved",
    "Estimators snap their energy edges to the dataset's bins, so the band is not the one that was asked for.",
    "Bin the dataset so that the wanted edges are among its own, or quote the edges of the result.",
)
def edges_moved(evidence: Evidence) -> Iterator[Seen]:
    requested = [*evidence.stated("e_min"), *(wanted.e_min for wanted in evidence.wanted if wanted.e_min)]
    for event, _ in _points(evidence):
        asked, got = event["asked_edges"], event["edges"]
        if (
            asked
            and len(asked) == 2
            and max(abs(math.log(a / b)) for a, b in zip(asked, got, strict=False) if a > 0) > 0.05
        ):
            yield Seen(
                f"{asked[0]:.3g} to {asked[1]:.3g} TeV was asked for, and {got[0]:.3g} to {got[-1]:.3g} TeV was used.",
                event["line"],
                grave(not 0.9 < got[0] / asked[0] < 1.1 and any(math.isclose(asked[0], e) for e in requested)),
            )


@check(
    "estimator.ring-correlated",
    "Ring OFF counts are already sums; correlating them again counts each event many times.",
    "Pass correlate_off=False to ExcessMapEstimator.",
)
def ring_correlated(evidence: Evidence) -> Iterator[Seen]:
    for event in evidence.events("estimate"):
        ring = any(part.get("background", {}).get("method") == "ring" for _, part in parts_of(event))
        if ring and event.get("correlate_off") and True not in evidence.stated("correlate_off"):
            yield Seen(
                "The ring's OFF counts are correlated a second time.",
                event["line"],
                grave(evidence.stated("correlate_off")),
            )
