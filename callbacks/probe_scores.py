"""The scores of a probe that `lightning fit` trains by itself."""

from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from callbacks.recording import record_results
from gramprobe.probing.scores import probe_rows


class ProbeScores(Callback):
    """Records accuracy beside its controls: on validation data while fitting, else as asked."""

    def __init__(self) -> None:
        """Begin with no guesses."""
        self._guesses: list[torch.Tensor] = []

    def on_validation_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        """Keep a validation batch's guesses."""
        self._guesses.append(outputs.cpu())

    def on_test_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:  # type: ignore[override]
        """Keep a test batch's guesses."""
        self._guesses.append(outputs.cpu())

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Record the validation scores."""
        self._record(trainer, "va")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Record the test scores."""
        self._record(trainer, "te")

    def _record(self, trainer: Trainer, split: str) -> None:
        """Score the kept guesses against the split's labels, and forget them."""
        if not self._guesses:
            return
        data = trainer.datamodule  # type: ignore[attr-defined]
        (task, model), stack = data.source, data.stack
        guesses, labels = torch.cat(self._guesses, 2).numpy(), stack.lane_labels(split)
        self._guesses.clear()
        control_right = guesses[:, 1] == labels[:, 1]
        rows = probe_rows(stack.labels["tr"], stack.labels[split], guesses[:, 0], control_right)
        shared = {
            "task": "validation" if split == "va" else task.name,
            "synthetic": task.synthetic or model.synthetic,
        }
        record_results(trainer, [row | shared for row in rows], trainer.global_step)
