"""How many processes to use."""

import os


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def processes_for(rows: int, workers: int | None) -> int | None:
    """Choose how many processes prepare a corpus. None stays in this one, quicker for few rows."""
    count = min(workers, rows) if workers else min(available_cores(), 16, rows // 50_000 + 1)
    return count if count > 1 else None
