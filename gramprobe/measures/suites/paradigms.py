"""What a suite is made of, whatever the format of its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gramprobe.measures.suites.formulas import Operation
from gramprobe.storage.hashing import text_number
from gramprobe.text.normalising import normalise
from gramprobe.text.regions import join_regions


@dataclass(frozen=True)
class PairItem:
    """A minimal pair as its file spells it, with its place in the paradigm and its other columns."""

    line: int
    number: int
    good: str
    bad: str
    columns: Mapping[str, Any] = field(default_factory=dict)

    @property
    def spelling(self) -> str:
        """The whole item as text, whose hash decides whether a sample holds it."""
        return f"{normalise(self.good)}\t{normalise(self.bad)}"

    @property
    def sentences(self) -> list[str]:
        """The two members."""
        return [self.good, self.bad]


@dataclass(frozen=True)
class RegionItem:
    """A SyntaxGym item: for each condition, the text of each numbered region."""

    line: int
    number: int
    conditions: Mapping[str, Mapping[int, str]]
    columns: Mapping[str, Any] = field(default_factory=dict)

    @property
    def spelling(self) -> str:
        """The whole item as text, whose hash decides whether a sample holds it."""
        return repr(sorted(self.conditions.items()))

    @property
    def sentences(self) -> list[str]:
        """The text of each condition."""
        return [join_regions(list(regions.values()))[0] for regions in self.conditions.values()]


@dataclass(frozen=True)
class Paradigm:
    """Items that test one thing: pairs, or items of regions together with their `predictions`."""

    name: str
    phenomenon: str | None
    suite: str
    file: str
    items: Sequence[Any]
    predictions: Sequence[Operation] = ()

    @property
    def task(self) -> str:
        """The `task` of the paradigm's rows."""
        return f"suite/{self.name}"

    def sampled(self, size: int | None) -> "Paradigm":
        """Keep the items with the lowest hashes, so that a larger sample holds a smaller one."""
        if size is None or size >= len(self.items):
            return self
        hashes = [text_number(item.spelling) for item in self.items]
        drawn = sorted(range(len(hashes)), key=hashes.__getitem__)[:size]
        return replace(self, items=[self.items[at] for at in sorted(drawn)])
