"""The data of many probes that train at once.

A stack is a grid. Each *lane* is one model's features in the order that one seed shuffles them,
and holds several probes, which differ in their labels and in the neurons that they see.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gramprobe.text.senteval import SPLITS

# Streams of random numbers that must not coincide.
_ORDER, _CONTROL, INITIAL_WEIGHTS, RANDOM_NEURONS = range(4)


@dataclass(frozen=True)
class Probe:
    """One probe of a lane: the neurons that it sees, and whether its labels are shuffled.

    `neurons` None means all.
    """

    name: str
    neurons: np.ndarray | None = None
    control: bool = False


@dataclass(frozen=True)
class Lane:
    """The probes that share one model's features and one seed's order of sentences."""

    model: int
    seed: int
    probes: Sequence[Probe]


class ProbeBatch(NamedTuple):
    """One step's features and labels, for every lane at once."""

    features: Tensor  # lanes, sentences, neurons
    labels: Tensor  # lanes, probes, sentences


@dataclass(frozen=True)
class Stack:
    """The features and labels of a task, and the lanes of probes that train on them.

    `features[split]` is (models, sentences, neurons). Every lane has as many probes.
    """

    features: dict[str, Tensor]
    labels: dict[str, np.ndarray]
    classes: int
    lanes: Sequence[Lane]

    @property
    def neurons(self) -> int:
        """The number of features of a sentence."""
        return self.features["tr"].shape[2]

    def lane_labels(self, split: str) -> np.ndarray:
        """Give every probe's labels, as (lanes, probes, sentences).

        The control shuffles within a split, keeping its counts.
        """
        true = self.labels[split]
        shuffled = {
            seed: np.random.default_rng([seed, _CONTROL, SPLITS.index(split)]).permutation(true)
            for seed in {lane.seed for lane in self.lanes}
        }
        return np.array(
            [
                [shuffled[lane.seed] if p.control else true for p in lane.probes]
                for lane in self.lanes
            ]
        )

    def batches(self, split: str, size: int, epoch: int | None = None) -> Iterator[ProbeBatch]:
        """Yield a split's batches: shuffled by each lane's seed with an `epoch`, else in order."""
        models, count, _ = self.features[split].shape
        features = self.features[split].view(models * count, self.neurons)
        order = torch.from_numpy(np.stack([_order(lane, epoch, count) for lane in self.lanes]))
        labels = torch.from_numpy(self.lane_labels(split)).take_along_dim(order[:, None], 2)
        rows = order + count * torch.tensor([[lane.model] for lane in self.lanes])
        for start in range(0, count, size):
            chosen = features.index_select(0, rows[:, start : start + size].flatten())
            shaped = chosen.view(len(self.lanes), -1, self.neurons)
            yield ProbeBatch(shaped, labels[:, :, start : start + size])


def _order(lane: Lane, epoch: int | None, count: int) -> np.ndarray:
    """Give the order in which a lane meets the sentences in an epoch."""
    if epoch is None:
        return np.arange(count)
    return np.random.default_rng([lane.seed, _ORDER, epoch]).permutation(count)
