"""A stack: many probes of one task that train at once, and the files that go to and from its run.

A stack has groups of equally many probes. A group reads one model's activations in the order that
one seed shuffles them, and its probes differ in their labels and in the neurons that they see.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gramprobe.reading.senteval import SPLITS
from gramprobe.storage.atomic import write_text
from gramprobe.storage.formats import read_json

# Streams of random numbers that must not coincide.
_ORDER, _CONTROL, INITIAL_WEIGHTS, RANDOM_NEURONS = range(4)


class Probe(NamedTuple):
    """The neurons that a probe sees, with None for all, and whether its labels are shuffled."""

    neurons: np.ndarray | None = None
    control: bool = False

    def as_json(self) -> list[Any]:
        """Give the probe as JSON holds it."""
        return [None if self.neurons is None else self.neurons.tolist(), self.control]


class ProbeGroup(NamedTuple):
    """The probes that share one model's activations and one seed's order of items."""

    model: int
    seed: int
    probes: Sequence[Probe]


@dataclass(frozen=True)
class Stack:
    """The activations and labels of a task, and the groups of probes that train on them.

    Attributes:
        task: The task's name.
        classes: The number of its classes.
        labels: By split, the class number of each item.
        activations: For each model, its file of (rows, layers, width).
        rows: For each model and split, the row of each item in that file.
        groups: The probes.
    """

    task: str
    classes: int
    labels: Mapping[str, Sequence[int]]
    activations: Sequence[str]
    rows: Sequence[Mapping[str, Sequence[int]]]
    groups: Sequence[ProbeGroup]

    def write(self, file: Path) -> None:
        """Write the stack as JSON."""
        groups = [[g.model, g.seed, [probe.as_json() for probe in g.probes]] for g in self.groups]
        write_text(file, json.dumps(vars(self) | {"groups": groups}))

    @classmethod
    def read(cls, file: Path) -> "Stack":
        """Read a stack from its file."""
        fields = read_json(file)
        groups = [
            ProbeGroup(
                model, seed, [Probe(seen and np.array(seen), control) for seen, control in probes]
            )
            for model, seed, probes in fields["groups"]
        ]
        return cls(**fields | {"groups": groups})

    def features(self, split: str) -> np.ndarray:
        """Copy a split's activations out of their files, as (models, items, neurons)."""
        mapped = (np.load(file, mmap_mode="r") for file in self.activations)
        pairs = zip(mapped, self.rows, strict=True)
        return np.stack([file.reshape(len(file), -1)[rows[split]] for file, rows in pairs])

    def probe_labels(self, split: str) -> np.ndarray:
        """Give every probe's labels, as (groups, probes, items).

        The control shuffles within a split, keeping its counts.
        """
        true = np.array(self.labels[split], np.int64)
        shuffled = {
            seed: np.random.default_rng([seed, _CONTROL, SPLITS.index(split)]).permutation(true)
            for seed in {group.seed for group in self.groups}
        }
        return np.array(
            [
                [shuffled[g.seed] if probe.control else true for probe in g.probes]
                for g in self.groups
            ]
        )

    def order(self, split: str, epoch: int | None) -> np.ndarray:
        """Give the order in which each group meets the items: shuffled, if there is an `epoch`."""
        count = len(self.labels[split])
        if epoch is None:
            return np.tile(np.arange(count), (len(self.groups), 1))
        randoms = (np.random.default_rng([group.seed, _ORDER, epoch]) for group in self.groups)
        return np.stack([random.permutation(count) for random in randoms])


@dataclass(frozen=True)
class Trained:
    """The guesses and weights of trained probes.

    From a stack, the arrays begin with (groups, probes). From `read`, with (models, seeds, probes).

    Attributes:
        test: The guess for each test item.
        validation: The guess for each validation item.
        labels: The test labels that the probe was to give.
        weights: The (classes, neurons) of those probes alone that see all neurons.
    """

    test: np.ndarray
    validation: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    @classmethod
    def read(cls, files: Sequence[Path]) -> "Trained":
        """Read the same probes of several models."""
        each = [read_arrays(file) for file in files]
        return cls(**{name: np.stack([arrays[name] for arrays in each]) for name in each[0]})

    @property
    def right(self) -> np.ndarray:
        """Whether each test guess is the label that its probe was to give."""
        return np.asarray(self.test == self.labels)


def trained_path(stack_file: Path) -> Path:
    """Name the file in which a stack's run leaves the arrays of `Trained`."""
    return stack_file.with_suffix(".npz")


def read_arrays(file: Path) -> dict[str, np.ndarray]:
    """Read the named arrays of an `.npz` file."""
    with np.load(file) as stored:
        return dict(stored)
