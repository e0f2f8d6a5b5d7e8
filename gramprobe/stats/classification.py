"""Scores of a classifier, and McNemar's test between two."""

import numpy as np
from scipy.stats import chi2


def macro_f1(labels: np.ndarray, guesses: np.ndarray) -> float:
    """Give the mean F1 over the classes that are true or guessed at least once."""
    size = max(labels.max(), guesses.max()) + 1
    hits = np.bincount(labels[labels == guesses], minlength=size)
    mentions = np.bincount(labels, minlength=size) + np.bincount(guesses, minlength=size)
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))


def mcnemar(first_right: np.ndarray, second_right: np.ndarray) -> float:
    """Give the p-value of McNemar's chi-squared test, with the continuity correction."""
    gained, lost = (
        int((first_right & ~second_right).sum()),
        int((second_right & ~first_right).sum()),
    )
    if not gained + lost:
        return 1.0
    return float(chi2.sf((abs(gained - lost) - 1) ** 2 / (gained + lost), 1))
