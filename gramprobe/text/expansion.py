"""How far a compressed file may expand. Text shrinks some 5 times, and a bomb a thousand."""

from pathlib import Path

from gramprobe.errors import UserError

MOST_RATIO = 200
ALWAYS_ALLOWED_BYTES = 1 << 27


def most_expanded_bytes(path: Path) -> int:
    """Return how many bytes this file may hold once it is unpacked."""
    return max(ALWAYS_ALLOWED_BYTES, MOST_RATIO * path.stat().st_size)


def too_expanded(path: Path) -> UserError:
    """Make the refusal of a file that unpacks to more than it may."""
    return UserError(
        f"{path} expands to more than {MOST_RATIO} times its size, which no ordinary text does. If you "
        "trust it, unpack it yourself and give the files."
    )
