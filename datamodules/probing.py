"""The LightningDataModules of stacks of probes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor
from torch.nn import functional

from datamodules.split_data import SplitData
from gramprobe.errors import UserError
from gramprobe.messages import announce
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.loading import load_for_probing, seeded_network
from gramprobe.probing.activations import readable, sentence_activations
from gramprobe.probing.collection import collect_tasks
from gramprobe.probing.driver import WITH_CONTROL, Request, stack_of
from gramprobe.probing.stack import Stack
from gramprobe.probing.task import Task, keep_readable
from gramprobe.reading.senteval import SPLITS
from gramprobe.stats.randomness import seed_or_global
from gramprobe.storage.hashing import file_hash


class ProbeBatch(NamedTuple):
    """One step's features and labels, for every group of probes at once."""

    features: Tensor  # groups, items, neurons
    labels: Tensor  # groups, probes, items


class ProbeData(SplitData):
    """One task's sentences as a model sees them, for a probe and its control task.

    Args:
        model: A Hugging Face name, a model folder, a run folder or a checkpoint. With none, a
            small untrained BERT.
        treebank: A UD treebank. With none, a synthetic one.
        task: A category of the treebank, or the path of a SentEval file or a table.
        encoding: The encoding of either, where the guess is wrong.
        seeds: How many probe seeds, counting up from `seed_everything`.
        batch_size: Sentences in a step.
        stack_file: The activations, labels and probes that an analysis wrote down, which then take
            the place of the model and the task.
    """

    def __init__(
        self,
        model: str | None = None,
        treebank: str | None = None,
        task: str = "ADJ_Gender",
        encoding: str | None = None,
        seeds: int = 5,
        batch_size: int = 32,
        stack_file: str | None = None,
    ) -> None:
        """Check and keep the settings, reading nothing yet."""
        super().__init__()
        if min(seeds, batch_size) < 1:
            raise UserError("data.seeds and data.batch_size must be at least 1.")
        self.model, self.treebank, self.task, self.encoding = model, treebank, task, encoding
        first = seed_or_global(None)
        self.seeds, self.batch_size = range(first, first + seeds), batch_size
        self.stack_file = stack_file

    @cached_property
    def source(self) -> tuple[Task, LanguageModel]:
        """The task, without the sentences that the model can't read, and the model."""
        if Path(self.task).is_file():
            collection = collect_tasks(None, files=[self.task], encoding=self.encoding)
        else:
            collection = collect_tasks(self.treebank, [self.task], encoding=self.encoding)
        task, *others = collection.tasks
        if others:
            raise UserError(
                f"{self.task} gives several tasks. Probe them with `gramprobe neurons`."
            )
        model = load_for_probing(self.model) if self.model else _stand_in()
        return keep_readable(task, readable(model, [e.text for e in task.examples])), model

    @cached_property
    def stack(self) -> Stack:
        """The stack in `stack_file`, or else a probe and its control for each seed."""
        if self.stack_file:
            return Stack.read(Path(self.stack_file))
        task, model = self.source
        activations = sentence_activations(model, [example.text for example in task.examples])
        return stack_of([Request(task, activations, dict.fromkeys(self.seeds, WITH_CONTROL))])

    @cached_property
    def features(self) -> dict[str, Tensor]:
        """Each split's activations, as (models, items, neurons)."""
        return {split: torch.from_numpy(self.stack.features(split)) for split in SPLITS}

    def provenance(self) -> dict[str, Any]:
        """Give what a run's manifest records of its data."""
        seeds = {"probes": list(self.seeds)}
        if self.stack_file:
            return {"inputs": {"stack": file_hash(Path(self.stack_file))}, "seeds": seeds}
        task, model = self.source
        return {
            "synthetic": task.synthetic or model.synthetic,
            "inputs": {"model": model.fingerprint(), "task": task.fingerprint},
            "seeds": seeds,
        }

    def batches(self, split: str, size: int, epoch: int | None = None) -> Iterator[ProbeBatch]:
        """Yield a split's batches: shuffled by each group's seed with an `epoch`, else in order."""
        stack, count = self.stack, self.features[split].shape[1]
        features = self.features[split].flatten(0, 1)
        order = torch.from_numpy(stack.order(split, epoch))
        labels = torch.from_numpy(stack.probe_labels(split)).take_along_dim(order[:, None], 2)
        rows = order + count * torch.tensor([[group.model] for group in stack.groups])
        if count:  # PyTorch splits nothing into one empty part.
            for some, own in zip(rows.split(size, 1), labels.split(size, 2), strict=True):
                yield ProbeBatch(functional.embedding(some, features), own)

    def _loader(self, split: str) -> "_Loader":
        """Make the loader of a split."""
        return _Loader(self, split)


class StackEpochs(LightningDataModule):
    """The data of several stacks, for `ProbeStacks`. A batch is one stack's whole epoch.

    Args:
        stack_files: The stacks that an analysis wrote down.
        batch_size: Sentences in a step.
    """

    def __init__(self, stack_files: list[str], batch_size: int = 32) -> None:
        """Make each stack's data, reading nothing yet."""
        super().__init__()
        self.parts = [ProbeData(batch_size=batch_size, stack_file=file) for file in stack_files]

    def train_dataloader(self) -> "StackEpochs":
        """Serve as the loader too."""
        return self

    def __len__(self) -> int:
        """Count the stacks."""
        return len(self.parts)

    def __iter__(self) -> Iterator[Iterator[ProbeBatch]]:
        """Yield each stack's steps in this epoch."""
        epoch = self.trainer.current_epoch if self.trainer else 0
        return (part.batches("tr", part.batch_size, epoch) for part in self.parts)


def _stand_in() -> LanguageModel:
    """Make the small untrained BERT that is probed when no model is given."""
    from transformers import BertConfig

    from datamodules.pretraining.datamodule import PretrainingData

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
        return self.data.batches(self.split, self.data.batch_size, epoch)
