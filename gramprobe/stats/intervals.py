"""95% intervals over test items."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

RESAMPLES = 2000
_MOST_CELLS = 1 << 22
_Z = 1.959964
# The least and the most that an item can score, or None where nothing bounds it.
Limits = tuple[float, float] | None
SHARE, SHARE_DIFFERENCE = (0, 1), (-1, 1)
PERCENT, PERCENT_DIFFERENCE = (0, 100), (-100, 100)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, and the number of items behind it."""

    value: float
    low: float
    high: float
    n: int

    def exp(self) -> "Estimate":
        """Give the estimate of the exponential."""
        with np.errstate(over="ignore"):
            value, low, high = np.exp([self.value, self.low, self.high]).tolist()
        return Estimate(value, low, high, self.n)

    def never_exact(self, limits: Limits = None) -> "Estimate":
        """Replace an interval that has no width, as when all items agree or there is only one.

        As in Wilson's interval, a few items that weren't drawn may then lie anywhere within the
        limits. Without limits nothing can be said, and the bounds are NaN.
        """
        if self.high - self.low > 1e-12 * max(abs(self.value), 1):
            return self
        if limits is None:
            return replace(self, low=math.nan, high=math.nan)
        unseen = _Z * unanimous_error(self.n)
        low, high = (self.value + unseen * (limit - self.value) for limit in limits)
        return replace(self, low=low, high=high)


def bootstrap_ratio(
    numerators: np.ndarray, denominators: np.ndarray | None = None, limits: Limits = None
) -> Estimate:
    """Σ numerators / Σ denominators (the mean, without those), with a percentile interval."""
    size = len(numerators)
    items = np.stack([numerators, np.ones(size) if denominators is None else denominators], 1)
    sums = _resampled_sums(items)
    sums = sums[sums[:, 1] > 0]
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975]).tolist()
    return Estimate(float(items[:, 0].sum() / items[:, 1].sum()), low, high, size).never_exact(
        limits
    )


def bootstrap_difference(
    first: tuple[np.ndarray, np.ndarray],
    second: tuple[np.ndarray, np.ndarray],
    limits: Limits = None,
) -> Estimate:
    """The difference of two ratios (numerators, denominators) over the same items."""
    items = np.stack([*first, *second], 1)
    sums = np.vstack([items.sum(0), _resampled_sums(items)])
    with np.errstate(invalid="ignore"):
        differences = sums[:, 0] / sums[:, 1] - sums[:, 2] / sums[:, 3]
    if np.isnan(differences[0]):
        return Estimate(math.nan, math.nan, math.nan, len(items))
    low, high = np.nanquantile(differences[1:], [0.025, 0.975]).tolist()
    return Estimate(float(differences[0]), low, high, len(items)).never_exact(limits)


def _resampled_sums(items: np.ndarray) -> np.ndarray:
    """Give the sums of each bootstrap sample."""
    rows = min(max(_MOST_CELLS // len(items), 1), RESAMPLES)
    return np.concatenate(
        [_draws(len(items), rows, at) @ items for at in range(0, RESAMPLES, rows)]
    )


@lru_cache(8)
def _draws(size: int, rows: int, seed: int) -> np.ndarray:
    """How often each resample holds each item."""
    drawn = np.random.default_rng(seed).integers(size, size=(rows, size))
    cells = drawn + size * np.arange(rows)[:, None]
    return np.bincount(cells.ravel(), minlength=rows * size).reshape(rows, size).astype(float)


def item_variance(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give the variance of Σ sums / Σ weights over samples of items, which are the last axis."""
    total, count = weights.sum(), len(weights)
    residuals = sums - sums.sum(-1, keepdims=True) / total * weights
    return np.asarray((residuals**2).sum(-1) / total**2 * count / max(count - 1, 1))


def unanimous_error(items: int) -> float:
    """Give the least standard error of a share. Items that all agree leave this much doubt."""
    return _Z / (items + _Z**2)  # `_Z` of these are the width of Wilson's interval at 0 or 1.


def wilson(successes: float, trials: int) -> Estimate:
    """Wilson's interval for a proportion, which stays honest at 0, at 1 and for few trials."""
    from scipy.stats import binomtest  # Imported late, since it takes the light commands a second.

    test = binomtest(0, trials)
    test.k = float(
        successes
    )  # A tie counts one half, which the interval allows and the test doesn't.
    low, high = test.proportion_ci(method="wilson")
    return Estimate(test.k / trials, float(low), float(high), trials)
