"""The trained model as a Hugging Face folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, Trainer


class Export(Callback):
    """Writes the run's `model/` once its last step is done."""

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Export the model, unless the run ended early."""
        if trainer.is_global_zero and trainer.global_step >= trainer.max_steps:
            model = replace(pl_module.language_model, step=trainer.global_step)
            model.export(Path(trainer.default_root_dir) / "model")
