"""From a study's items to what the verdict compares: sums by arm, seed and sentence."""

from collections.abc import Container
from dataclasses import replace

import numpy as np
import pandas as pd

from gramprobe.findings.effects import CONTROLS, TaskScores
from gramprobe.measures.pairs import balancing_weights
from gramprobe.results.scales import Scale
from gramprobe.stats.repeats import over_repeats
from gramprobe.text.normalising import sentence_key


def task_scores(items: pd.DataFrame, scale: Scale, unfit: Container[str] = ()) -> TaskScores:
    """Add up one task's items, which have a row for each `model`, `seed` and `item`.

    Only items that every run scored count, and no sentence does that has an `unfit` item.
    """
    runs = dict(list(items.groupby(["model", "seed"], sort=False)))
    first = next(iter(runs.values())).reset_index(drop=True)
    scores = np.array([own["score"].to_numpy(float) for own in runs.values()])
    sentences = _sentence_numbers(first)
    is_unfit = np.isin(sentences, sentences[[str(item) in unfit for item in first["item"]]])
    weights = _weights(first, ~np.isnan(scores).any(0) & ~is_unfit)
    kept = weights > 0
    sentences = np.unique(sentences[kept], return_inverse=True)[1]

    def summed(table: np.ndarray) -> np.ndarray:
        """Turn (runs, items) into weighted (runs, sentences)."""
        return np.array([np.bincount(sentences, row) for row in (table * weights)[:, kept]], float)

    arms, sums = np.array([arm for arm, _ in runs]), summed(scores)
    by_arm = {arm: sums[arms == arm] for arm in dict.fromkeys(arms.tolist())}
    task = TaskScores(first["task"][0], scale, by_arm, np.bincount(sentences, weights[kept]))
    if "baseline" not in items or not kept.any():
        return task
    blind = summed(np.array([own["baseline"].to_numpy(float) for own in runs.values()]))
    if np.isnan(blind).any():
        return task
    # Whether these very models have learnt the task is a question about items alone.
    lead = (sums - blind)[np.isin(arms, CONTROLS)].mean(0) * (1 if scale.higher_is_better else -1)
    estimate, _ = over_repeats(lead, task.weights)
    # A lead that is the same on every item has no interval, and needs none.
    return replace(task, is_learnt=estimate.value > 0 and not estimate.low <= 0)


def _sentence_numbers(items: pd.DataFrame) -> np.ndarray:
    """Number the items so that those of one `cluster`, or else of one text, share a number."""
    names = []
    for row, cluster, text in items.reindex(columns=["cluster", "text"]).itertuples():
        own = f"text {sentence_key(text)}" if pd.notna(text) else f"row {row}"
        names.append(f"cluster {cluster}" if pd.notna(cluster) else own)
    return np.unique(names, return_inverse=True)[1]


def _weights(items: pd.DataFrame, usable: np.ndarray) -> np.ndarray:
    """Give each item's weight, or 0. A balanced test is balanced anew over its usable pairs."""
    given = items.reindex(columns=["weight", "good_form", "bad_form"])
    if given.isna().any(axis=None):
        return np.asarray(given["weight"].fillna(1).to_numpy(float) * usable)
    contrasts = list(zip(given["good_form"], given["bad_form"], strict=True))
    return balancing_weights(contrasts, usable)
