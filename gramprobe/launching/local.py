"""Run jobs on this machine, each as a process of its own."""

import sys
import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from pathlib import Path
from time import monotonic, sleep
from typing import TextIO

from gramprobe.launching.job import OUTCOME, PROGRAM, Job, Outcome
from gramprobe.launching.slots import Slot
from gramprobe.launching.starter import CAN_FORK, child_environment, fork
from gramprobe.lifetime import ECHOED, Child, Children, stopping_children

_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.03, 0.3


def run_here(
    jobs: Sequence[Job], slots: Sequence[Slot], show_progress: Callable[[], None]
) -> Generator[tuple[int, Outcome], None, None]:
    """Give each job a slot in turn, and yield its place in the list and its outcome as it ends.

    If one fails, or this process is stopped, the others save and stop.
    """
    waiting, free = list(enumerate(jobs)), list(slots)
    running: dict[int, tuple[_Started, Slot]] = {}
    with _scratch() as scratch, stopping_children() as children:
        while waiting or running:
            while waiting and free:
                (at, job), slot = waiting.pop(0), free.pop(0)
                started = _Started(job, Path(scratch) / str(at))
                started.start(children, slot, slot.accelerator == "cpu")
                running[at], since = (started, slot), monotonic()
            # A long job is asked less often, since each question costs two processes some time.
            sleep(min(max((monotonic() - since) / 100, _POLL_SECONDS), _SLOWEST_POLL_SECONDS))
            show_progress()
            for at, (started, slot) in list(running.items()):
                if started.process.poll() is not None:
                    del running[at]
                    free.append(slot)
                    yield at, started.outcome()


def run_alone(job: Job, on_cpu: bool, echo: bool) -> Outcome:
    """Run a job on the devices that its config names, perhaps showing its log as it grows."""
    with _scratch() as scratch, ExitStack() as stack:
        started = _Started(job, Path(scratch) / "job")
        log = stack.enter_context(started.log.open(encoding="utf-8", errors="replace", newline=""))
        log.read()
        try:
            with stopping_children() as children:
                started.start(children, None, on_cpu)
                while started.process.poll() is None:
                    _pass_on(log, echo)
                    sleep(_POLL_SECONDS)
        finally:
            _pass_on(log, echo)
        return started.outcome()


def _pass_on(log: TextIO, echo: bool) -> None:
    """Show what the log has gained."""
    if echo and (text := log.read()):
        print(text, end="", file=sys.stderr, flush=True)


def _scratch() -> "tempfile.TemporaryDirectory[str]":
    """Make a folder for the outcomes, and for the logs that are not kept."""
    return tempfile.TemporaryDirectory(prefix="gramprobe-jobs-", ignore_cleanup_errors=True)


class _Started:
    """A job with its process and its files."""

    process: Child

    def __init__(self, job: Job, scratch: Path) -> None:
        """Make the job's log. Its other files begin with the path `scratch`."""
        self._job, self._outcome = job, scratch.with_suffix(".jsonl")
        self.log = job.log or scratch.with_suffix(".log")
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.touch()

    def start(self, children: Children, slot: Slot | None, on_cpu: bool) -> None:
        """Start the program, within the slot if there is one."""
        arguments = [*self._job.command_line(), *(slot.arguments if slot else ())]
        environment = child_environment() | {**self._job.variables, OUTCOME: str(self._outcome)}
        environment = slot.within(environment) if slot else environment | {ECHOED: "1"}
        if CAN_FORK and on_cpu:  # A GPU's libraries may choose their cards on import.
            self.process = fork(arguments, environment, self.log)
            children.processes.append(self.process)
        else:
            with self.log.open("ab") as log:
                self.process = children.start([*PROGRAM, *arguments], environment, log)

    def outcome(self) -> Outcome:
        """Give the outcome of the ended job, or raise its failure."""
        outcome = Outcome.read(self._outcome)
        if status := self.process.wait():
            raise outcome.failure(self._job, self.log, status)
        return outcome
