"""Keep freed memory, which glibc otherwise gives back after each step and faults in again."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Raise glibc's thresholds. Elsewhere, do nothing."""
    if platform.system() == "Linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # BERT-base's embeddings have 94 MB of gradient. An older glibc accepts 32 MB at most.
        if not mallopt(_MMAP_THRESHOLD, 1 << 27):
            mallopt(_MMAP_THRESHOLD, 1 << 25)
        mallopt(_TRIM_THRESHOLD, 1 << 30)
