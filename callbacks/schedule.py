"""At which steps the callbacks act."""

from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer

from gramprobe.models.checkpoint_files import permanent_steps


def is_permanent(trainer: Trainer) -> bool:
    """Tell whether this step's checkpoint is kept for good."""
    return trainer.global_step in permanent_steps(trainer.max_steps)


def is_measured(trainer: Trainer) -> bool:
    """Tell whether measures are due: at a permanent checkpoint, and after each pass over the corpus."""
    epochs_after = trainer.datamodule.epochs_after  # type: ignore[attr-defined]
    step = trainer.global_step
    return is_permanent(trainer) or int(epochs_after(step)) > int(epochs_after(step - 1))


def is_logged(trainer: Trainer) -> bool:
    """Tell whether the loss is logged at this step."""
    every = trainer.log_every_n_steps  # type: ignore[attr-defined]
    return trainer.global_step % every == 0 or is_measured(trainer)


class StepCallback(Callback):
    """Calls `on_step` once for each optimizer step, however many batches were accumulated."""

    _last_step = 0

    def on_step(self, trainer: Trainer, module: LightningModule) -> None:
        """Act after an optimizer step, or before the first."""
        raise NotImplementedError

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Call `on_step` for step 0, unless the run is being resumed."""
        self._last_step = trainer.global_step
        if trainer.global_step == 0:
            self.on_step(trainer, pl_module)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:  # type: ignore[override]
        """Call `on_step` if this batch completed a step."""
        if trainer.global_step != self._last_step:
            self._last_step = trainer.global_step
            self.on_step(trainer, pl_module)
