"""What the checks could not judge in this run."""

from __future__ import annotations

from gammasmith.domains.gammapy.checks.evidence import Evidence, binned
from gammasmith.domains.gammapy.reading import unread
from gammasmith.texts import listing


def not_checked(evidence: Evidence) -> list[str]:
    gaps = []
    if not evidence.has_physics:
        gaps.append("The physics: the script made no Gammapy dataset, fit or estimate.")
    if not evidence.reading.text:
        gaps.append("Whether the script answers a request: none was given (--request).")
    elif words := unread(evidence.reading):
        gaps.append(f"These parts of the request: {listing(words, 6)}.")
    if untraced := [item.label for item in evidence.reported if item.label and not evidence.trace(item)]:
        gaps.append(f"The script's own arithmetic behind {listing(dict.fromkeys(untraced), 8)}.")
    foreign = [
        dataset["name"]
        for use in evidence.uses
        for dataset in use["datasets"]
        if dataset not in binned(use) or not dataset["parts"] or any("file" in part for part in dataset["parts"])
    ]
    if foreign:
        gaps.append(
            f"How the datasets {listing(dict.fromkeys(foreign), 5)} were reduced: the script did not use a maker."
        )
    if any(event["name"] == "containment" for event in evidence.events("value")):
        gaps.append("A containment correction that the script may apply itself.")
    gaps += [f"The results of {name}." for name in dict.fromkeys(e["what"] for e in evidence.events("unjudged"))]
    gaps += [f"Everything after the first {e['limit']} '{e['what']}' events." for e in evidence.events("full")]
    return [*gaps, "Systematic errors of the IRFs and the background model, and what the plots show."]
