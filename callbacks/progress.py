"""A progress bar over the whole run."""

import sys
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm

_SHOWN = {"train/loss": "loss", "held_out/pppl": "pppl", "agreement/accuracy": "agreement"}


class Progress(ProgressBar):
    """Shows optimizer steps and the time left on standard error; in a log file, only now and then."""

    _bar: Any = None
    _enabled = True

    def disable(self) -> None:
        """Hide the bar, as on every rank but the first."""
        self._enabled = False

    def enable(self) -> None:
        """Show the bar."""
        self._enabled = True

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Open the bar at the step from which the run continues."""
        interval = 0.2 if sys.stderr.isatty() else 30
        self._bar = tqdm(
            desc="Training",
            unit="step",
            initial=trainer.global_step,
            total=trainer.estimated_stepping_batches,
            smoothing=0.02,
            mininterval=interval,
            maxinterval=interval + 10,
            disable=not self._enabled,
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:  # type: ignore[override]
        """Move the bar, and show the latest figures beside it."""
        known = trainer.callback_metrics
        shown = {short: float(known[name]) for name, short in _SHOWN.items() if name in known}
        self._bar.set_postfix(shown, refresh=False)
        self._bar.update(trainer.global_step - self._bar.n)

    def on_train_end(self, *_: Any) -> None:  # type: ignore[override]
        """Close the bar."""
        if self._bar is not None:
            self._bar.close()

    def on_exception(self, *_: Any) -> None:  # type: ignore[override]
        """Close the bar before the error is shown."""
        self.on_train_end()
