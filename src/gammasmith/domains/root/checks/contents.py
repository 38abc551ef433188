"""Histograms, graphs and trees that held nothing, or NaN, when they were used; and work that never ran."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gammasmith.checking import Seen, grave
from gammasmith.domains.root.checks.evidence import Evidence, check
from gammasmith.domains.root.runner import Event

_VOID = {"empty": "is empty", "outside": "has all its entries outside its axis", "hidden": "lies outside the frame"}
# What ROOT adds to a pad by itself, and what only explains data.
_DECORATION = ("TFrame", "TPaveText", "TPaveStats", "TLegend", "TPaletteAxis")
_FEW = 6


def _is_frame(item: Event) -> bool:
    return item["name"] == "hframe" or item["name"].startswith("frame_") or "axi" in item["option"].lower()


def _uses(evidence: Evidence) -> Iterator[tuple[Event, str, bool]]:
    """Each use of an object, with what was done, and whether it matters if the object is void."""
    # One that held something at another time is being reused, or is a difference.
    filled = {event["name"] for event in evidence.ran.of("read", "written") if event["state"] == "filled"}
    for kind, verb in (("read", "a number is taken from it"), ("written", "it is written to a file")):
        last = {event["name"]: event for event in evidence.ran.of(kind) if event["state"]}
        void = sum(event["state"] in _VOID for event in last.values())
        # Of many slices or categories, some may well be empty.
        matters = void > len(last) / 2 or (kind == "read" and len(last) <= _FEW)
        yield from ((event, verb, matters and name not in filled) for name, event in last.items())
    pads = evidence.ran.of("pad")
    for pad in pads:
        items = [item for item in pad["items"] if item["class"] not in _DECORATION]
        anything = any(item["state"] not in _VOID and not _is_frame(item) for item in items)
        for position, item in enumerate(items):
            # An empty histogram is the usual way to get axes for something else.
            is_frame = position == 0 or _is_frame(item)
            if item["state"] == "nan" or not (is_frame and (anything or len(items) > 1)):
                yield item, "it is drawn", len(items) <= _FEW and (bool(pad["file"]) or not anything)


@check(
    "histogram.empty",
    "A mean, a plot or a file made from nothing looks like a result.",
    "Check the selection, the range of the axis and the loop that fills it.",
)
def empty(evidence: Evidence) -> Iterator[Seen]:
    for item, use, matters in _uses(evidence):
        if item["state"] in _VOID:
            text = f"The {item.get('class', 'histogram')} '{item['name']}' {_VOID[item['state']]}, and {use}."
            yield Seen(text, evidence.macro.line_of(item["name"]), grave(matters))


@check(
    "histogram.not-finite",
    "NaN or infinity in a bin or a point is a failed calculation, and ROOT draws it as nothing.",
    "Find the division by zero, or the root or logarithm of a negative number.",
)
def not_finite(evidence: Evidence) -> Iterator[Seen]:
    for item, use, _ in _uses(evidence):
        if item["state"] == "nan":
            yield Seen(f"'{item['name']}' holds NaN or infinity, and {use}.", evidence.macro.line_of(item["name"]))


@check(
    "work.never-ran",
    "ROOT ends without complaint when the work was defined and never started.",
    "Call it from the macro's function. RDataFrame is lazy: read a result to start its loop.",
)
def never_ran(evidence: Evidence) -> Iterator[Seen]:
    ran = evidence.ran
    said = [line for line in evidence.log if not re.match(r"Info in|\(.*\) \S+$", line)]
    if ran.of("booked") and not ran.of("looped") and "SaveGraph" not in evidence.macro.code:
        yield Seen("RDataFrame has booked results, but its event loop never ran.", evidence.macro.line_of("RDataFrame"))
    elif "...nothing found to train" in ran.execution.log:
        yield Seen("TMVA had no method to train.", evidence.macro.line_of("TrainAllMethods"))
    elif not (said or evidence.has_products or ran.of("fit", "pad")):
        # A user's macro may only set things up, or draw on a canvas that is gone at the end.
        defines = evidence.own and not evidence.request
        yield Seen("The macro printed nothing, drew nothing and wrote no file.", None, grave(not defines))
