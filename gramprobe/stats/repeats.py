"""Estimates and tests that cover test items and repeated runs at once."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.stats import t as student

from gramprobe.stats.intervals import SHARE, Estimate, Limits, bootstrap_ratio, item_variance

ALPHA = 0.05


def over_repeats(
    scores: np.ndarray, weights: np.ndarray | None = None, limits: Limits = None
) -> tuple[Estimate, float]:
    """Estimate Σ scores / Σ weights from (repeats, items), and give the p-value that it is zero.

    The interval is the bootstrap's over items, widened by the spread between repeats, with
    Satterthwaite's degrees of freedom. For a paired test, pass the differences.
    """
    scores = np.atleast_2d(scores).astype(float)
    weights = np.ones(scores.shape[1]) if weights is None else weights
    (repeats, items), mean = scores.shape, scores.mean(0)
    estimate = bootstrap_ratio(mean, weights, limits)
    value = estimate.value
    if items < 2:
        return estimate, 1.0
    by_item = float(item_variance(mean, weights))
    by_repeat = np.var(scores.sum(1) / weights.sum(), ddof=1) / repeats if repeats > 1 else 0.0
    if by_item + by_repeat < 1e-24:
        # No spread at all: the chance that every item falls on one side is the sign test's.
        return estimate, 1.0 if abs(value) < 1e-12 else 2.0 ** (1 - items)
    noise = by_item**2 / (items - 1) + by_repeat**2 / max(repeats - 1, 1)
    freedom = (by_item + by_repeat) ** 2 / noise
    p = float(2 * student.sf(abs(value) / math.sqrt(by_item + by_repeat), freedom))
    widening = student.ppf(0.975, freedom) / student.ppf(0.975, items - 1)
    extra = student.ppf(0.975, freedom) * math.sqrt(by_repeat)
    halves = np.nan_to_num([value - estimate.low, estimate.high - value])
    below, above = np.hypot(halves * widening, extra).tolist()
    return Estimate(value, value - below, value + above, items), p


def share_over_repeats(scores: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
    """Estimate an accuracy as `over_repeats` does, with an interval that stays within 0 to 1."""
    estimate, _ = over_repeats(scores, weights, SHARE)
    low, high = np.clip([estimate.low, estimate.high], 0, 1).tolist()
    return Estimate(estimate.value, low, high, estimate.n)


def spread(values: Sequence[float] | np.ndarray) -> Estimate:
    """Give the mean, least and greatest of a few repeats, for figures that have no test items."""
    low, high = float(min(values)), float(max(values))
    return Estimate(float(np.mean(values)), low, high, len(values)).never_exact()


def holm(p_values: Sequence[float], weights: Sequence[float] | None = None) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them is at most alpha.

    With `weights`, the tests share alpha in those proportions, and otherwise equally.
    """
    shares = np.ones(len(p_values)) if weights is None else np.asarray(weights, float)
    weighed = np.asarray(p_values) / shares
    order = np.argsort(weighed)
    adjusted = np.empty(len(order))
    scaled = weighed[order] * np.cumsum(shares[order][::-1])[::-1]
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(float, adjusted))


def pool(estimates: Sequence[Estimate]) -> Estimate:
    """Average repeats that have only their intervals, widening those by the repeats' spread."""
    if len(estimates) == 1:
        return estimates[0]
    values = np.array([estimate.value for estimate in estimates])
    between = student.ppf(0.975, len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    halves = np.nan_to_num([[e.value - e.low, e.high - e.value] for e in estimates]).mean(0)
    below, above = np.hypot(halves, between).tolist()
    mean = float(values.mean())
    return Estimate(mean, mean - below, mean + above, estimates[0].n).never_exact()
