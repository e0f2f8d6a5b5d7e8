"""A checkpoint at each epoch's end or on a signal, and one for each measure's best epoch."""

import math
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint

from callbacks.checkpoints import save_and_drop_rolling
from callbacks.schedule import StepCallback
from callbacks.stop_signals import StopSignals
from gramprobe.models.checkpoint_files import best_path, permanent_path, rolling_path
from gramprobe.syntax.tree_scores import MEASURES


class BestEpochs(StepCallback, Checkpoint):
    """Keeps `best-MEASURE.ckpt` by the validation set, as the paper's Table 4 needs.

    Ties, such as the chart decoder's integrity of 1, go to the higher bracket F1. Ctrl-C and
    SIGTERM save, and exit non-zero.
    """

    def __init__(self) -> None:
        """Begin with no best epoch."""
        self._best: dict[str, list[float]] = {}
        self.signals = StopSignals()

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        """Hold the stop signals back."""
        self.signals.hold()
        super().on_train_start(trainer, pl_module)

    def on_step(self, trainer: Trainer, module: Any) -> None:
        """Save and stop if a signal came in the middle of an epoch."""
        # An epoch's last step, or the run's, is saved once it has been validated.
        is_midway = trainer.global_step not in (0, trainer.max_steps) and not trainer.is_last_batch
        if is_midway and self.signals.reached_a_rank(trainer):
            module.epoch_loss()
            self._roll(trainer)
            self.signals.exit(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Save the epoch, as a measure's best too where it is, and stop if a signal came."""
        pl_module.epoch_loss()  # A diverged probe is never saved.
        run, logged = Path(trainer.default_root_dir), trainer.callback_metrics
        if "validation/bracket_f1" in logged:
            scores = {m: float(logged.pop(f"validation/{m}")) for m in MEASURES}
            scores = {m: 0.0 if math.isnan(score) else score for m, score in scores.items()}
            for measure, score in scores.items():
                rank = [-score if measure == "levenshtein" else score, scores["bracket_f1"]]
                if rank > self._best.get(measure, []):
                    self._best[measure] = rank
                    trainer.save_checkpoint(best_path(run, measure), weights_only=True)
        self._roll(trainer)
        is_last = trainer.global_step >= trainer.estimated_stepping_batches
        if not is_last and self.signals.reached_a_rank(trainer):
            self.signals.exit(trainer)

    def _roll(self, trainer: Trainer) -> None:
        """Replace the rolling checkpoint."""
        run = Path(trainer.default_root_dir)
        save_and_drop_rolling(trainer, rolling_path(run, trainer.global_step))

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Save the last step for good, and release the signals."""
        save_and_drop_rolling(
            trainer, permanent_path(Path(trainer.default_root_dir), trainer.global_step)
        )
        self.signals.release()

    def on_exception(self, *_: Any) -> None:  # type: ignore[override]
        """Release the signals."""
        self.signals.release()

    def state_dict(self) -> dict[str, Any]:
        """Give each measure's best score, for the checkpoint."""
        return dict(self._best)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the best scores back from a checkpoint."""
        self._best = dict(state_dict)
