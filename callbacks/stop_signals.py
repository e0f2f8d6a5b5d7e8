"""Ctrl-C and SIGTERM, held back until the run is saved."""

import signal
import threading
from typing import Any, NoReturn

from lightning.pytorch import Trainer

from gramprobe.messages import announce


class StopSignals:
    def __init__(self) -> None:
        self._number = 0
        self._handlers: dict[int, Any] = {}

    def hold(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._handlers[number] = signal.signal(number, self._note)

    def release(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def _note(self, number: int, _: Any) -> None:
        self._number = number

    def reached_a_rank(self, trainer: Trainer) -> bool:
        """Every rank must ask at the same step."""
        return trainer.strategy.reduce_boolean_decision(bool(self._number), all=False)

    def exit(self, trainer: Trainer) -> NoReturn:
        if trainer.is_global_zero:
            announce(
                f"\nStopped at step {trainer.global_step:,}. Run the same command to continue."
            )
        raise SystemExit(128 + (self._number or signal.SIGTERM))
