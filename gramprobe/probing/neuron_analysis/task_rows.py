"""The result rows of one task, and the correction of their tests for the number of tasks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np

from gramprobe.probing.neuron_analysis.grid import ALL, CONTROL, FIRST_LAYER, SUBSETS, Probed
from gramprobe.probing.neuron_analysis.subjects import Subject
from gramprobe.probing.ranking import bottom_neurons
from gramprobe.probing.scores import accuracy_row, difference_row, probe_rows
from gramprobe.probing.task import Task
from gramprobe.results.files import Row
from gramprobe.stats.repeats import ALPHA, holm, spread


def task_rows(
    task: Task, probed: Mapping[Subject, Probed], mass: float, every_step: bool
) -> Iterator[Row]:
    """Yield one task's result rows: each subject's own, and then the models' differences."""

    def named(subject: Subject, rows: Sequence[Row]) -> list[Row]:
        """Say in each row whose it is."""
        shared = {"model": subject.name, "step": subject.step, "task": task.name}
        return [{**shared, **row, "synthetic": subject.synthetic or task.synthetic} for row in rows]

    right = {subject: probes.whole.right[:, :, ALL] for subject, probes in probed.items()}
    for subject, probes in probed.items():
        if subject.role == "checkpoint" and not every_step:
            continue
        guesses, control_right = probes.whole.test[:, :, ALL], probes.whole.right[:, :, CONTROL]
        rows = probe_rows(task.labels("tr"), task.labels("te"), guesses, control_right)
        if subject.untrained:
            blank = subject.untrained
            rows.append(
                difference_row("above_untrained", right[subject], right[blank], other=blank.name)
            )
        if probes.subsets:
            rows += _subset_rows(probes.subsets.right, right[subject])
            rows += _size_rows(subject, probes, mass, len(task.classes))
            rows += _layer_rows(probes, task.labels("va"))
        yield from named(subject, rows)
    for first, second in combinations([s for s in probed if s.role == "model"], 2):
        row = difference_row("accuracy_difference", right[second], right[first], other=first.name)
        yield from named(second, [row])


def _subset_rows(right: np.ndarray, all_right: np.ndarray) -> Iterator[Row]:
    """Yield the accuracy of each neuron set, and the top set's lead over the others."""
    subsets = {name: right[:, :, at] for at, name in enumerate(SUBSETS)}
    for name, outcomes in subsets.items():
        yield accuracy_row(f"{name}_accuracy", outcomes)
    yield difference_row("top_minus_all", subsets["top"], all_right)
    for name in SUBSETS[1:]:
        yield difference_row(f"top_minus_{name}", subsets["top"], subsets[name])


def _size_rows(subject: Subject, probes: Probed, mass: float, classes: int) -> Iterator[Row]:
    """Yield the sizes of the top and bottom sets, and the top set's count in each layer."""
    layers, width = subject.shape
    yield {"metric": "classes", "value": classes}
    yield {"metric": "neurons", "value": layers * width}
    yield {"metric": "mass", "value": mass}
    bottoms = [
        bottom_neurons(seed[ALL], mass) for member in probes.whole.weights for seed in member
    ]
    yield {"metric": "bottom_size", **asdict(spread(list(map(len, bottoms))))}
    for prefix, probe in (("", ALL), ("control_", CONTROL)):
        sets = [neurons for member in probes.sets(mass, probe) for neurons in member]
        yield {"metric": f"{prefix}top_size", **asdict(spread(list(map(len, sets))))}
        by_layer = np.array([np.bincount(neurons // width, minlength=layers) for neurons in sets])
        for layer, counts in enumerate(by_layer.T):
            yield {"metric": f"layer_{prefix}top_size", "layer": layer, **asdict(spread(counts))}


def _layer_rows(probes: Probed, validation_labels: np.ndarray) -> Iterator[Row]:
    """Yield each layer's accuracy, and the layer that is best on the validation set."""
    right = probes.whole.right[:, :, FIRST_LAYER:]
    for layer in range(right.shape[2]):
        yield accuracy_row("layer_accuracy", right[:, :, layer], layer=layer)
    if len(validation_labels):
        scores = (probes.whole.validation[:, :, FIRST_LAYER:] == validation_labels).mean((0, 1, 3))
        yield {"metric": "best_layer", "value": int(scores.argmax()), "n": len(validation_labels)}


def with_corrected_tests(rows: list[Row]) -> list[Row]:
    """Add Holm's p over the tasks, and `finding`: 1 where a probe beats majority and control."""
    families = defaultdict(list)
    for row in rows:
        if "p" in row:
            families[row["model"], row["step"], row["metric"], row.get("other")].append(row)
    for family in families.values():
        for row, adjusted in zip(family, holm([row["p"] for row in family]), strict=True):
            row["p_holm"] = adjusted
    tests = defaultdict(list)
    for row in rows:
        if row["metric"] in ("selectivity", "above_majority"):
            key = tuple((name, row[name]) for name in ("model", "step", "task", "n", "synthetic"))
            tests[key].append(row["value"] > 0 and row["p_holm"] < ALPHA)
    findings = [
        {**dict(key), "metric": "finding", "value": int(all(ok))} for key, ok in tests.items()
    ]
    return [*rows, *findings]
