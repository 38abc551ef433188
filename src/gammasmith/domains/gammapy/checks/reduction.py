"""Checks on how events and IRFs became datasets."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from gammasmith.domains.gammapy.checks.evidence import (
    Evidence,
    Json,
    binned,
    contributes,
    free,
    parts_of,
    sky_models,
    span,
)
from gammasmith.domains.gammapy.checks.registry import Seen, check, grave
from gammasmith.domains.gammapy.runner import Event
from gammasmith.domains.gammapy.sky import separation
from gammasmith.texts import listing


def _backgrounds(use: Event, *methods: str) -> list[tuple[Json, Json]]:
    pairs = [(dataset, part.get("background", {})) for dataset, part in parts_of(use) if contributes(dataset, part)]
    return [(dataset, background) for dataset, background in pairs if background.get("method") in methods]


def _waives_exclusion(evidence: Evidence) -> bool:
    return 0 in evidence.stated("exclusion_radius")


@check(
    "reduction.source-in-off",
    "Gamma rays in the OFF regions are subtracted as background, so the flux comes out low.",
    "Give the background maker an exclusion mask that covers every source in the field.",
)
def source_in_off(evidence: Evidence) -> Iterator[Seen]:
    for use in evidence.uses:
        pairs = [(d, b) for d, b in _backgrounds(use, "reflected") if "off_centres" in b]
        if not pairs:
            continue
        excess = sum(b["on_counts"] - sum(b["off_counts"]) / b["n_off"] for _, b in pairs)
        noise = math.sqrt(sum(b["on_counts"] for _, b in pairs) + 1)
        for source in evidence.sources.emitters:
            if separation(source.position, pairs[0][0]["centre"]) > 6:
                continue
            bias = variance = 0.0
            buried = False
            for dataset, background in pairs:
                distances = [separation(source.position, centre) for centre in background["off_centres"]]
                hit = [distance < dataset["radius"] + max(source.radius, 0.05) for distance in distances]
                clean = [n for n, inside in zip(background["off_counts"], hit, strict=True) if not inside]
                if any(hit) and clean:
                    level, hits = sum(clean) / len(clean), sum(hit)
                    bias += (sum(background["off_counts"]) - level * len(hit)) / len(hit)
                    variance += (level + 0.5) * hits * (1 + hits / len(clean)) / len(hit) ** 2
                buried |= not clean and min(distances) < max(source.radius, dataset["radius"])
            significant = variance > 0 and bias > 3.5 * math.sqrt(variance)
            if significant or buried:
                serious = (buried or bias > max(0.04 * abs(excess), 0.5 * noise)) and not _waives_exclusion(evidence)
                effect = (
                    f"and adds {bias:.0f} counts to the background (the excess is {excess:.0f})"
                    if significant
                    else "and covers them all"
                )
                yield Seen(f"{source.name} lies in the OFF regions {effect}.", pairs[0][1]["line"], grave(serious))


@check(
    "reduction.no-exclusion",
    "A source that is not excluded is taken for background, which lowers its excess and digs holes around it.",
    "Pass an exclusion mask that is False on every source, and wide enough for its extent.",
)
def no_exclusion(evidence: Evidence) -> Iterator[Seen]:
    if _waives_exclusion(evidence):
        return
    for use in evidence.uses:
        if bare := [b for _, b in _backgrounds(use, "reflected") if not b["masked"] and "off_centres" in b]:
            yield Seen("The reflected regions have no exclusion mask.", bare[0]["line"], "warning")
        pairs = _backgrounds(use, "fov", "ring")
        sums: dict[str, list[float]] = defaultdict(lambda: [0.0] * 3)
        places = {}
        for _, background in pairs:
            counts, model = background["empty"]
            norm = counts / model if model and counts > 10 else 1
            for source in background["sources"]:
                total, places[source["name"]] = sums[source["name"]], source
                total[0] += source["open"][0] - norm * source["open"][1]
                total[1] += norm * source["open"][1]
                total[2] += source["all"][0] - norm * source["all"][1]
        for name, (leak, expected, excess) in sums.items():
            if leak < 5 * math.sqrt(expected + 1) or leak < 0.2 * excess:
                continue
            dataset, background = pairs[0]
            share = leak / (sum(b["empty"][0] for _, b in pairs) + expected + 1)
            if background["method"] == "ring":
                target = evidence.selection.target
                centre = target.position if target else dataset["centre"]
                serious = separation(places[name]["position"], centre) < 1 + places[name]["radius"]
            else:  # a norm that a later fit frees again heals itself
                serious = share > 0.02 and not any(
                    m["type"] != "SkyModel" for fit in evidence.fits for m, _ in free(fit)
                )
            how = (
                "is not covered by the exclusion mask"
                if background["masked"]
                else "is not excluded: there is no exclusion mask"
            )
            kind = "ring" if background["method"] == "ring" else "field-of-view"
            yield Seen(
                f"{name} {how}, and {leak:.0f} of its excess counts enter the {kind} background.",
                background["line"],
                grave(serious),
            )


@check(
    "reduction.background",
    "Every excess is counts minus background, so a missing or misscaled background goes straight into it.",
    "Run a background maker on each run (reflected, ring or FoV), or free the background norm in the fit.",
)
def background(evidence: Evidence) -> Iterator[Seen]:
    for use in (*evidence.flux_uses, *evidence.events("estimate")):
        for dataset in binned(use):
            parts = [part for part in dataset["parts"] if part["observed"] and "file" not in part]
            if parts and not dataset["has_background"] and not any("background" in part for part in parts):
                severity = grave(evidence.may_want_fluxes or use.get("is_map") or evidence.reported)
                yield Seen(f"The dataset '{dataset['name']}' has no background at all.", use["line"], severity)
            elif (
                parts
                and dataset["shape"] != "map"
                and not dataset["on_off"]
                and not any("background" in p for p in parts)
            ):
                simulated = evidence.selection.store and evidence.selection.store.simulated
                fitted = any(model["type"] != "SkyModel" for model, _ in free(use))
                stated = evidence.asks(r"(?:background|bkg) (?:model|irf|template)|(?:model|irf|template) background")
                yield Seen(
                    "The spectrum's background is the unscaled IRF model, not OFF counts.",
                    use["line"],
                    grave(not (simulated or fitted or stated)),
                )
            if "field" in dataset and parts and not any("background" in part for part in parts) and not use["models"]:
                counts, model = dataset["field"]["empty"]
                if model and abs(counts - model) > max(5 * math.sqrt(model), 0.05 * model):
                    simulated = evidence.selection.store and evidence.selection.store.simulated
                    message = (
                        "The background model was never normalised: away from sources, counts "
                        f"are {counts / model:.2f} times the model."
                    )
                    meant = simulated or evidence.asks("unscaled|as provided|out of the box")
                    # Diffuse emission adds a tenth to the counts in the Galactic plane.
                    yield Seen(message, use["line"], grave(not meant and not 1 < counts / model < 1.15))
    for _, _, part in evidence.parts():
        facts = part.get("background", {})
        if facts.get("method") in ("fov", "ring") and facts.get("mask_open", 1) < 0.15:
            yield Seen(
                f"The exclusion mask keeps only {facts['mask_open']:.0%} of the map: it looks inverted.", facts["line"]
            )
        elif (norm := facts.get("norm")) is not None and not 0.5 < norm < 2:
            yield Seen(
                f"The background of run {part['obs_id']} had to be scaled by {norm:.2f}.",
                facts["line"],
                grave(not 0.25 < norm < 4),
            )


@check(
    "reduction.statistic",
    "The significance depends on the OFF counts and on alpha, the ratio of the ON to the OFF exposure.",
    "Use WStatCountsStatistic(n_on, n_off, alpha), with alpha = summed background / summed OFF counts.",
)
def statistic(evidence: Evidence) -> Iterator[Seen]:
    groups = [[d for d in binned(use) if "off" in d] for use in evidence.uses]
    groups += [[dataset] for group in groups for dataset in group]
    sums = [[sum(sum(d[name]) for d in group) for name in ("counts", "off", "background")] for group in groups if group]
    for event in evidence.events("statistic"):
        given = {name: column["values"][0] for name, column in event["totals"].items() if len(column["values"]) == 1}
        for counts, off, background in sums if "counts" in given else []:
            if counts != off and (given["counts"], given.get("counts_off")) == (off, counts):
                yield Seen("The ON and OFF counts are swapped.", event["line"])
            elif given["counts"] != counts or not off:
                continue
            elif given.get("counts_off") == off and abs(given["background"] - background) > 0.15 * background:
                yield Seen(
                    f"alpha is {given['alpha']:.3g}, but the datasets give {background / off:.3g}.", event["line"]
                )
            elif "counts_off" not in given and math.isclose(given["background"], background, rel_tol=1e-3):
                message = "A Cash statistic takes the background as known, but it is measured from OFF counts."
                yield Seen(message, event["line"], grave(not evidence.asks("cash|known background")))


@check(
    "reduction.psf-leakage",
    "A point source spills out of a small ON region; the flux is wrong unless that is corrected exactly once.",
    "Set containment_correction=True for a point source and False for an extended one; in 3D, keep the PSF.",
)
def psf_leakage(evidence: Evidence) -> Iterator[Seen]:
    by_hand = any(event["name"] == "containment" for event in evidence.events("value"))
    stated = evidence.reading.get("containment")
    for use, dataset, part in evidence.parts(evidence.flux_uses):
        shapes = [model["spatial"] for model in sky_models(use) if "spatial" in model]
        if "file" in part or part.get("point_like"):
            continue
        if dataset["shape"] == "map":
            if "PointSpatialModel" in shapes and not dataset["has_psf"]:
                yield Seen(
                    "A point source is fitted to a map that has no PSF.",
                    part["line"],
                    grave(not evidence.asks(r"(?:no|without|ignor\w+)(?: the)? psf")),
                )
            continue
        radius, known = dataset.get("radius"), evidence.sources.at(dataset["centre"]) if "centre" in dataset else None
        if radius is None:
            continue
        extended = stated is False or (stated is None and (known.radius > 0.1 if known else radius > 0.2))
        if part["containment"] and shapes and dataset["has_psf"]:
            yield Seen("PSF leakage is corrected twice: in the exposure, and by the model's PSF.", part["line"])
        elif part["containment"] and extended and (known or stated is False):
            message = (
                "A point-source containment correction is applied to "
                f"{known.name if known else 'a source'}, which is taken as extended."
            )
            yield Seen(message, part["line"], grave(radius < 0.25 or stated is False))
        elif not (
            part["containment"]
            or extended
            or by_hand
            or "exposure" in part.get("altered", ())
            or (shapes and dataset["has_psf"])
        ):
            contained = part.get("contained", 0.7 if radius < 0.15 else 1)
            share = f"only about {round(contained, 1):.0%}" if "contained" in part else "only a part"
            if contained < 0.95:
                yield Seen(
                    f"The {radius:.3g} deg ON region holds {share} of a point "
                    "source, and containment is not corrected.",
                    part["line"],
                    grave(contained < 0.9),
                )


@check(
    "reduction.true-energy",
    "Events migrate between energies. If the model cannot predict them, the fit bends to make up for it.",
    "Keep the energy dispersion, and make the true axis fine and wide: from a third of E_min to twice E_max.",
)
def true_energy(evidence: Evidence) -> Iterator[Seen]:
    for use in evidence.flux_uses:
        total = lost = 0.0
        blind = False
        for dataset, part in parts_of(use):
            used, true = span(dataset), dataset["true_edges"]
            if not used or not true or "file" in part or not contributes(dataset, part):
                continue
            if not dataset["has_edisp"] and part["has_edisp"] and part["observed"]:
                stated = evidence.asks(
                    r"(?:no|without|ignor\w+|neglect\w*)(?: the)? (?:energy (?:dispersion|resolution)|edisp)"
                )
                yield Seen(
                    "The dataset has no energy dispersion, although the IRFs provide one.",
                    part["line"],
                    grave(not stated),
                )
            per_decade = (len(true) - 1) / math.log10(true[-1] / true[0])
            if per_decade < 4 and len(dataset["used"]) > 1:
                yield Seen(
                    f"The true-energy axis has only {per_decade:.1f} bins per decade.",
                    part["line"],
                    grave(per_decade < 2.5),
                )
            if migration := part.get("migration"):
                low, edges = max(used[0], part.get("lowest") or 0), migration["edges"]
                bins = [n for n in range(len(edges) - 1) if low * 0.999 <= edges[n] and edges[n + 1] <= used[1] * 1.001]
                total += sum(migration["total"][n] for n in bins)
                lost += sum(migration["lost"][n] for n in bins)
                blind |= any(edges[n] >= true[-1] * 1.1 for n in bins)
                where = part["line"], true, used
        if total and (blind or lost / total > 0.02):
            line, true, used = where
            yield Seen(
                f"The true-energy axis ({true[0]:.3g} to {true[-1]:.3g} TeV) is too "
                f"narrow for {used[0]:.3g} to {used[1]:.3g} TeV: "
                f"about {lost / total:.0%} of the source's counts come from outside it.",
                line,
                grave((blind or lost / total > 0.05) and evidence.may_want_fluxes),
            )


@check(
    "reduction.threshold",
    "Below a run's safe threshold its effective area and energy scale are not reliable.",
    'Apply SafeMaskMaker(methods=["aeff-default"]) to each run before stacking, and narrow the range with mask_fit.',
)
def threshold(evidence: Evidence) -> Iterator[Seen]:
    if False in evidence.stated("safe_range"):
        return
    for use in evidence.flux_uses:
        below = {}
        for dataset, part in parts_of(use):
            used = span(dataset)
            # Another criterion for the safe range is a choice, unless the mask was later replaced.
            chosen = {"aeff-max", "edisp-bias", "bkg-peak"} & set(part.get("safe", ())) and "aeff-default" not in part[
                "safe"
            ]
            if used and part.get("threshold") and part["observed"] and contributes(dataset, part) and not chosen:
                lowest = max(used[0], part.get("lowest") or 0, (use.get("edges") or [0])[0])
                if lowest < 0.95 * part["threshold"]:
                    below[part["obs_id"]] = lowest, part["threshold"]
        if below:
            lowest, limit = min(below.values(), key=lambda pair: pair[0] / pair[1])
            message = (
                f"Runs {listing(below)} are used from {lowest:.3g} TeV, below "
                f"their safe threshold (up to {limit:.3g} TeV)."
            )
            yield Seen(message, use["line"], grave(lowest < 0.75 * limit or True in evidence.stated("safe_range")))


@check(
    "reduction.stack-unmasked",
    "`stack` masks only the dataset that is added, so the first one brings in data from outside its safe range.",
    "Use Datasets.stack_reduce(), or start from an empty dataset or from first.to_masked().",
)
def stack_unmasked(evidence: Evidence) -> Iterator[Seen]:
    for _, dataset, part in evidence.parts():
        if (stray := part.get("unmasked")) and (used := span(dataset)):
            counts = sum(
                n for n, edge in zip(stray["counts"], stray["edges"], strict=False) if used[0] * 0.999 <= edge < used[1]
            )
            if counts:
                message = (
                    f"Run {part['obs_id']} was stacked onto while unmasked: {counts:.0f} "
                    "of its counts outside its safe range are used."
                )
                yield Seen(message, stray["line"], grave(counts > 0.002 * sum(dataset["counts"])))
