"""Where a run keeps its checkpoints, and how to read one without running code from it."""

import pickle
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.storage.formats import check_format


def permanent_steps(total: int) -> list[int]:
    """List step 0 and ten evenly spaced steps."""
    return sorted({total * tenth // 10 for tenth in range(11)})


def permanent_path(run: Path, step: int) -> Path:
    """Name the checkpoint that a run keeps of a step."""
    return run / "checkpoints" / f"step-{step:07d}.ckpt"


def rolling_path(run: Path, step: int) -> Path:
    """Name a checkpoint that the run's next one replaces."""
    return run / "checkpoints" / f"rolling-{step:07d}.ckpt"


def best_path(run: Path, measure: str) -> Path:
    """Name the checkpoint that is best by a measure."""
    return run / "checkpoints" / f"best-{measure}.ckpt"


def checkpoints_in(run: Path, rolling: bool = False) -> dict[int, Path]:
    """List a run's checkpoints by rising step, the rolling ones only if asked."""
    kinds = ("rolling", "step") if rolling else ("step",)
    files = [file for kind in kinds for file in (run / "checkpoints").glob(f"{kind}-*.ckpt")]
    steps = {file.stem.partition("-")[2]: file for file in files}
    return dict(sorted((int(step), file) for step, file in steps.items() if step.isdigit()))


def read_checkpoint(path: Path, mapped: bool = True) -> dict[str, Any]:
    """Read a checkpoint as plain data, and refuse one that is damaged or not ours.

    While a `mapped` checkpoint's tensors live, Windows and NFS won't let its file be removed.
    """
    import torch

    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except (RuntimeError, pickle.UnpicklingError, EOFError, OSError, ValueError):
        raise UserError(
            f"{path} is damaged or is not a checkpoint. If it belongs to a run, delete it, and "
            "the run continues from the one before."
        ) from None
    if not isinstance(checkpoint, dict) or "gramprobe" not in checkpoint:
        raise UserError(f"{path} is not a gramprobe checkpoint.")
    check_format("checkpoint", checkpoint["gramprobe"]["format"], path)
    return checkpoint
