"""Linear centred kernel alignment (Kornblith et al. 2019), which ignores how neurons are numbered."""

import numpy as np
from scipy.stats import t as student

from gramprobe.stats.intervals import Estimate

_GROUPS = 10


def gram(states: np.ndarray) -> np.ndarray:
    """Give the inner products of every two items' centred states, with a zero diagonal."""
    centred = (states - states.mean(0)).astype(float)
    products: np.ndarray = centred @ centred.T
    np.fill_diagonal(products, 0)
    return products


def cka(first: np.ndarray, second: np.ndarray) -> Estimate:
    """Give the CKA of two `gram` matrices over the same items, with a jackknife's interval.

    This is the unbiased estimate: the usual one finds any two wide layers alike when items are few.
    """
    cross, own, other = _hsic(first, second), _hsic(first, first), _hsic(second, second)
    with np.errstate(invalid="ignore", divide="ignore"):
        value, *without = cross / np.sqrt(own * other)
    half = student.ppf(0.975, _GROUPS - 1) * np.sqrt((_GROUPS - 1) * np.var(without))
    low, high = float(value - half), float(min(value + half, 1))
    return Estimate(float(value), low, high, len(first)).never_exact()


def _hsic(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give Song et al.'s HSIC, up to a factor: on all items, and then without each group of them."""
    kept = (np.arange(len(first))[:, None] % _GROUPS != np.arange(-1, _GROUPS)).astype(float)
    count, ours, theirs = kept.sum(0), first @ kept * kept, second @ kept * kept
    trace = ((first * second) @ kept * kept).sum(0)
    totals = ours.sum(0) * theirs.sum(0) / ((count - 1) * (count - 2))
    return np.asarray(trace + totals - 2 * (ours * theirs).sum(0) / (count - 2))
