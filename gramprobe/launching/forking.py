"""Share work on models among copies of this process, which inherit all that it has prepared."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

from gramprobe.cores import threads_for
from gramprobe.errors import UserError, can_be_mended, explained
from gramprobe.launching.job import JobCrashed
from gramprobe.launching.starter import CAN_FORK
from gramprobe.lifetime import end_with_parent, stopping_children
from gramprobe.messages import gathered_cautions

Item = TypeVar("Item")
Done = TypeVar("Done")


def in_forks(work: Callable[[Item], Done], items: Sequence[Item], most: int) -> list[Done]:
    """Give what `work` makes of each item, in order. It must not use a GPU.

    A fork has one thread, since OpenMP's don't survive. So the work stays in this process where
    its own threads are many more than the forks would be, and off Linux.
    """
    count = min(most, len(items))
    if count < 2 or threads_for(count) > count or not CAN_FORK:
        return list(map(work, items))
    context, lines, results = multiprocessing.get_context("fork"), [], []
    with stopping_children() as children:
        for first in range(count):
            ours, theirs = context.Pipe(duplex=False)
            with theirs:
                fork = context.Process(target=_answer, args=(work, items[first::count], theirs))
                fork.start()
            children.processes.append(fork)
            lines.append(ours)
        for number in range(len(items)):
            try:
                done, cautions, mistake = lines[number % count].recv()
            except (EOFError, OSError):
                raise JobCrashed(
                    "A worker ended early. If memory ran out, give a lower --devices."
                ) from None
            with gathered_cautions() as kept:  # The fork has said them itself.
                kept += cautions
            if mistake:
                raise UserError(mistake)
            results.append(done)
    return results


def _answer(work: Callable[[Item], Done], items: Sequence[Item], line: Connection) -> None:
    """In a fork, send back each item's result with its cautions, or else the user's mistake."""
    import torch

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops its forks.
    end_with_parent()
    gc.freeze()  # Or the collector would copy every page.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    torch.set_num_threads(1)
    for item in items:
        done, mistake = None, None
        with gathered_cautions() as cautions:
            try:
                done = work(item)
            except Exception as error:
                if not can_be_mended(error):
                    raise
                mistake = explained(error)
        line.send((done, cautions, mistake))
