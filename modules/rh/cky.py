"""The best binary bracketing under a table of span scores."""

import numpy as np


def best_spans(scores: np.ndarray) -> list[tuple[int, int]]:
    """Give all spans, one-word ones too, of the tree with the highest sum of `scores[start, stop]`."""
    words = len(scores) - 1
    best, splits = np.zeros(scores.shape), np.zeros(scores.shape, int)
    for width in range(2, words + 1):
        starts = np.arange(words - width + 1)
        middles = starts[:, None] + np.arange(1, width)
        sums = best[starts[:, None], middles] + best[middles, starts[:, None] + width]
        splits[starts, starts + width] = starts + 1 + sums.argmax(1)
        best[starts, starts + width] = sums.max(1) + scores[starts, starts + width]
    spans, pending = [], [(0, words)]
    while pending:
        start, stop = pending.pop()
        spans.append((start, stop))
        if stop - start > 1:
            pending += [(int(splits[start, stop]), stop), (start, int(splits[start, stop]))]
    return spans
