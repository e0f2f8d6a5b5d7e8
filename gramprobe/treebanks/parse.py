"""A tree as flat lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gramprobe.treebanks.escapes import escaped

OPEN, CLOSE = "(", ")"


class Phrase(NamedTuple):
    """A node above the POS tags, over the words from `start` to just before `stop`."""

    start: int
    stop: int
    label: str


@dataclass(frozen=True)
class Parse:
    """A sentence's words, tags and phrases.

    The phrases are in preorder, so a unary chain runs from its top down.
    """

    words: Sequence[str]
    tags: Sequence[str]
    phrases: Sequence[Phrase]

    def symbols(self, with_words: bool = False) -> list[str]:
        """Write the tree as brackets and labels. Without the words, this is the probe's target."""
        symbols: list[str] = []
        stops: list[int] = []
        pending = list(reversed(self.phrases))
        for at, (word, tag) in enumerate(zip(self.words, self.tags, strict=True)):
            while pending and pending[-1].start == at:
                symbols += [OPEN, pending[-1].label]
                stops.append(pending.pop().stop)
            symbols += [OPEN, tag, *([escaped(word)] if with_words else []), CLOSE]
            while stops and stops[-1] == at + 1:
                symbols.append(CLOSE)
                stops.pop()
        return symbols

    def bracketed(self) -> str:
        """Write the tree on one line, as a treebank would."""
        return " ".join(self.symbols(with_words=True)).replace("( ", "(").replace(" )", ")")

    def children(self) -> list[list[tuple[int, int | None]]]:
        """List each phrase's children as (first word, the phrase's number or None for a word)."""
        children: list[list[tuple[int, int | None]]] = [[] for _ in self.phrases]
        above: list[int] = []
        number = 0
        for at in range(len(self.words)):
            while above and self.phrases[above[-1]].stop <= at:
                above.pop()
            while number < len(self.phrases) and self.phrases[number].start == at:
                if above:
                    children[above[-1]].append((at, number))
                above.append(number)
                number += 1
            if above:
                children[above[-1]].append((at, None))
        return children


def in_preorder(phrases: Iterable[Phrase]) -> list[Phrase]:
    """Sort phrases from left to right and from the top down, keeping a unary chain's order."""
    return sorted(phrases, key=lambda phrase: (phrase.start, -phrase.stop))


def inner_spans(phrases: Iterable[Phrase | tuple[int, int]], words: int) -> set[tuple[int, int]]:
    """Return the spans that F1 counts: neither one word nor the whole sentence."""
    return {(p[0], p[1]) for p in phrases if 1 < p[1] - p[0] < words}


def read_symbols(symbols: Sequence[str]) -> Parse | None:
    """Read the tree that a decoder wrote, with blank words.

    Returns None unless it is one balanced tree, with a label after each opening bracket and nowhere
    else.
    """
    tags: list[str] = []
    phrases: list[Phrase] = []
    above: list[tuple[int, str]] = []
    for at, symbol in enumerate(symbols):
        is_label = symbol not in (OPEN, CLOSE)
        if is_label != (at > 0 and symbols[at - 1] == OPEN):
            return None
        if is_label:
            above.append((len(tags), symbol))
        elif symbol == CLOSE:
            if not above or (len(above) == 1 and at < len(symbols) - 1):
                return None
            start, label = above.pop()
            if start == len(tags):
                tags.append(label)
            else:
                phrases.append(Phrase(start, len(tags), label))
    if above or not tags:
        return None
    return Parse([""] * len(tags), tags, in_preorder(reversed(phrases)))
