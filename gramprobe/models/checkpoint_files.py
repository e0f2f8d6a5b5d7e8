"""Where a run keeps its checkpoints, and how to read one without running code from it."""

import pickle
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.storage.formats import check_format


def permanent_steps(total: int) -> list[int]:
    """Step 0 and ten evenly spaced steps."""
    return sorted({total * tenth // 10 for tenth in range(11)})


def permanent_path(run: Path, step: int) -> Path:
    return run / "checkpoints" / f"step-{step:07d}.ckpt"


def rolling_path(run: Path, step: int) -> Path:
    return run / "checkpoints" / f"rolling-{step:07d}.ckpt"


def best_path(run: Path, measure: str) -> Path:
    return run / "checkpoints" / f"best-{measure}.ckpt"


def checkpoints_in(run: Path, rolling: bool = False) -> dict[int, Path]:
    """Checkpoints by rising step; the rolling ones only if asked."""
    kinds = ("rolling", "step") if rolling else ("step",)
    files = [file for kind in kinds for file in (run / "checkpoints").glob(f"{kind}-*.ckpt")]
    steps = {file.stem.partition("-")[2]: file for file in files}
    return dict(sorted((int(step), file) for step, file in steps.items() if step.isdigit()))


def read_checkpoint(path: Path) -> dict[str, Any]:
    import torch

    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (RuntimeError, pickle.UnpicklingError, EOFError, OSError, ValueError):
        raise UserError(
            f"{path} is damaged or is not a checkpoint. If it belongs to a run, delete it, and "
            "the run continues from the one before."
        ) from None
    if not isinstance(checkpoint, dict) or "gramprobe" not in checkpoint:
        raise UserError(f"{path} is not a gramprobe checkpoint.")
    check_format("checkpoint", checkpoint["gramprobe"]["format"], path)
    return checkpoint
