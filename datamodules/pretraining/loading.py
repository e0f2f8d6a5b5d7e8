"""What pre-training's DataLoaders iterate over, and how their workers start."""

import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch.utils.data import IterableDataset, get_worker_info

from datamodules.pretraining.batches import Batch, Batches
from datamodules.pretraining.objectives import Objective
from gramprobe.corpus.tokens import TokenFolder
from gramprobe.lifetime import end_with_parent


def _end_if_asked_twice(*_: Any) -> None:
    """Let a first SIGTERM pass. The second time, it is the loader itself that asks."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))


def start_worker(_: int) -> None:
    """Set up a loader's worker, so that it ends with its run and no sooner."""
    # A signal to the whole job must leave the workers to feed the step that saves the run.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _end_if_asked_twice)
    end_with_parent()


@dataclass
class Stream(IterableDataset[Batch]):
    """One rank's batches from a given step on. It has no length, which Lightning would misread
    after a resume, and maps the tokens only in the process that reads them."""

    tokens: TokenFolder
    settings: tuple[Objective, int, int]
    steps: range
    own_parts: range
    parts: int

    def __iter__(self) -> Iterator[Batch]:
        """Yield this worker's share of the batches."""
        batches = Batches(self.tokens.open(), *self.settings)
        worker = get_worker_info()
        first, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        for number in range(first, len(self.steps) * len(self.own_parts), stride):
            step, part = divmod(number, len(self.own_parts))
            yield batches.at(self.steps[step], self.own_parts[part], self.parts)


@dataclass
class Unsharded(IterableDataset[Batch]):
    """Batches that every rank reads whole.

    It is iterable, so that Lightning adds no distributed sampler, whose padding biases a mean.
    """

    batches: list[Batch]

    def __iter__(self) -> Iterator[Batch]:
        """Yield every batch."""
        return iter(self.batches)
