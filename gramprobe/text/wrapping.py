"""Tell a hard-wrapped text, whose lines end at a margin, from one with a sentence on each."""

from collections.abc import Iterable
from itertools import islice

_SAMPLE_LINES = 1000
_FEWEST_LINES = 20
_SENTENCE_ENDS = (*".!?…。！？:\"'’”»",)


def looks_hard_wrapped(lines: Iterable[str]) -> bool:
    """Tell whether half of a text's first lines stop near one margin, in the middle of a sentence."""
    sample = list(islice(filter(None, map(str.strip, lines)), _SAMPLE_LINES))
    if len(sample) < _FEWEST_LINES:
        return False
    margin = sorted(map(len, sample))[len(sample) * 9 // 10]
    cut = sum(len(line) > 0.8 * margin and not line.endswith(_SENTENCE_ENDS) for line in sample)
    return margin >= 40 and cut >= len(sample) / 2
