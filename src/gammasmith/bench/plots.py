"""The two plots of a report."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from gammasmith.bench.scoring import Score

# Okabe and Ito's colours; markers and dashes tell arms apart where their curves coincide.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS, _DASHES = "osD^v", ("-", "--", "-.", ":")


def success_within(scores: Sequence[Score], measure: str, limits: Sequence[float]) -> list[float]:
    """The share of `scores` that were right, with `measure` at or under each limit."""
    spent = [getattr(score, measure) for score in scores if score.right]
    return [sum(amount <= limit for amount in spent) / len(scores) for limit in limits]


def _style(number: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)],
        "markerfacecolor": "none",
        "clip_on": False,
    }


def _finish(figure: Figure, names: Sequence[str], label: str) -> str:
    (axes,) = figure.axes
    axes.set(xlabel=label, ylabel="Right answers", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    for text in figure.legend(axes.lines, names, loc="outside lower center", ncols=2, frameon=False).get_texts():
        text.set_parse_math(False)
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # about letters that the font lacks
        figure.savefig(image, format="png", dpi=120)
    return f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"


def _figure(arms: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(7.5, 3.6 + 0.12 * arms), layout="constrained")
    return figure, figure.add_subplot()


def by_attempt(arms: Mapping[str, Sequence[Score]]) -> str:
    figure, axes = _figure(len(arms))
    limits = range(1, max(2, *(score.attempts for scores in arms.values() for score in scores)) + 1)
    for number, scores in enumerate(arms.values()):
        axes.plot(limits, success_within(scores, "attempts", limits), **_style(number))
    return _finish(figure, list(arms), "Attempts allowed")


def by_tokens(arms: Mapping[str, Sequence[Score]]) -> str:
    figure, axes = _figure(len(arms))
    most = 1.05 * max(10, *(score.tokens for scores in arms.values() for score in scores))
    for number, scores in enumerate(arms.values()):
        limits = sorted({0, most, *(score.tokens for score in scores if score.right)})
        shares = success_within(scores, "tokens", limits)
        axes.step(limits, shares, where="post", markevery=[-1], **_style(number))
    axes.set_xlim(0, most)
    return _finish(figure, list(arms), "Tokens allowed for a task, input and output")
