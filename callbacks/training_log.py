"""The training loss and speed."""

import math
from time import perf_counter, process_time
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from callbacks.run_log import record_metrics
from callbacks.schedule import StepCallback, is_logged, is_measured
from gramprobe.errors import Diverged


class StepClock(Callback):
    """Adds up the processor time of the steps alone. It must precede the measures' callbacks."""

    seconds = 0.0
    _since: float | None = None

    def on_train_batch_start(self, *_: Any) -> None:  # type: ignore[override]
        """Start the clock if it is stopped."""
        self._since = self._since or process_time()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:  # type: ignore[override]
        """Stop the clock if the measures are due."""
        if self._since and is_measured(trainer):
            self.seconds += process_time() - self._since
            self._since = None


class TrainingLog(StepCallback):
    """Logs the mean loss since the last log, the learning rate and the tokens a second.

    It stops a run whose loss is no longer a number, before a checkpoint can save it.
    """

    def __init__(self) -> None:
        """Begin with nothing counted."""
        self._loss: Any = 0.0  # Stays on the device between logs.
        self._steps = 0
        self._tokens = 0
        self._since: float | None = None

    def on_train_batch_start(self, *_: Any) -> None:  # type: ignore[override]
        """Start the clock if it is stopped."""
        self._since = self._since or perf_counter()

    def on_train_batch_end(  # type: ignore[override]
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any
    ) -> None:
        """Count the batch's loss, and a finished step's tokens."""
        self._loss = self._loss + outputs["loss"].detach()
        if trainer.global_step != self._last_step:
            self._steps += 1
            self._tokens += batch.step_tokens
        super().on_train_batch_end(trainer, pl_module)

    def on_step(self, trainer: Trainer, module: LightningModule) -> None:
        """Log the figures if they are due, and begin counting anew."""
        if not self._steps or not is_logged(trainer):
            return
        step = trainer.global_step
        loss = float(trainer.strategy.reduce(torch.as_tensor(self._loss), reduce_op="mean"))
        if not math.isfinite(loss):
            raise Diverged(f"The loss is {loss} by step {step:,}.")
        now = perf_counter()
        metrics = {
            "train/loss": loss / self._steps,
            "train/learning_rate": trainer.optimizers[0].param_groups[0]["lr"],
            "train/epoch": trainer.datamodule.epochs_after(step),  # type: ignore[attr-defined]
            "train/tokens_per_second": self._tokens / (now - (self._since or 0)),
        }
        record_metrics(trainer, metrics, step)
        self._loss, self._steps, self._tokens = 0.0, 0, 0
        # The time that the measures are about to take is not training time.
        self._since = None if is_measured(trainer) else now

    def state_dict(self) -> dict[str, Any]:
        """Give the loss that is not yet logged, for the checkpoint."""
        return {"loss": float(self._loss), "steps": self._steps}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take that loss back from a checkpoint."""
        self._loss, self._steps = state_dict["loss"], state_dict["steps"]
