"""The scores of a probe that `lightning fit` trains by itself."""

from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from callbacks.recording import record_results
from modules.neurons.scores import probe_rows


class ProbeScores(Callback):
    """Records accuracy beside its controls: on validation data while fitting, else as asked."""

    def __init__(self) -> None:
        self._guesses: list[torch.Tensor] = []

    def on_validation_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        self._guesses.append(outputs.cpu())

    def on_test_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        self._guesses.append(outputs.cpu())

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._record(trainer, "va", "validation_")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._record(trainer, "te", "")

    def _record(self, trainer: Trainer, split: str, prefix: str) -> None:
        if not self._guesses:
            return
        data = trainer.datamodule  # type: ignore[attr-defined]
        (task, model), stack = data.source, data.stack
        guesses, labels = torch.cat(self._guesses, 2).numpy(), stack.lane_labels(split)
        self._guesses.clear()
        control_right = guesses[:, 1] == labels[:, 1]
        rows = probe_rows(stack.labels["tr"], stack.labels[split], guesses[:, 0], control_right)
        shared = {"task": task.name, "synthetic": task.synthetic or model.synthetic}
        named = [{**row, **shared, "metric": prefix + row["metric"]} for row in rows]
        record_results(trainer, named, trainer.global_step)
