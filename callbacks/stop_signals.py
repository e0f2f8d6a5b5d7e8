"""Ctrl-C and SIGTERM, held back until the run is saved."""

import signal
import threading
from collections.abc import Iterable
from typing import Any, NoReturn

from lightning.pytorch import Trainer

from gramprobe.messages import announce


class StopSignals:
    """Notes a request to stop, so that a callback can save at a step's end and then obey it."""

    def __init__(self) -> None:
        """Begin with no request, and with the signals left alone."""
        self._number = 0
        self._handlers: dict[int, Any] = {}

    def hold(self) -> None:
        """From now on, only note the signals."""
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._handlers[number] = signal.signal(number, self._note)

    def release(self) -> None:
        """Give the signals their earlier handlers back."""
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def _note(self, number: int, _: Any) -> None:
        """Remember the first signal. A study passes Ctrl-C on as SIGTERM."""
        self._number = self._number or number

    def reached_a_rank(self, trainer: Trainer) -> bool:
        """Tell whether any rank was asked to stop. Every rank must call this at the same step."""
        return trainer.strategy.reduce_boolean_decision(bool(self._number), all=False)

    def exit(self, trainer: Trainer) -> NoReturn:
        """Say where the run stopped, and exit with the signal's status."""
        number = self._number or signal.SIGTERM
        if trainer.is_global_zero:
            # For Ctrl-C the program gives this advice itself.
            advice = "" if number == signal.SIGINT else " Run the same command to continue."
            announce(f"\nStopped at step {trainer.global_step:,}.{advice}")
        raise SystemExit(128 + number)

    def obey(self) -> None:
        """Raise what the noted signal stands for, if there was one."""
        number, self._number = self._number, 0
        if number:
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def obey_late_signals(callbacks: Iterable[Any]) -> None:
    """Stop for a signal that came as a run was ending, or a search or a grid would go on."""
    for callback in callbacks:
        if isinstance(signals := getattr(callback, "signals", None), StopSignals):
            signals.obey()
