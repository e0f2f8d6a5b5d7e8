"""Naming the items of a test that were not scored."""

from collections.abc import Sequence

from gramprobe.measures.summaries import left_out
from gramprobe.messages import caution
from gramprobe.results.files import Row

_PLACES_NAMED = 5


def name_the_left_out(items: Sequence[Row], noun: str, model: str | None = None) -> None:
    """Say for each reason how many items it left out, and where the first few are."""
    for reason, count in left_out(items).items():
        places = [_where(item, noun) for item in items if item["left_out"] == reason]
        named = ", ".join(places[:_PLACES_NAMED]) + ", …" * (count > _PLACES_NAMED)
        whose = f" for {model}" if model else ""
        caution(f"Left out{whose}, {reason}: {count:,} of the {noun}s ({named}).")


def _where(item: Row, noun: str) -> str:
    """Name an item by its file and line, or else by its number."""
    if item.get("file") and item.get("line"):
        return f"{item['file']}:{item['line']}"
    return f"{noun} {item.get('line') or item['item']}"
