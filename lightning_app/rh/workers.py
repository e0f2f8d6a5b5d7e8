"""Run the ablations side by side, a process for each slot."""

import multiprocessing
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

import torch
from tqdm import tqdm

from gramprobe.lifetime import exit_on_sigterm, follow_parent, stopping_children
from lightning_app.rh.ablation import Ablation
from lightning_app.slots import Slot
from lightning_app.stages import StageFailed, failure_message, log_path


def carry_out(pending: Sequence[Ablation], slots: Sequence[Slot]) -> None:
    """Train and test the cells. If one fails, or the grid is stopped, the others save and stop."""
    with tqdm(total=len(pending), desc="Probes", unit="probe", disable=not pending) as bar:
        if len(slots) == 1:
            for ablation in pending:
                ablation.carry_out()
                bar.update()
            return
        with stopping_children() as children:
            context, lines = multiprocessing.get_context("spawn"), []
            for slot in slots:
                ours, theirs = context.Pipe()
                worker = context.Process(target=_serve, args=(theirs, slot, children.variables))
                worker.start()
                children.processes.append(worker)
                theirs.close()  # So that the worker's end shows as the line's end.
                lines.append(ours)
            for _ in _hand_out(list(pending), lines):
                bar.update()


def _hand_out(waiting: list[Ablation], free: list[Any]) -> Iterator[Ablation]:
    """Send each cell down the line of a free worker, and yield it once it is done."""
    busy: dict[Any, Ablation] = {}
    while waiting or busy:
        while waiting and free:
            busy[line := free.pop()] = waiting.pop(0)
            with suppress(ConnectionError):  # A dead worker is reported below.
                line.send(busy[line])
        answered: list[Any] = wait(list(busy), 0.2)  # On Windows, no signal ends a longer wait.
        for line in answered:
            ablation = busy.pop(line)
            try:
                error = line.recv()
            except (EOFError, ConnectionError):
                log = log_path(ablation.out, ablation.name)
                error = StageFailed(failure_message(ablation.name, log, "its process was ended."))
            if error:
                raise error
            free.append(line)
            yield ablation


def _serve(line: Any, slot: Slot, variables: dict[str, str]) -> None:
    """Be a worker: carry out each cell that comes down the line, and answer with its error or None."""
    os.environ.update(slot.variables | variables)
    torch.set_num_threads(slot.threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The grid passes it on, as a request to stop.
    exit_on_sigterm()
    follow_parent()
    with suppress(KeyboardInterrupt, EOFError):
        while True:
            if not line.poll(0.2):
                continue
            ablation = line.recv()
            try:
                ablation.carry_out()
            except Exception as error:
                line.send(error)
            else:
                line.send(None)
