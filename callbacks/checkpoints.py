"""What a run saves: permanent and rolling checkpoints that appear whole, and the exported model."""

from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import CheckpointIO

from callbacks.schedule import StepCallback, is_logged, is_permanent
from callbacks.stop_signals import StopSignals
from gramprobe.errors import Diverged
from gramprobe.models.checkpoint_files import permanent_path, read_checkpoint, rolling_path
from gramprobe.storage.atomic import whole_file
from gramprobe.storage.formats import FORMATS

OPTIMIZER_STATES = "optimizer_states"


class WholeCheckpointIO(CheckpointIO):
    """Lightning's access to checkpoints, through our own writer and reader."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, *_: Any, **__: Any) -> None:
        """Write a checkpoint whole or not at all."""
        checkpoint.setdefault("gramprobe", {"format": FORMATS["checkpoint"]})
        with whole_file(Path(path)) as scratch, scratch.open("wb") as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:
                # Closing its archive after a failed write, torch hides the cause behind its own error.
                raise (
                    error.__context__ if isinstance(error.__context__, OSError) else error
                ) from None

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        """Read a checkpoint into memory: the optimizer keeps its tensors, and the file may go."""
        return read_checkpoint(Path(path), mapped=False)

    def remove_checkpoint(self, path: Any) -> None:
        """Remove a checkpoint if it is there."""
        Path(path).unlink(missing_ok=True)


def save_and_drop_rolling(trainer: Trainer, path: Path) -> None:
    """Save a checkpoint, and then remove the rolling ones that it replaces."""
    trainer.save_checkpoint(path, weights_only=False)
    if trainer.is_global_zero:
        for older in set(path.parent.glob("rolling-*.ckpt")) - {path}:
            older.unlink(missing_ok=True)


def drop_optimizer_state(path: Path) -> None:
    """Replace a checkpoint with one that is only for measuring, and about a third as large."""
    files = WholeCheckpointIO()
    checkpoint = files.load_checkpoint(path)
    if checkpoint.pop(OPTIMIZER_STATES, None):
        files.save_checkpoint(checkpoint, path)


class Checkpoints(StepCallback, Checkpoint):
    """Keeps step 0 and ten evenly spaced steps. Ctrl-C and SIGTERM save, and exit non-zero.

    Being a `Checkpoint`, it runs after the other callbacks, so a step's logs precede its file.

    Args:
        minutes: The time between rolling checkpoints, of which only the newest is kept.
    """

    def __init__(self, minutes: float = 15.0) -> None:
        """Keep the interval."""
        self.minutes = minutes
        self.signals = StopSignals()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Start the clock, hold the stop signals back, and save step 0."""
        self._saved_at = monotonic()
        self.signals.hold()
        super().on_train_start(trainer, pl_module)

    def on_step(self, trainer: Trainer, module: LightningModule) -> None:
        """Save if the step is permanent, the interval is over or a signal came; stop on a signal."""
        # Ranks must decide alike, and compare notes only where they wait for each other anyway.
        if trainer.world_size > 1 and not is_logged(trainer):
            return
        run, step = Path(trainer.default_root_dir), trainer.global_step
        stopping = self.signals.reached_a_rank(trainer)
        overdue = monotonic() - self._saved_at > 60 * self.minutes
        if is_permanent(trainer):
            self._save(trainer, permanent_path(run, step))
        elif trainer.strategy.reduce_boolean_decision(overdue, all=False) or stopping:
            self._save(trainer, rolling_path(run, step))
        if stopping and step < trainer.max_steps:
            self.signals.exit(trainer)

    def _save(self, trainer: Trainer, path: Path) -> None:
        """Save the run, unless its weights have diverged."""
        # The loss is checked only when it is logged, and shows a bad update a step late.
        if not all(weight.isfinite().all() for weight in trainer.lightning_module.parameters()):
            raise Diverged(f"The weights are not numbers by step {trainer.global_step:,}.")
        save_and_drop_rolling(trainer, path)
        self._saved_at = monotonic()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save a run that ended early, and release the signals."""
        if not is_permanent(trainer):  # Ended early, by `max_time` for one.
            self._save(trainer, rolling_path(Path(trainer.default_root_dir), trainer.global_step))
        self.signals.release()

    def on_exception(self, *_: Any) -> None:  # type: ignore[override]
        """Release the signals."""
        self.signals.release()


class Export(Callback):
    """Writes the run's `model/` once its last step is done."""

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Export the model, unless the run ended early."""
        if trainer.is_global_zero and trainer.global_step >= trainer.max_steps:
            model = replace(pl_module.language_model, step=trainer.global_step)
            model.export(Path(trainer.default_root_dir) / "model")
