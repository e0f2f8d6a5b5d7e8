"""The Trainer of every run."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lightning.pytorch import Trainer


@contextmanager
def _unaware_of_slurm() -> Iterator[None]:
    """Hide the variable at which Lightning starts from any `hpc_ckpt` file in its folder."""
    tasks = os.environ.pop("SLURM_NTASKS", None)
    try:
        yield
    finally:
        if tasks is not None:
            os.environ["SLURM_NTASKS"] = tasks


@contextmanager
def _interruptible() -> Iterator[None]:
    """Raise `KeyboardInterrupt` for Ctrl-C, which Lightning turns into a silent `sys.exit(1)`."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        saved_first = stop.code == 128 + signal.SIGINT
        if not (
            saved_first or (stop.code == 1 and isinstance(stop.__context__, KeyboardInterrupt))
        ):
            raise
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # Lightning may leave it ignored.
        raise KeyboardInterrupt from None


class RunTrainer(Trainer):
    """A Trainer that Ctrl-C interrupts like other Python code, and that loads only what it is given."""

    def fit(self, *arguments: Any, **options: Any) -> None:
        """Train, as Lightning's `fit` does."""
        with _unaware_of_slurm(), _interruptible():
            super().fit(*arguments, **options)

    def validate(self, *arguments: Any, **options: Any) -> Any:
        """Validate, as Lightning's `validate` does."""
        with _unaware_of_slurm(), _interruptible():
            return super().validate(*arguments, **options)

    def test(self, *arguments: Any, **options: Any) -> Any:
        """Test, as Lightning's `test` does."""
        with _unaware_of_slurm(), _interruptible():
            return super().test(*arguments, **options)

    def predict(self, *arguments: Any, **options: Any) -> Any:
        """Predict, as Lightning's `predict` does."""
        with _unaware_of_slurm(), _interruptible():
            return super().predict(*arguments, **options)
