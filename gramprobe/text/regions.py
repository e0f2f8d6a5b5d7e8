"""A sentence from its regions, and the stretch of the sentence that each token belongs to."""

import re
from bisect import bisect_right
from collections.abc import Sequence

Span = tuple[int, int]
_CLINGING = r"(?:[,.;:!?]+|['’]s)(?: |$)"


def join_regions(regions: Sequence[str]) -> tuple[str, list[Span]]:
    """Join regions with spaces, but none before punctuation, and give each one's characters."""
    text, spans = "", []
    for region in regions:
        if text and region and not re.match(_CLINGING, region):
            text += " "
        spans.append((len(text), len(text) + len(region)))
        text += region
    return text, spans


def glue_punctuation(text: str) -> str:
    """Remove the space before punctuation that stands as a word, as in `the room .`"""
    return re.sub(f" (?={_CLINGING})", "", text)


def owning_spans(offsets: Sequence[Span], spans: Sequence[Span]) -> list[int]:
    """Give each token the span in which it starts. A token that is a space goes with the next."""
    stops = [stop for _, stop in spans]
    return [min(bisect_right(stops, start), len(stops) - 1) for start, _ in offsets]
