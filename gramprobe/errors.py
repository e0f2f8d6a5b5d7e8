"""The errors that a user can mend, and their remedies."""

import errno

_FREE_SPACE = "Free some space there, or move the folder or GRAMPROBE_CACHE"
_ALLOW_ACCESS = "Change its permissions, or give another --out or GRAMPROBE_CACHE"
_REMEDIES = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FREE_SPACE)
_REMEDIES |= dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), _ALLOW_ACCESS)


class UserError(Exception):
    """A mistake in the input. The message names the cause; commands exit with status 2."""


class Diverged(UserError):
    """Training produced numbers that are no numbers, or a loss above the first."""

    def __init__(self, finding: str) -> None:
        advice = "Earlier checkpoints are kept. Start a new run with a lower model.learning_rate."
        super().__init__(f"{finding} {advice}")


def explained(error: Exception) -> str:
    """The message, with the remedy where the fault is the machine's."""
    remedy = _REMEDIES.get(getattr(error, "errno", 0))
    if isinstance(error, MemoryError):
        error, remedy = (
            MemoryError("Out of memory"),
            "Give a smaller input or batch, or more memory",
        )
    return (
        f"{error}. {remedy}, and run the command again. What was finished is kept."
        if remedy
        else str(error)
    )
