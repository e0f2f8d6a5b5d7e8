"""Pause the garbage collector, which would walk a growing heap again and again to free nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def uncollected() -> Iterator[None]:
    """For work that builds many lasting objects, such as imports or a treebank."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def exempt_imports() -> None:
    """Keep the collector off all that exists now. Only the first call acts, so little can leak."""
    gc.freeze()
