"""What the library says besides its results. Progress is silent until someone asks for it."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_LOG = logging.getLogger("gramprobe")


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, since a stage redirects it into its log."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


_SPEAKER = _ToStandardError()


def show_progress(shown: bool = True) -> None:
    """Show or hide the progress of every function, on standard error. It starts out hidden.

    Args:
        shown: Whether to show it.

    Example:
        >>> gp.show_progress(False)
    """
    (_LOG.addHandler if shown else _LOG.removeHandler)(_SPEAKER)
    _LOG.setLevel(logging.INFO if shown else logging.NOTSET)
    _LOG.propagate = not shown


def shows_progress() -> bool:
    """Tell whether progress is being shown."""
    return _SPEAKER in _LOG.handlers


@contextmanager
def showing_progress(shown: bool = True) -> Iterator[None]:
    """Show or hide progress within the block."""
    before = shows_progress()
    show_progress(shown)
    try:
        yield
    finally:
        show_progress(before)


def announce(message: str) -> None:
    """Say what is being done."""
    _LOG.info(message)


def caution(message: str) -> None:
    """Say something that bears on a result, such as a guess. It joins that result's notes."""
    _LOG.warning(message)


@contextmanager
def gathered_cautions() -> Iterator[list[str]]:
    """Yield a list that receives the block's cautions."""
    said: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            said.append(record.getMessage())
        return True

    _LOG.addFilter(keep)
    try:
        yield said
    finally:
        _LOG.removeFilter(keep)


def progress_bar(*arguments: Any, wanted: bool = True, **options: Any) -> Any:
    """Make a `tqdm` bar. It is drawn only while progress is shown, in a terminal or a notebook."""
    from tqdm import tqdm

    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(*arguments, disable=not (wanted and is_watched and shows_progress()), **options)
