"""`bench compare`: two arms, paired by task.

Repeats of a task are not independent, so the task is the unit of every test.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from gammasmith.bench import statistics
from gammasmith.bench.arms import Arm
from gammasmith.bench.scoring import Score
from gammasmith.bench.store import Results, asked
from gammasmith.bench.suite import Case
from gammasmith.errors import GammasmithError
from gammasmith.records import Record
from gammasmith.texts import listing

Measure = Callable[[Score], float | None]

RATES: dict[str, Measure] = {
    "right": lambda s: s.right if s.by_value else None,
    "silently wrong": lambda s: s.outcome == "silently_wrong" if s.by_value else None,
    "ran at the first attempt": lambda s: None if s.tier == "refuse" else s.ran_first,
}
AMOUNTS: dict[str, Measure] = {
    "attempts": lambda s: s.attempts,
    "tokens": lambda s: s.tokens,
    "seconds": lambda s: s.seconds,
    "score, model-labelled": lambda s: s.label.total if s.label else None,
}


class Difference(Record):
    measure: str
    pairs: int
    before: float
    after: float
    difference: float
    interval: tuple[float, float] | None
    """95%, by percentile bootstrap."""
    test: str
    p: float
    p_holm: float = 1


class Comparison(Record):
    before: str
    after: str
    pairs: int
    unpaired: list[str]
    rescues: list[str]
    regressions: list[str]
    differences: list[Difference]


@dataclass(frozen=True)
class Side:
    name: str
    results: Results
    arm: Arm

    def by_task(self, cases: Sequence[Case]) -> dict[str, list[Score]]:
        """The scores, with `cases` in place of the stored tasks of the same id."""
        tasks: dict[str, list[Score]] = {}
        for score in self.results.extended(cases).scores([self.arm]):
            if score.outcome != "error":
                tasks.setdefault(score.task, []).append(score)
        return tasks


def _mean(scores: Sequence[Score], measure: Measure) -> float | None:
    values = [value for score in scores if (value := measure(score)) is not None]
    return fmean(values) if values else None


def _flips(pairs: dict[str, tuple[float, float]]) -> tuple[list[str], list[str]]:
    """The tasks that turned true, and those that turned false. Of several repeats, more than half decide."""
    return [t for t, (a, b) in pairs.items() if a <= 0.5 < b], [t for t, (a, b) in pairs.items() if b <= 0.5 < a]


def _difference(name: str, pairs: dict[str, tuple[float, float]]) -> Difference:
    changes = [b - a for a, b in pairs.values()]
    return Difference(
        measure=name,
        pairs=len(pairs),
        before=fmean(a for a, _ in pairs.values()),
        after=fmean(b for _, b in pairs.values()),
        difference=fmean(changes),
        interval=statistics.bootstrap(changes),
        test="McNemar" if name in RATES else "sign-flip",
        p=statistics.mcnemar(*map(len, _flips(pairs))) if name in RATES else statistics.sign_flip(changes),
    )


def _compare(before: Side, after: Side) -> Comparison:
    earlier = {case.id: asked(case) for case in before.results.manifest.cases}
    same = [case for case in after.results.manifest.cases if earlier.get(case.id) == asked(case)]
    # Both are held to the same expected values.
    old, new = before.by_task(same), after.by_task(same)
    tasks = [case.id for case in same if case.id in old and case.id in new]
    if not tasks:
        raise GammasmithError(f"{before.name} and {after.name} share no scored task. Run the same suite for both.")
    paired = {
        name: {
            task: (a, b)
            for task in tasks
            if (a := _mean(old[task], measure)) is not None and (b := _mean(new[task], measure)) is not None
        }
        for name, measure in (RATES | AMOUNTS).items()
    }
    rescues, regressions = _flips(paired["right"])
    return Comparison(
        before=before.name,
        after=after.name,
        pairs=len(tasks),
        unpaired=sorted((old.keys() | new.keys()) - set(tasks)),
        rescues=rescues,
        regressions=regressions,
        differences=[_difference(name, pairs) for name, pairs in paired.items() if pairs],
    )


def _named(results: Results, name: str | None) -> list[Arm]:
    """An arm answers to its name, to the part before the @, and to its model."""
    arms = results.manifest.arms
    found = [arm for arm in arms if name in (None, arm.name, arm.name.partition("@")[0], arm.settings["model"])]
    if not found:
        raise GammasmithError(f"{results.path} has no arm '{name}'. Use one of: {listing(a.name for a in arms)}.")
    return found


def _pairs(first: Results, second: Results | None, before: str | None, after: str | None) -> list[tuple[Arm, Arm]]:
    olds, news = _named(first, before), _named(second or first, after)
    if second and (same := [(a, b) for a in olds for b in news if a.name == b.name]):
        return same
    if not second and before is None and after is None:
        news = news[:1]
    pairs = [(a, b) for a in olds for b in news if second or a.name != b.name]
    if not pairs:
        raise GammasmithError(f"{first.path} has no second arm to compare with. Name a second result folder.")
    # With several systems and several models, only one of the two is to differ at a time.
    return [(a, b) for a, b in pairs if a.system == b.system or a.settings["model"] == b.settings["model"]] or pairs


def compare(
    first: Results, second: Results | None = None, before: str | None = None, after: str | None = None
) -> list[Comparison]:
    """Arms of `first` against arms of `second`, or against each other. Holm's family is every test made here."""

    def side(results: Results, arm: Arm) -> Side:
        return Side(f"{results.path.name}/{arm.name}" if second else arm.name, results, arm)

    comparisons = [_compare(side(first, a), side(second or first, b)) for a, b in _pairs(first, second, before, after)]
    adjusted = iter(statistics.holm([d.p for comparison in comparisons for d in comparison.differences]))
    return [
        c.model_copy(update={"differences": [d.model_copy(update={"p_holm": next(adjusted)}) for d in c.differences]})
        for c in comparisons
    ]
