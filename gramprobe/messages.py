"""What the library says besides its results. Progress is silent until someone asks for it."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_LOG = logging.getLogger("gramprobe")
# What the public function that is running has cautioned of so far.
CAUTIONS: ContextVar[Sequence[str]] = ContextVar("cautions", default=())


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, since a stage redirects it into its log."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print a message."""
        # In one write, or the lines of several workers could run together.
        print(f"{record.getMessage()}\n", end="", file=sys.stderr, flush=True)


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
    """Say something that bears on a result, such as a guess. It joins that result's notes.

    Within one call it is said once, however many runs meet its cause.
    """
    if isinstance(said := CAUTIONS.get(), list) and message in said:
        return
    _keep(message)
    _LOG.warning(message)


@contextmanager
def gathered_cautions() -> Iterator[list[str]]:
    """Yield a list that receives the block's cautions."""
    said: list[str] = []
    token = CAUTIONS.set(said)
    try:
        yield said
    finally:
        CAUTIONS.reset(token)
        _keep(*said)


def _keep(*messages: str) -> None:
    """Add messages to the cautions that are being gathered, if any are."""
    if isinstance(said := CAUTIONS.get(), list):
        said += messages


def progress_bar(*arguments: Any, wanted: bool = True, **options: Any) -> Any:
    """Make a `tqdm` bar. It is drawn only while progress is shown, in a terminal or a notebook."""
    from tqdm import tqdm

    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(*arguments, disable=not (wanted and is_watched and shows_progress()), **options)
