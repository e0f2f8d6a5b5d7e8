"""Checks of arguments that several public functions share."""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError


def require_counts(**counts: Any) -> None:
    """Refuse a count that is given and is not a whole number above 0."""
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and int(count) > 0):
            raise UserError(f"`{name}` is a whole number above 0, not {count!r}.")


def as_strings(given: str | Path | Iterable[str | Path] | None) -> list[str]:
    """Give one name or path, several or none as a list."""
    return [f"{each}" for each in ([given] if isinstance(given, str | Path) else given or ())]


def as_string(given: str | Path | None) -> str | None:
    """Give a path as text, if there is one."""
    return None if given is None else str(given)


def as_path(given: str | Path) -> Path:
    """Give the place to write to, with `~` for the home folder."""
    return Path(given).expanduser()


def require_choice(choices: Iterable[str], **given: Any) -> None:
    """Refuse a value that is not one of the choices."""
    for name, value in given.items():
        if not isinstance(value, str) or value not in choices:
            raise UserError(f"`{name}` is one of {', '.join(choices)}, not {value!r}.")
