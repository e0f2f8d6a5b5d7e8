"""A probe's accuracy beside the controls that say whether to believe it, as result rows."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gramprobe.results.files import Row
from gramprobe.stats.classification import macro_f1, mcnemar
from gramprobe.stats.intervals import SHARE_DIFFERENCE
from gramprobe.stats.repeats import over_repeats, share_over_repeats, spread


def _repeats(outcomes: np.ndarray) -> np.ndarray:
    """Reduce outcomes to (repeats, sentences).

    With (models, probe seeds, sentences), several models are the repeats; else the seeds are.
    """
    if outcomes.ndim < 3:
        return outcomes
    return np.asarray(outcomes.mean(1) if len(outcomes) > 1 else outcomes[0])


def accuracy_row(metric: str, right: np.ndarray, **columns: Any) -> Row:
    """Make the row of an accuracy, with its interval over sentences and repeats."""
    return {"metric": metric, **asdict(share_over_repeats(_repeats(right))), **columns}


def difference_row(metric: str, first: np.ndarray, second: np.ndarray, **columns: Any) -> Row:
    """Make the row of a paired difference of outcomes, with its uncorrected p-value."""
    estimate, p = over_repeats(_repeats(first.astype(float) - second), limits=SHARE_DIFFERENCE)
    return {"metric": metric, **asdict(estimate), "p": p, **columns}


def majority_right(trained: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Mark the items for which the training set's commonest class is the right answer."""
    return np.asarray(labels == np.bincount(trained).argmax())


def probe_rows(
    trained: np.ndarray, labels: np.ndarray, guesses: np.ndarray, control_right: np.ndarray
) -> list[Row]:
    """Make the rows of a probe's accuracy, its two baselines and its tests against them.

    `guesses` and `control_right` are (…, sentences). McNemar's test takes the first seed.
    """
    each_seed, first_control = guesses.reshape(-1, len(labels)), control_right.flat[: len(labels)]
    right, majority = guesses == labels, majority_right(trained, labels)
    return [
        accuracy_row("accuracy", right),
        accuracy_row("majority", majority),
        accuracy_row("control_accuracy", control_right),
        difference_row("selectivity", right, control_right),
        difference_row("above_majority", right, majority),
        {"metric": "mcnemar_p", "value": mcnemar(each_seed[0] == labels, first_control)},
        {"metric": "macro_f1", **asdict(spread([macro_f1(labels, row) for row in each_seed]))},
    ]
