"""What the callbacks that measure a language model have in common."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from lightning.pytorch import LightningModule, Trainer

from callbacks.recording import record_results
from callbacks.schedule import StepCallback, is_measured
from gramprobe.models.language_model import LanguageModel
from gramprobe.results.files import Row

Item = TypeVar("Item")
Result = TypeVar("Result")


class Measure(StepCallback):
    """Measures at epoch ends and permanent checkpoints, and under `validate` and `test`.

    The model is in eval mode meanwhile, and nothing draws on the global random state.
    """

    def measure(self, trainer: Trainer, model: LanguageModel, data: Any) -> list[Row]:
        raise NotImplementedError

    def on_step(self, trainer: Trainer, module: LightningModule) -> None:
        if is_measured(trainer):
            self._record(trainer, module, trainer.global_step)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._record(trainer, pl_module, pl_module.language_model.step)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._record(trainer, pl_module, pl_module.language_model.step)

    def _record(self, trainer: Trainer, module: Any, step: int) -> None:
        model, was_training = module.language_model, module.training
        module.eval()
        try:
            rows = self.measure(trainer, model, trainer.datamodule)  # type: ignore[attr-defined]
        finally:
            module.train(was_training)
        record_results(trainer, [{"synthetic": model.synthetic, **row} for row in rows], step)


def across_ranks(
    trainer: Trainer, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """`work(items)`, shared among the ranks with no item repeated as padding."""
    rank, ranks = trainer.global_rank, trainer.world_size
    own = work(items[len(items) * rank // ranks : len(items) * (rank + 1) // ranks])
    if ranks == 1:
        return own
    shares: list[Any] = [None] * ranks
    with torch.inference_mode(False):  # Gloo can't write into inference tensors.
        torch.distributed.all_gather_object(shares, own)
    return [result for share in shares for result in share]
