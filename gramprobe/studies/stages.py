"""A study's stages: each has a log, names itself on failing, and is skipped when current."""

import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import Any, TextIO

from gramprobe.errors import UserError, can_be_mended, explained
from gramprobe.messages import announce
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import read_json
from gramprobe.storage.seals import altered, is_sealed, seal
from gramprobe.storage.tables import ITEMS
from gramprobe.studies.times import Stopwatch

_STAMP = "inputs.json"
_TABLES = ("results.csv", ITEMS)


@contextmanager
def stage(out: Path, name: str) -> Iterator[None]:
    """Run the block as a stage: log what it says and its time, and name it if it fails."""
    log, watch = out / "logs" / f"{name}.log", Stopwatch()
    log.parent.mkdir(exist_ok=True)
    announce(f"[{name}]")
    with log.open("a", encoding="utf-8") as file, redirect_stderr(_Both(sys.stderr, file)):  # type: ignore[type-var]
        try:
            yield
        except Exception as error:
            traceback.print_exc(file=file)
            where = f"Its log is {log}. Finished stages are kept; run the same command to continue."
            if can_be_mended(error):
                raise UserError(f"The stage {name} failed: {explained(error)}\n{where}") from None
            error.add_note(f"The stage {name} failed. {where}")
            raise
    watch.record(out, name)


def has_inputs(folder: Path, inputs: Any) -> bool:
    """Tell whether the stage in this folder was last finished on these inputs."""
    try:
        return bool(read_json(folder / _STAMP) == inputs)
    except (FileNotFoundError, UserError):
        return False


def is_current(folder: Path, inputs: Any, outputs: Sequence[str | Path] = _TABLES) -> bool:
    """Tell whether a stage was finished on these inputs, and its files are still as it left them."""
    if not has_inputs(folder, inputs):
        return False
    for file in altered(folder, outputs):
        announce(f"{file} is missing or has changed since it was written. Making it again.")
    return is_sealed(folder, outputs)


def mark_current(folder: Path, inputs: Any, outputs: Sequence[str | Path] = _TABLES) -> None:
    """Record a finished stage's inputs, and the hashes of its files."""
    seal(folder, outputs)
    write_json(folder / _STAMP, inputs)


class _Both:
    """Standard error, copied into a log. Libraries may hold on to it after the log is closed."""

    def __init__(self, screen: TextIO, log: TextIO) -> None:
        self._screen, self._log = screen, log

    def write(self, text: str) -> int:
        """Write to both, but keep progress bars out of the log."""
        with suppress(ValueError):
            self._log.write("" if "\r" in text else text)
        return self._screen.write(text)

    def __getattr__(self, name: str) -> Any:
        """Leave all but writing to the screen's stream."""
        return getattr(self._screen, name)
