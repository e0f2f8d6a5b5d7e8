"""What a run of probes records: its scores, its guesses and weights, and its one checkpoint."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from callbacks.run_log import record_results
from datamodules.probing import StackEpochs
from gramprobe.errors import UserError
from gramprobe.models.checkpoint_files import permanent_path
from gramprobe.probing.scores import probe_rows
from gramprobe.probing.stack import Trained, trained_path
from gramprobe.storage.atomic import whole_file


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
        guesses, labels = torch.cat(self._guesses, 2).numpy(), stack.probe_labels(split)
        self._guesses.clear()
        control_right = guesses[:, 1] == labels[:, 1]
        rows = probe_rows(task.labels("tr"), task.labels(split), guesses[:, 0], control_right)
        shared = {
            "task": "validation" if split == "va" else task.name,
            "synthetic": task.synthetic or model.synthetic,
        }
        record_results(trainer, [row | shared for row in rows], trainer.global_step)


class SaveProbes(Callback):
    """Writes each stack's guesses and weights beside its file, for the analysis that asked."""

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Save the run's stack, or each of its several."""
        data = trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, StackEpochs):
            _save_probes(data, pl_module)
            return
        for own, module in zip(data.parts, pl_module.parts, strict=True):
            _save_probes(own, module)


@torch.no_grad()
def _save_probes(data: Any, module: Any) -> None:
    """Write a stack's arrays of `Trained`, unless its probes diverged."""
    weight = module.weight
    if not weight.isfinite().all():
        raise UserError(f"The probes of {data.stack.task} diverged. Lower model.learning_rate.")

    def guesses(split: str) -> np.ndarray:
        """Give every probe's guess for each item of a split."""
        none = torch.zeros((*weight.shape[:2], 0), dtype=torch.int64)
        parts = [module(b.features.to(weight)).argmax(2).cpu() for b in data.batches(split, 64)]
        return torch.cat([none, *parts], 2).numpy().astype(np.int16)

    whole = [at for at, p in enumerate(data.stack.groups[0].probes) if p.neurons is None]
    labels = data.stack.probe_labels("te").astype(np.int16)
    trained = Trained(
        guesses("te"), guesses("va"), labels, weight[:, whole].float().numpy(force=True)
    )
    with whole_file(trained_path(Path(data.stack_file))) as scratch, scratch.open("wb") as file:
        np.savez(file, **vars(trained))


class FinalCheckpoint(Checkpoint):
    """Saves the run when its training ends."""

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save the last step for good."""
        path = permanent_path(Path(trainer.default_root_dir), trainer.global_step)
        trainer.save_checkpoint(path, weights_only=False)
