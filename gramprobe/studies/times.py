"""`logs/times.csv`: what each stage of a study took, by the clock and of the processor."""

import os
from pathlib import Path
from time import monotonic

from gramprobe.launching.starter import forked_seconds


def _processor_seconds() -> float:
    """Add up the processor time of this process and of those that have worked for it here."""
    return sum(os.times()[:4]) + forked_seconds()


def record_time(out: Path, name: str, seconds: float | None, processor_seconds: float) -> None:
    """Add a row to a study's times. Each command adds those of the stages that it finishes."""
    (out / "logs").mkdir(exist_ok=True)
    with (out / "logs" / "times.csv").open("a", encoding="utf-8") as file:
        if not file.tell():
            print("stage,seconds,processor_seconds", file=file)
        clock = "" if seconds is None else f"{seconds:.1f}"
        print(f"{name},{clock},{processor_seconds:.1f}", file=file)


class Stopwatch:
    """Times a stage, from the moment at which it is made."""

    def __init__(self) -> None:
        self._clock, self._processor = monotonic(), _processor_seconds()

    def record(self, out: Path, name: str) -> None:
        """Add the stage's row to a study's times."""
        record_time(out, name, monotonic() - self._clock, _processor_seconds() - self._processor)
