"""What a report is made of. `name` is a part's file name in `tables/` or `figures/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Marked:
    """Text in (stretch, is it marked) pieces."""

    pieces: Sequence[tuple[str, bool]]

    def __str__(self) -> str:
        """Give the text without its marks."""
        return "".join(text for text, _ in self.pieces)


@dataclass(frozen=True)
class Table:
    """A table of text, with its caption."""

    name: str
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Marked]]


@dataclass(frozen=True)
class Figure:
    """A matplotlib figure, with its caption."""

    name: str
    title: str
    caption: str
    drawing: Any


def p_value(p: float | None) -> str:
    """Give a p value as text."""
    if p is None:
        return "–"
    return "<0.001" if p < 0.001 else f"{p:.3f}"
