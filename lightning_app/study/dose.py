"""Rows that set all of a study's arms side by side, where it has more than three."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from gramprobe.models.loading import load_model
from gramprobe.probing.activations import readable, sentence_activations
from gramprobe.probing.causal_analysis.probes import train_probes
from gramprobe.probing.collection import TaskCollection
from gramprobe.probing.task import keep_readable
from gramprobe.results.files import Row
from gramprobe.results.query import Results
from gramprobe.stats.repeats import over_repeats, share_over_repeats
from lightning_app.stack_trainer import StackTrainer
from lightning_app.study.design import Run

_SCORES = {"accuracy": "dose", "pppl": "dose"}
_SCORES |= dict.fromkeys(("accuracy_difference", "log_pppl_difference"), "dose_difference")


def dose_rows(
    runs: Sequence[Run], scores: Results, tasks: TaskCollection, device: str
) -> Iterator[Row]:
    """`scores` are the scoring stage's."""
    names = scores.test_names
    rows = [
        {**row, "metric": _SCORES[row["metric"]], "text": names.get(row["task"], row["task"])}
        for row in scores.rows
        if row["metric"] in _SCORES and row.get("other", "good") == "good"
    ]
    spoilings = {run.arm: run.cli.datamodule.spoiling for run in runs}
    for row in (*rows, *_probe_rows(runs, tasks, device)):
        spoiling = spoilings[row["model"]]
        arm = (
            {"detail": spoiling.rule.name, "rate": spoiling.rate}
            if spoiling
            else {"detail": None, "rate": 0}
        )
        yield {**row, **arm, "task": f"dose/{row['task']}"}


def _probe_rows(runs: Sequence[Run], tasks: TaskCollection, device: str) -> Iterator[Row]:
    trainer = StackTrainer([], device)
    texts = [example.text for task in tasks.tasks for example in task.examples]
    usable = readable(load_model(runs[0].folder, "cpu"), texts)  # The arms share a tokenizer.
    read = {r.name: sentence_activations(load_model(r.folder, device), list(usable)) for r in runs}
    for task in (keep_readable(task, usable) for task in tasks.tasks):
        trained = train_probes(trainer, task, read)
        right = {
            arm: np.concatenate([trained[run.name].right for run in runs if run.arm == arm]).astype(
                float
            )
            for arm in dict.fromkeys(run.arm for run in runs)
        }
        for arm, own in right.items():
            place = {"model": arm, "task": task.name, "text": f"{task.name} probe"}
            yield {**place, "metric": "dose", **asdict(share_over_repeats(own))}
            if arm != "good":
                change = asdict(over_repeats(own - right["good"])[0])
                yield {**place, "metric": "dose_difference", "other": "good", **change}
