"""How far the top neurons of two tasks, checkpoints or models coincide."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations, product

import numpy as np

from gramprobe.probing.neuron_analysis.subjects import Subject
from gramprobe.probing.ranking import overlap
from gramprobe.results.files import Row
from gramprobe.stats.repeats import spread

# By task, then for each member and each probe seed.
TopSets = Mapping[str, list[list[np.ndarray]]]


def pairs_to_overlap(
    subjects: Sequence[Subject],
) -> tuple[list[tuple[Subject, Subject]], list[str]]:
    """List the pairs of subjects that can be compared, and a note for each that can't."""
    models = [subject for subject in subjects if subject.role == "model"]
    pairs = [(model, other) for model in models for other in (model, model.earlier) if other]
    notes = []
    for first, second in combinations(models, 2):
        if first.shape == second.shape:
            pairs.append((first, second))
        else:
            shapes = " and ".join("{} layers of {}".format(*s.shape) for s in (first, second))
            notes.append(
                f"No overlap between {first.name} and {second.name}: their shapes differ "
                f"({shapes}), so their neurons don't correspond."
            )
    return pairs, notes


def overlap_rows(first: Subject, second: Subject, sets: Mapping[Subject, TopSets]) -> Iterator[Row]:
    """Yield the overlap of two subjects' top neurons for each pair of tasks, with its controls.

    `overlap` compares different probe seeds, as its ceiling must. The paper's one fixed seed gives
    both probes the same initial weights and batches; that is `overlap_same_seed`.
    """
    neurons = first.members[0].neurons
    for task, other_task in product(sets[first], repeat=2):
        ours, theirs = sets[first][task], sets[second][other_task]
        values = {
            "overlap": _overlaps(ours, theirs, same_seed=False),
            "overlap_same_seed": _overlaps(ours, theirs, same_seed=True),
            "overlap_ceiling": _overlaps(ours, sets[first][other_task], same_seed=False),
            "overlap_chance": [len(top) / neurons for member in theirs for top in member],
        }
        shared = {"model": first.name, "step": first.step, "task": task}
        shared |= {"other": second.name, "other_step": second.step, "other_task": other_task}
        for metric, each in values.items():
            yield {**shared, "metric": metric, **asdict(spread(each))}


def _overlaps(
    ours: list[list[np.ndarray]], theirs: list[list[np.ndarray]], same_seed: bool
) -> list[float]:
    """List the overlaps of each member's top sets, between equal probe seeds or different ones."""
    return [
        overlap(top, other)
        for member, other_member in zip(ours, theirs, strict=True)
        for (seed, top), (other_seed, other) in product(enumerate(member), enumerate(other_member))
        if (seed == other_seed) == same_seed
    ]
