"""Checkpoint files that appear whole. Lightning's own writer swallows a PermissionError."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import CheckpointIO

from gramprobe.models.checkpoint_files import read_checkpoint
from gramprobe.storage.atomic import whole_file
from gramprobe.storage.formats import FORMATS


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
