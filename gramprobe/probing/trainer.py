"""What an analysis asks of whatever trains its probes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gramprobe.probing.activations import Activations
from gramprobe.probing.stack import Lane
from gramprobe.probing.task import Task


@dataclass(frozen=True)
class Trained:
    """The guesses and weights of trained probes.

    Guesses are (…, probes, sentences); `weights` (…, 2, classes, neurons) are those of each
    lane's first two probes. `labels` are the test labels that each probe was to give."""

    test: np.ndarray
    validation: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    @property
    def right(self) -> np.ndarray:
        """Whether each test guess is the label that its probe was to give."""
        return np.asarray(self.test == self.labels)


class ProbeTrainer(Protocol):
    """Trains stacks of probes. `settings` are all that decides their result, but for the seeds."""

    seeds: list[int]
    settings: dict[str, Any]

    def train(self, task: Task, models: Sequence[Activations], lanes: Sequence[Lane]) -> Trained:
        """Train every probe of the lanes on the task, each from its own model's activations."""
