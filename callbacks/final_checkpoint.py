"""One checkpoint, for runs that take seconds."""

from pathlib import Path

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from gramprobe.models.checkpoint_files import permanent_path


class FinalCheckpoint(Checkpoint):
    """Saves the run when its training ends."""

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Save the last step for good."""
        path = permanent_path(Path(trainer.default_root_dir), trainer.global_step)
        trainer.save_checkpoint(path, weights_only=False)
