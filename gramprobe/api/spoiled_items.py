"""The lines of a corpus beside their spoiled forms."""

import bz2
import gzip
import lzma
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gramprobe.corpus.sources import FileSource, numbered_lines
from gramprobe.errors import UserError
from gramprobe.results.files import Row
from gramprobe.results.items import beside

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Sentences:
    """A corpus that is in memory, as a source of lines."""

    texts: Sequence[str]
    name: str = "(the list)"

    def lines(self) -> Iterator[str]:
        """Yield each sentence as one line."""
        return (re.sub(r"[\r\n]+", " ", text.rstrip("\r\n")) for text in self.texts)


def spoiled_items(
    sources: Sequence[Any], spoiled: Path, place: Row, given: Sequence[Row] = ()
) -> list[Row]:
    """Give a row for each line of the corpus, with the columns of its row in `given`."""
    items = []
    opener = _OPENERS.get(spoiled.suffix.lower(), open)
    with opener(spoiled, "rt", encoding="utf-8", newline="\n") as written:
        for line, after in zip(numbered_lines(sources), written, strict=True):
            own = {"item": line.number + 1, "text": line.text, "spoiled": after[:-1]}
            own["is_changed"] = own["spoiled"] != line.text
            carried = given[line.number] if given else {}
            items.append(beside(place | own, {k: v for k, v in carried.items() if k != "text"}))
    return items


class SpoiledLater(Sequence[Row]):
    """The items of a corpus on disk, which are read only when they are first asked for."""

    def __init__(self, sources: Sequence[Any], spoiled: Path, place: Row) -> None:
        """Note how the files stand now, so that a later change is not taken for the result."""
        self._sources, self._spoiled, self._place = sources, spoiled, place
        self._stamps = self._stamped()

    def _stamped(self) -> list[tuple[int, int] | None]:
        """Give the size and the time of the spoiled file, and of each file of the corpus."""
        read = (source.file.path for source in self._sources if isinstance(source, FileSource))
        found = (path.stat() if path.exists() else None for path in (self._spoiled, *read))
        return [stat and (stat.st_size, stat.st_mtime_ns) for stat in found]

    @cached_property
    def _rows(self) -> list[Row]:
        """The items."""
        if self._stamped() != self._stamps:
            raise UserError(f"{self._spoiled} or its corpus has changed since. Spoil it again.")
        return spoiled_items(self._sources, self._spoiled, self._place)

    def __len__(self) -> int:
        """Count the lines."""
        return len(self._rows)

    def __getitem__(self, at: Any) -> Any:
        """Give one line's row."""
        return self._rows[at]
