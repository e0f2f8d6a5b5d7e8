"""Keep freed memory, which glibc otherwise gives back after each step and faults in again."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_MMAP_THRESHOLD, 1 << 25)  # The most that glibc accepts.
        mallopt(_TRIM_THRESHOLD, 1 << 29)
