"""The LightningDataModule of a stack of probes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from datamodules.pretraining.datamodule import PretrainingData
from datamodules.split_data import SplitData
from gramprobe.errors import UserError
from gramprobe.messages import announce
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.loading import load_for_probing, seeded_network
from gramprobe.probing.activations import Activations, readable, sentence_activations
from gramprobe.probing.collection import collect_tasks
from gramprobe.probing.stack import Lane, Probe, ProbeBatch, Stack
from gramprobe.probing.task import Task, keep_readable
from gramprobe.stats.randomness import seed_or_global
from gramprobe.text.senteval import SPLITS


class ProbeData(SplitData):
    """One task's sentences as a model sees them, for a probe and its control task.

    Args:
        model: A Hugging Face name, a model folder, a run folder or a checkpoint. With none, a
            small untrained BERT.
        treebank: A UD treebank. With none, a synthetic one.
        task: A category of the treebank, or the path of a SentEval file.
        encoding: The encoding of either, where the guess is wrong.
        seeds: How many probe seeds, counting up from `seed_everything`.
        batch_size: Sentences in a step.
    """

    def __init__(
        self,
        model: str | None = None,
        treebank: str | None = None,
        task: str = "ADJ_Gender",
        encoding: str | None = None,
        seeds: int = 5,
        batch_size: int = 32,
    ) -> None:
        """Check and keep the settings, reading nothing yet."""
        super().__init__()
        if min(seeds, batch_size) < 1:
            raise UserError("data.seeds and data.batch_size must be at least 1.")
        self.model, self.treebank, self.task, self.encoding = model, treebank, task, encoding
        first = seed_or_global(None)
        self.seeds, self.batch_size = range(first, first + seeds), batch_size

    @cached_property
    def source(self) -> tuple[Task, LanguageModel]:
        """The task, without the sentences that the model can't read, and the model."""
        if Path(self.task).is_file():
            collection = collect_tasks(None, files=[self.task], encoding=self.encoding)
        else:
            collection = collect_tasks(self.treebank, [self.task], encoding=self.encoding)
        task, model = (
            collection.tasks[0],
            load_for_probing(self.model) if self.model else _stand_in(),
        )
        return keep_readable(task, readable(model, [e.text for e in task.examples])), model

    @cached_property
    def stack(self) -> Stack:
        """A probe and its control for each seed. An analysis assigns a larger stack of its own."""
        task, model = self.source
        activations = sentence_activations(model, [example.text for example in task.examples])
        probes = (Probe("all"), Probe("control", control=True))
        return replace(
            stack_of(task, [activations]), lanes=[Lane(0, s, probes) for s in self.seeds]
        )

    def provenance(self) -> dict[str, Any]:
        """Give what a run's manifest records of its data."""
        task, model = self.source
        return {
            "synthetic": task.synthetic or model.synthetic,
            "inputs": {"model": model.fingerprint(), "task": task.fingerprint()},
            "seeds": {"probes": list(self.seeds)},
        }

    def _loader(self, split: str) -> "_Loader":
        """Make the loader of a split."""
        return _Loader(self, split)


def stack_of(task: Task, models: Sequence[Activations]) -> Stack:
    """Gather the features and labels of a task into a stack with no lanes yet."""
    features = {
        s: torch.from_numpy(np.stack([m.of(task.texts(s)) for m in models])) for s in SPLITS
    }
    return Stack(features, {split: task.labels(split) for split in SPLITS}, len(task.classes), [])


def _stand_in() -> LanguageModel:
    """Make the small untrained BERT that is probed when no model is given."""
    from transformers import BertConfig

    announce("No --data.model was given: probing a small untrained BERT.")
    tokenizer = PretrainingData().prepared.tokenizer
    shape = {"hidden_size": 64, "intermediate_size": 256, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(tokenizer), num_hidden_layers=2, **shape)
    return LanguageModel(seeded_network(config, 0).eval(), tokenizer, 0, synthetic=True)


@dataclass
class _Loader:
    """The batches of one split of a stack."""

    data: ProbeData
    split: str

    def __len__(self) -> int:
        """Count the batches."""
        return -(-len(self.data.stack.labels[self.split]) // self.data.batch_size)

    def __iter__(self) -> Iterator[ProbeBatch]:
        """Yield the batches, shuffled anew in each training epoch."""
        trainer = self.data.trainer
        epoch = trainer.current_epoch if self.split == "tr" and trainer else None
        return self.data.stack.batches(self.split, self.data.batch_size, epoch)
