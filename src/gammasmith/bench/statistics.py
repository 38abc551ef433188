"""Paired tests. Random draws are seeded, so the same results always give the same figures."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import stats

RESAMPLES = 20_000
_BATCH = 500  # bounds memory


def mcnemar(rescues: int, regressions: int) -> float:
    """The exact two-sided p-value, from the pairs that disagree."""
    return float(stats.binomtest(rescues, rescues + regressions).pvalue) if rescues + regressions else 1.0


def bootstrap(differences: Sequence[float], level: float = 0.95) -> tuple[float, float] | None:
    """The percentile interval of the mean. One pair has none."""
    if len(differences) < 2:
        return None
    if len(set(differences)) == 1:
        return differences[0], differences[0]
    interval = stats.bootstrap(
        (differences,), np.mean, method="percentile", confidence_level=level,
        n_resamples=RESAMPLES, batch=_BATCH, rng=np.random.default_rng(0),
    ).confidence_interval  # fmt: skip
    return float(interval.low), float(interval.high)


def sign_flip(differences: Sequence[float]) -> float:
    """The two-sided p-value of the mean. It is exact up to 14 differences that are not zero."""
    moved = [difference for difference in differences if difference]
    if len(moved) < 2:
        return 1.0
    test = stats.permutation_test(
        (moved,), np.mean, permutation_type="samples", vectorized=True,
        n_resamples=RESAMPLES, batch=_BATCH, rng=np.random.default_rng(0),
    )  # fmt: skip
    return float(test.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, float(p)) for p in adjusted]
