"""Checks on times."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gammasmith.domains.gammapy.checks.evidence import Evidence, binned
from gammasmith.domains.gammapy.checks.registry import Seen, check


@check(
    "data.time-scale",
    "TT runs about 65 s ahead of UTC, so a time in the wrong scale cuts runs or drops them from their bins.",
    "Give Time the scale that the numbers are in (H.E.S.S. uses TT), or use the runs' own Time objects.",
)
def time_scale(evidence: Evidence) -> Iterator[Seen]:
    for event in evidence.events("times", "estimate"):
        if "intervals" not in event:
            continue
        runs = event.get("runs") or [dataset["times"] for dataset in binned(event) if "times" in dataset]
        shifts = [
            min(abs(edge - run[side]) * 86400 for run in runs)
            for interval in event["intervals"][:200]
            for side, edge in enumerate(interval)
            if runs
        ]
        # TT - UTC has been between 64.184 and 69.184 s since 1999.
        shifted = [shift for shift in shifts if 64 < shift < 69.4 and abs(shift % 1 - 0.184) < 0.05]
        if len(shifted) >= max(2, len(shifts) / 3):
            yield Seen(
                f"The time bins miss the runs' edges by {shifted[0]:.2f} s, which is TT minus UTC.", event["line"]
            )
        elif (asked := evidence.asks(r"\b(UTC|TT)\b")) and not evidence.asks(rf"\b{event['scale']}\b"):
            yield Seen(
                f"The request gives times in {asked[1]}, but the bins are in {event['scale'].upper()}.", event["line"]
            )


@check(
    "data.time-outside",
    "A point at the wrong time cannot be compared with other instruments. MJD is JD - 2400000.5.",
    "Take times from the Time object, as in time.mjd.",
)
def time_outside(evidence: Evidence) -> Iterator[Seen]:
    spans = [dataset["times"] for use in evidence.uses for dataset in binned(use) if "times" in dataset]
    spans += [interval for event in evidence.events("estimate") for interval in event.get("intervals", ())]
    if not spans:
        return
    first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    texts = [(str(event["text"]), event["line"]) for event in evidence.events("print")]
    texts += [(f"{item.label} {item.value}", item.line) for item in evidence.reported if item.in_file]
    for text, line in texts:
        for match in re.finditer(r"mjd\D{0,12}(\d{5}\.\d{2,})", text, re.IGNORECASE):
            # Further off, it is some other epoch; nearer, it may be the edge of a bin.
            if 0.2 < max(first - float(match[1]), float(match[1]) - last) < 1.5 and not re.search("ref|t_?0", text):
                yield Seen(f"MJD {match[1]} is reported, but the data span MJD {first:.3f} to {last:.3f}.", line)
                return
