"""How a process ends: non-zero on SIGTERM, and together with the process that started it."""

import multiprocessing
import os
import signal
import sys
import threading
from time import sleep

PARENT = "GRAMPROBE_PARENT"


def exit_on_sigterm() -> None:
    """Lightning by itself exits with 0, which `make` takes for success."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if hasattr(os, "register_at_fork"):  # A pool ends its workers by that signal, at any moment.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def _end_with(parent: int) -> None:
    """An orphaned rank or arm would keep its device, and its folder's lock."""

    def watch() -> None:
        while os.getppid() == parent:
            sleep(0.2)
        os._exit(128 + signal.SIGTERM)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def end_with_parent(*_: object) -> None:
    """For a worker that `multiprocessing` started."""
    if multiprocessing.parent_process():
        _end_with(os.getppid())


def follow_parent() -> None:
    """Only our own program sets the variable, for the copies of itself that it starts."""
    if parent := os.environ.get(PARENT):
        _end_with(int(parent))
    os.environ[PARENT] = str(os.getpid())
