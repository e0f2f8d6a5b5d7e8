"""Work through a corpus in several processes, in order and in flat memory."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from gramprobe.lifetime import end_with_parent

Chunk = TypeVar("Chunk")
Done = TypeVar("Done")
_KEPT: ContextVar[dict[int, ProcessPoolExecutor] | None] = ContextVar("pools", default=None)


@contextmanager
def keeping_workers() -> Iterator[None]:
    """Keep the workers that remember words until the block ends, for its later arms and seeds."""
    pools: dict[int, ProcessPoolExecutor] = {}
    token = _KEPT.set(pools)
    try:
        yield
    finally:
        _KEPT.reset(token)
        for pool in pools.values():
            pool.shutdown(cancel_futures=True)


def in_order(
    work: Callable[[Chunk], Done],
    chunks: Iterable[Chunk],
    processes: int | None,
    start: Callable[[], None] | None = None,
    remembers: bool = False,
) -> Iterator[Done]:
    """Yield what `work` makes of each chunk. With several `processes`, each calls `start` first.

    If the work `remembers` words, its workers may be those of an earlier pass.
    """
    if not processes or processes == 1:
        return map(work, chunks)
    if not remembers or (kept := _KEPT.get()) is None:
        return _results(_pool(processes, start), work, chunks, processes)
    if processes not in kept:
        kept[processes] = _pool(processes, _ignore_interrupts)
        # They are forked now, or they would hold the pass's files open, which NFS can't remove.
        kept[processes].submit(int).result()
    return _results(nullcontext(kept[processes]), work, chunks, processes)


def _results(
    workers: AbstractContextManager[ProcessPoolExecutor],
    work: Callable[[Chunk], Done],
    chunks: Iterable[Chunk],
    processes: int,
) -> Iterator[Done]:
    """Yield the chunks' results, with only a few under way at a time."""
    with workers as pool:
        running: deque[Future[Done]] = deque()
        for chunk in chunks:
            running.append(pool.submit(work, chunk))
            if len(running) > 2 * processes:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _pool(processes: int, start: Callable[[], None] | None) -> ProcessPoolExecutor:
    """Make a pool, whose workers start at its first task."""
    return ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(start,))


def _ignore_interrupts() -> None:
    """Leave Ctrl-C to the parent, since an idle worker would answer it with a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _start_worker(start: Callable[[], None] | None) -> None:
    """Tie a worker to its parent's life, and to one thread."""
    end_with_parent()
    gc.freeze()  # Or the collector would go through all that the parent has imported.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # Its threads don't survive a fork.
    if start:
        start()
