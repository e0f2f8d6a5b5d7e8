"""A checkpoint at each epoch's end, and one for each measure's best epoch."""

import math
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint

from callbacks.checkpoints import save_and_drop_rolling
from datamodules.models.checkpoint_files import best_path, permanent_path, rolling_path
from modules.rh.measures import MEASURES


class BestEpochs(Checkpoint):
    """Keeps `best-MEASURE.ckpt` by the validation set, as the paper's Table 4 needs.

    Ties, such as the chart decoder's integrity of 1, go to the higher bracket F1.
    """

    def __init__(self) -> None:
        self._best: dict[str, list[float]] = {}

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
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
        save_and_drop_rolling(trainer, rolling_path(run, trainer.global_step))

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        save_and_drop_rolling(
            trainer, permanent_path(Path(trainer.default_root_dir), trainer.global_step)
        )

    def state_dict(self) -> dict[str, Any]:
        return dict(self._best)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._best = dict(state_dict)
