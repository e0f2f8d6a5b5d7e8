"""A study's learning curves, from what its runs recorded as they trained."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from math import nan

import numpy as np
import pandas as pd

from gramprobe.stats.intervals import Estimate
from gramprobe.stats.repeats import pool
from gramprobe.storage.scales import Scale
from gramprobe.storage.tables import Row, loss_rows, measured_rows, read_items
from gramprobe.studies.analyses import SCORES
from gramprobe.studies.design import Run, Study

_SCALE = ("scale", "better", "detail")
_OF_EVERY_RUN = ("train", "held_out", "fill_mask")


def training_curves(study: Study) -> tuple[list[Row], list[str]]:
    """Give the rows of the curves, and a note on each task that some runs have no curve of.

    A run's curve is drawn only if the experiment still has that measure, as it was.
    """
    scores, recorded, notes = read_items(study.out / SCORES), {}, []
    finals = dict(list(scores.groupby(["model", "seed", "task"], sort=False)))
    for run in study.runs:
        taken = dict(list(read_items(run.folder).groupby("task")))
        rows = [*loss_rows(run.folder), *measured_rows(run.folder)]
        kept = {
            task
            for task in {row["task"] for row in rows}
            if task in _OF_EVERY_RUN
            or _is_same_test(task, taken.get(task), finals.get((run.arm.name, run.seed, task)))
        }
        recorded[run.name] = [row for row in rows if row["task"] in kept]
        notes += sorted(set(scores["task"]) - kept)
    if not notes or not study.experiment.recipe.get("measures"):
        return list(_pooled(study.runs, recorded)), []
    tasks = list(dict.fromkeys(notes))
    named = tasks[0] + f" and {len(tasks) - 1} more" * bool(tasks[1:])
    note = f"The curves of {named} lack the runs that trained before it was added or changed."
    return list(_pooled(study.runs, recorded)), [note]


def _is_same_test(task: str, taken: pd.DataFrame | None, final: pd.DataFrame | None) -> bool:
    """Tell whether the items on which a run's curve ended are among those that it was scored on."""
    # The agreement test is part of a run's identity, and its sample has pairs of its own.
    if final is None or taken is None or task.partition("/")[0] == "agreement":
        return final is not None
    words = [name for name in ("text", "bad") if name in taken and taken[name].notna().any()]
    if not set(words) <= set(final):
        return False
    keys = words or ["item"]
    both = taken.astype(dict.fromkeys(keys, str)).merge(
        final.astype(dict.fromkeys(keys, str)).groupby(keys)["score"].agg(["min", "max"]),
        "left",
        on=keys,
        indicator=True,
    )
    # A few may differ, since a GPU's training precision can turn a close pair over.
    leeway = 0.02 * both["score"].abs()
    moved = (both["score"] < both["min"] - leeway) | (both["score"] > both["max"] + leeway)
    return bool((both["_merge"] == "both").all() and moved.mean() <= 0.1)


def _pooled(runs: Sequence[Run], recorded: Mapping[str, Sequence[Row]]) -> Iterator[Row]:
    """Give the curves, under `training/`, and the first seed's guesses.

    A curve is pooled over the seeds. Each seed's own has `_by_seed` after its metric.
    """
    has_several = len({run.seed for run in runs}) > 1
    curves, marks = defaultdict(list), {}
    for run in runs:
        for row in recorded[run.name]:
            if row["task"] != "fill_mask":
                point = Estimate(*(row.get(key, nan) for key in ("value", "low", "high", "n")))
                curves[run.arm.name, row["task"], row["metric"], row["step"]].append(point)
                marks[row["task"], row["metric"]] = {k: row[k] for k in _SCALE if k in row}
                if has_several and (row["metric"] == "loss" or Scale.of_row(row)):
                    place = {"model": run.arm.name, "step": row["step"], "seed": run.seed}
                    name = {"task": f"training/{row['task']}", "metric": f"{row['metric']}_by_seed"}
                    yield {**place, **name, "value": point.value}
            elif run.seed == runs[0].seed and row["step"] == run.steps:
                yield row
    for (arm, task, metric, step), points in curves.items():
        place = {"model": arm, "step": step, "task": f"training/{task}", "metric": metric}
        pooled = asdict(pool(points))
        if marks[task, metric].get("scale") == "share":
            pooled |= {end: float(np.clip(pooled[end], 0, 1)) for end in ("low", "high")}
        yield {**place, **marks[task, metric], **pooled}
