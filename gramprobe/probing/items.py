"""What probes made of each test item, as rows of `items.csv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gramprobe.probing.scores import majority_right
from gramprobe.probing.task import Task
from gramprobe.results.files import Row


def probe_columns(
    task: Task, seeds: Sequence[int], guesses: np.ndarray, control_right: np.ndarray
) -> dict[str, Any]:
    """Give the columns that every probed item has, from arrays of (probe seeds, test items).

    `guess` is the seeds' commonest guess. Each seed's own is the number of a class, as `class` is.
    """
    classes, labels = task.classes, task.labels("te")
    return {
        "label": [classes[label] for label in labels],
        "guess": [classes[np.bincount(votes).argmax()] for votes in guesses.T],
        "right": (guesses == labels).mean(0),
        "control_right": control_right.mean(0),
        "majority_right": majority_right(task.labels("tr"), labels),
        "class": labels,
        **{f"class_seed_{seed}": row for seed, row in zip(seeds, guesses, strict=True)},
        **{f"control_right_seed_{s}": row for s, row in zip(seeds, control_right, strict=True)},
    }


def item_rows(shared: Row, columns: Mapping[str, Any]) -> list[Row]:
    """Turn columns of equal length into rows numbered from 1, each with the `shared` cells."""
    cells = [each.tolist() if isinstance(each, np.ndarray) else each for each in columns.values()]
    return [
        {**shared, "item": number, **dict(zip(columns, row, strict=True))}
        for number, row in enumerate(zip(*cells, strict=True), 1)
    ]
