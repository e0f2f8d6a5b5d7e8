"""The errors that a user can mend, and their remedies."""

import errno

_FREE_SPACE = "Free some space there, or move the folder or GRAMPROBE_CACHE"
_ALLOW_ACCESS = "Change its permissions, or give another --out or GRAMPROBE_CACHE"
_REMEDIES = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FREE_SPACE)
_REMEDIES |= dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), _ALLOW_ACCESS)
_NO_MEMORY = "Out of memory. Give a smaller input or batch, or more memory"
_FULL_GPU = (
    "The GPU is out of memory. In pre-training, raise trainer.accumulate_grad_batches, which keeps "
    "the batches as they are. In a study, --devices N gives each run a card to itself. Elsewhere "
    "give a smaller batch or model, or use the CPU"
)
_BUSY_GPU = (
    "The GPU is in exclusive mode and another process holds it, perhaps the notebook or script "
    "that made this call. End that process or choose another card with CUDA_VISIBLE_DEVICES"
)
# PyTorch raises a RuntimeError for each of these, and only its words tell them apart.
_TORCH_FAULTS = {
    "DefaultCPUAllocator": _NO_MEMORY,
    "out of memory": _FULL_GPU,
    "_STATUS_ALLOC_FAILED": _FULL_GPU,
    "busy or unavailable": _BUSY_GPU,
}


class UserError(Exception):
    """A mistake in the input. The message names the cause; commands exit with status 2."""


class Diverged(UserError):
    """Training produced numbers that are no numbers, or a loss above the first."""

    def __init__(self, finding: str, advice: str | None = None) -> None:
        usual = " Earlier checkpoints are kept. Start a new run with a lower model.learning_rate."
        super().__init__(finding + (usual if advice is None else advice))


def can_be_mended(error: BaseException) -> bool:
    """Tell a mistake in the input, or a want of the machine's, from a fault in the code."""
    return isinstance(error, UserError | OSError) or _machine_fault(error) is not None


def explained(error: BaseException) -> str:
    """The message, with the remedy where the fault is the machine's."""
    fault = _machine_fault(error)
    return (
        f"{fault}, and run the command again. What was finished is kept." if fault else str(error)
    )


def _machine_fault(error: BaseException) -> str | None:
    """Say what the machine lacks and how to provide it, if that is what the error is about."""
    if isinstance(error, MemoryError):
        return _NO_MEMORY
    if isinstance(error, RuntimeError):
        first_line = str(error).partition("\n")[0]
        return next((said for words, said in _TORCH_FAULTS.items() if words in first_line), None)
    remedy = _REMEDIES.get(getattr(error, "errno", 0))
    return remedy and f"{error}. {remedy}"
