"""The item rows of one task: what each probe of each model made of each test sentence."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gramprobe.probing.items import item_rows, probe_columns
from gramprobe.probing.neuron_analysis.grid import ALL, CONTROL, FIRST_LAYER, SUBSETS, Probed
from gramprobe.probing.neuron_analysis.subjects import Subject
from gramprobe.probing.task import Task
from gramprobe.results.files import Row


def task_items(
    task: Task, probed: Mapping[Subject, Probed], seeds: Sequence[int], every_step: bool
) -> Iterator[Row]:
    """Yield a row for each test sentence, model, step and pre-training run."""
    for subject, probes in probed.items():
        if subject.role == "checkpoint" and not every_step:
            continue
        for run, right in enumerate(probes.whole.right):
            guesses = probes.whole.test[run, :, ALL]
            columns = probe_columns(task, seeds, guesses, right[:, CONTROL])
            yield from item_rows(
                {"model": subject.name, "step": subject.step, "task": task.name, "run": run},
                {"text": task.texts("te"), **columns, **_partial_probes(probes, run)},
            )


def _partial_probes(probes: Probed, run: int) -> dict[str, np.ndarray]:
    """Give, for each probe of some neurons only, the share of its seeds that were right."""
    if not probes.subsets:
        return {}
    subsets, layers = probes.subsets.right[run], probes.whole.right[run, :, FIRST_LAYER:]
    return {
        **{f"{name}_right": row for name, row in zip(SUBSETS, subsets.mean(0), strict=True)},
        **{f"layer_{layer}_right": row for layer, row in enumerate(layers.mean(0))},
    }
