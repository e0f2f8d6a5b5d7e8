"""Stages of a long command: each has a log, names itself on failing, and is skipped when current."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from time import monotonic
from typing import Any, TextIO

from gramprobe.errors import UserError, explained
from gramprobe.messages import announce
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import read_json


class StageFailed(Exception):
    """A stage broke for a reason that is not the user's, and that its log holds."""


def failure_message(name: str, log: Path, cause: str) -> str:
    return (
        f"The stage {name} failed: {cause}\nIts log is {log}. Finished stages are kept; run the "
        "same command to continue."
    )


def log_path(out: Path, name: str) -> Path:
    (out / "logs").mkdir(parents=True, exist_ok=True)
    return out / "logs" / f"{name}.log"


@contextmanager
def stage(out: Path, name: str) -> Iterator[None]:
    log, started = log_path(out, name), monotonic()
    announce(f"[{name}]")
    with log.open("a", encoding="utf-8") as file, redirect_stderr(_Both(sys.stderr, file)):  # type: ignore[type-var]
        try:
            yield
        except Exception as error:
            traceback.print_exc(file=file)
            if isinstance(error, UserError | OSError):
                raise UserError(failure_message(name, log, explained(error))) from None
            raise StageFailed(failure_message(name, log, repr(error))) from error
        print(f"Finished in {monotonic() - started:.0f} s.", file=file)


def is_current(output: Path, inputs: Any) -> bool:
    stamp = output.parent / "inputs.json"
    return output.exists() and stamp.exists() and read_json(stamp) == inputs


def mark_current(output: Path, inputs: Any) -> None:
    write_json(output.parent / "inputs.json", inputs)


class _Both:
    """Standard error, copied into a log. Libraries may hold on to it after the log is closed."""

    def __init__(self, screen: TextIO, log: TextIO) -> None:
        self._screen, self._log = screen, log

    def write(self, text: str) -> int:
        with suppress(ValueError):
            self._log.write("" if "\r" in text else text)
        return self._screen.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._screen, name)
