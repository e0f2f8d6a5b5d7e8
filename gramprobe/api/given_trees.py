"""Trees and sentences as a notebook has them: bracketed strings, `nltk` trees, a DataFrame, a file."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gramprobe.api.checks import as_string
from gramprobe.api.tables import TEXT_COLUMNS, is_frame, records
from gramprobe.errors import UserError
from gramprobe.results.files import Row
from gramprobe.results.items import beside
from gramprobe.text.splitting import SPLIT_NAMES
from gramprobe.treebanks.constituency import Entry, TreeCollection, read_trees
from gramprobe.treebanks.plain_text import holds_trees, read_plain_text

_SPLITS = SPLIT_NAMES | {split: split for split in SPLIT_NAMES.values()}


@dataclass(frozen=True)
class GivenTrees:
    """The sentences that a user gave, and whether they came with gold trees.

    `origins` has each entry's number in the input and the columns that it carried, by its `id`.
    """

    collection: TreeCollection
    has_gold: bool
    origins: dict[int, tuple[int, Row]]

    def item(self, entry: Entry, own: Row) -> Row:
        """Make an entry's row of `items.csv`, with our columns and the input's."""
        number, carried = self.origins[id(entry)]
        shown = {"item": number, "text": " ".join(entry.parse.words), "source": entry.where}
        return beside(shown | ({"split": entry.split} if self.has_gold else {}) | own, carried)


def is_path(given: Any) -> bool:
    """Tell the name of a file from a lone tree, a list or a table."""
    if isinstance(given, str):
        return not (given.lstrip().startswith("(") and given.rstrip().endswith(")"))
    return isinstance(given, Path)


def given_trees(given: Any, encoding: str | None, has_gold: bool | None = True) -> GivenTrees:
    """Read trees, or plain sentences without `has_gold`. With None, the input shows which it is."""
    if given is None or is_path(given):
        collection, has_gold = _read(as_string(given), encoding, has_gold)
        numbered = enumerate(collection.entries, 1)
        return GivenTrees(collection, has_gold, {id(e): (number, {}) for number, e in numbered})
    is_lone = isinstance(given, str) or hasattr(given, "pformat")
    listed = [given] if is_lone else records(given) if is_frame(given) else list(given)
    if not listed:
        raise UserError("There are no trees or sentences: the list is empty.")
    rows = [dict(each) if isinstance(each, Mapping) else {"tree": each} for each in listed]
    columns = (*TEXT_COLUMNS, "tree") if has_gold is False else ("tree", *TEXT_COLUMNS)
    lines = [_take_line(row, columns, number) for number, row in enumerate(rows, 1)]
    collection, has_gold = _read_lines(lines, has_gold)
    entries, origins = [], {}
    for entry in collection.entries:
        number = int(entry.where.rpartition(":")[2])
        carried = dict(rows[number - 1])
        split = _split(carried.pop("split"), number) if has_gold and "split" in carried else None
        entries.append(replace(entry, where=f"item {number}", split=split or entry.split))
        origins[id(entries[-1])] = number, carried
    return GivenTrees(replace(collection, entries=entries), has_gold, origins)


def _read(
    path: str | None, encoding: str | None, has_gold: bool | None
) -> tuple[TreeCollection, bool]:
    """Read a path as trees or as plain text, and say which it was. No path means synthetic trees."""
    if not path or has_gold or (has_gold is None and holds_trees(path, encoding)):
        return read_trees(path, encoding), True
    return read_plain_text(path, encoding), False


def _read_lines(lines: list[str], has_gold: bool | None) -> tuple[TreeCollection, bool]:
    """Read a list's entries as the lines of a file, so that both are cleaned in the same way."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "given.txt"
        file.write_text("\n".join(lines), "utf-8-sig")
        if has_gold is None:
            has_gold = holds_trees(str(file))
        for number, line in enumerate(lines if has_gold else (), 1):
            if not line.startswith("(") or line.count("(") != line.count(")"):
                raise UserError(f"Item {number} is not a tree in balanced brackets: {line[:80]}")
        try:
            return _read(str(file), None, has_gold)
        except UserError as error:
            said = str(error).replace(f"{file}:", "Item ").replace(str(file), "(the list)")
            raise UserError(said) from None


def _take_line(row: Row, columns: tuple[str, ...], number: int) -> str:
    """Take the tree or the sentence out of a row, and give it as one line."""
    column = next((name for wanted in columns for name in row if str(name).lower() == wanted), None)
    if column is None:
        raise UserError(f"The table needs a column `tree` or `text`. It has {', '.join(row)}.")
    value = row.pop(column)
    text = value.pformat() if hasattr(value, "pformat") else value
    if not isinstance(text, str) or not text.strip():
        raise UserError(f"Item {number} is {value!r}, and neither a tree nor a sentence.")
    return " ".join(text.split())


def _split(name: Any, number: int) -> str:
    """Give the split that a table's cell names."""
    if str(name).lower() not in _SPLITS:
        raise UserError(f"Item {number} has the split {name!r}. Use train, validation or test.")
    return _SPLITS[str(name).lower()]
