"""Permanent checkpoints by step, and a rolling one by time or on a signal."""

import signal
import threading
from pathlib import Path
from time import monotonic
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from callbacks.schedule import StepCallback, is_logged, is_permanent
from datamodules.errors import Diverged, announce
from datamodules.models.checkpoint_files import permanent_path, rolling_path


def save_and_drop_rolling(trainer: Trainer, path: Path) -> None:
    trainer.save_checkpoint(path, weights_only=False)
    if trainer.is_global_zero:
        for older in set(path.parent.glob("rolling-*.ckpt")) - {path}:
            older.unlink(missing_ok=True)


class Checkpoints(StepCallback, Checkpoint):
    """Keeps step 0 and ten evenly spaced steps. Ctrl-C and SIGTERM save, and exit non-zero.

    Being a `Checkpoint`, it runs after the other callbacks, so a step's logs precede its file.

    Args:
        minutes: The time between rolling checkpoints, of which only the newest is kept.
    """

    def __init__(self, minutes: float = 15.0) -> None:
        self.minutes = minutes
        self._signal = 0
        self._handlers: dict[int, Any] = {}

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._saved_at = monotonic()
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._handlers[number] = signal.signal(number, self._note_signal)
        super().on_train_start(trainer, pl_module)

    def _note_signal(self, number: int, _: Any) -> None:
        self._signal = number

    def on_step(self, trainer: Trainer, module: LightningModule) -> None:
        # Ranks must decide alike, and compare notes only where they wait for each other anyway.
        if trainer.world_size > 1 and not is_logged(trainer):
            return
        run, step = Path(trainer.default_root_dir), trainer.global_step
        stopping = trainer.strategy.reduce_boolean_decision(bool(self._signal), all=False)
        overdue = monotonic() - self._saved_at > 60 * self.minutes
        if is_permanent(trainer):
            self._save(trainer, permanent_path(run, step))
        elif trainer.strategy.reduce_boolean_decision(overdue, all=False) or stopping:
            self._save(trainer, rolling_path(run, step))
        if stopping and step < trainer.max_steps:
            if trainer.is_global_zero:
                announce(f"\nStopped at step {step:,}. Run the same command to continue.")
            raise SystemExit(128 + (self._signal or signal.SIGTERM))

    def _save(self, trainer: Trainer, path: Path) -> None:
        # The loss is checked only when it is logged, and shows a bad update a step late.
        if not all(weight.isfinite().all() for weight in trainer.lightning_module.parameters()):
            raise Diverged(f"The weights are not numbers by step {trainer.global_step:,}.")
        save_and_drop_rolling(trainer, path)
        self._saved_at = monotonic()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not is_permanent(trainer):  # Ended early, by `max_time` for one.
            self._save(trainer, rolling_path(Path(trainer.default_root_dir), trainer.global_step))
        self._restore_handlers()

    def _restore_handlers(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def on_exception(self, *_: Any) -> None:  # type: ignore[override]
        self._restore_handlers()
