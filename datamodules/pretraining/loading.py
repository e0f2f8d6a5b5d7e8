"""What pre-training's DataLoaders iterate over, and how their workers start."""

import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch.utils.data import IterableDataset, get_worker_info

from datamodules.pretraining.batches import Batches, MaskedBatch, Masking
from gramprobe.corpus.tokens import TokenFolder
from gramprobe.lifetime import end_with_parent


def _end_if_asked_twice(*_: Any) -> None:
    """The second time, it is the loader itself that asks."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))


def start_worker(_: int) -> None:
    # A signal to the whole job must leave the workers to feed the step that saves the run.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _end_if_asked_twice)
    end_with_parent()


@dataclass
class Stream(IterableDataset[MaskedBatch]):
    """One rank's batches from a given step on. It has no length, which Lightning would misread
    after a resume, and maps the tokens only in the process that reads them."""

    tokens: TokenFolder
    settings: tuple[Masking, int, int]
    steps: range
    own_parts: range
    parts: int

    def __iter__(self) -> Iterator[MaskedBatch]:
        batches = Batches(self.tokens.open(), *self.settings)
        worker = get_worker_info()
        first, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        for number in range(first, len(self.steps) * len(self.own_parts), stride):
            step, part = divmod(number, len(self.own_parts))
            yield batches.at(self.steps[step], self.own_parts[part], self.parts)


@dataclass
class Unsharded(IterableDataset[MaskedBatch]):
    """Iterable, so that Lightning adds no distributed sampler, whose padding biases a mean."""

    batches: list[MaskedBatch]

    def __iter__(self) -> Iterator[MaskedBatch]:
        return iter(self.batches)
