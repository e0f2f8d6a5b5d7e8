"""Work through a corpus in several processes, in order and in flat memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import TypeVar

from gramprobe.lifetime import end_with_parent

Chunk = TypeVar("Chunk")
Done = TypeVar("Done")


def in_order(
    work: Callable[[Chunk], Done],
    chunks: Iterable[Chunk],
    processes: int | None,
    start: Callable[[], None] | None = None,
) -> Iterator[Done]:
    """Yield what `work` makes of each chunk. With several `processes`, each calls `start` first."""
    if not processes or processes == 1:
        yield from map(work, chunks)
        return
    with ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(start,)) as pool:
        running: deque[Future[Done]] = deque()
        for chunk in chunks:
            running.append(pool.submit(work, chunk))
            if len(running) > 2 * processes:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _start_worker(start: Callable[[], None] | None) -> None:
    """Tie a worker to its parent's life, and to one thread."""
    end_with_parent()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # Its threads don't survive a fork.
    if start:
        start()
