"""Stimuli for surprisal: sentences, or tables whose other columns pass through to each word."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.messages import caution
from gramprobe.results.files import Row
from gramprobe.text.decoding import read_lines
from gramprobe.text.delimited import read_rows
from gramprobe.text.files import TextFile, find_files
from gramprobe.text.normalising import normalise
from gramprobe.text.regions import join_regions
from gramprobe.text.senteval import read_sentences

_TEXT_COLUMNS = ("text", "sentence")
_DESIGN_COLUMNS = ("item", "condition", "region", "context")


@dataclass(frozen=True)
class Entry:
    """A line or a row as it was given. `where` names it in a message."""

    where: str
    line: int
    cells: Mapping[str, Any]


@dataclass(frozen=True)
class Stimulus:
    """A text to score, after a context that is not scored.

    Attributes:
        rows: The row that each word came from.
        regions: The names of the regions that the text was joined from, if it was.
    """

    where: str
    context: str
    text: str
    rows: Sequence[Entry]
    regions: Sequence[str] = ()

    def label(self, column: str) -> str:
        """Give the text's `item` or `condition`, or an empty string if it has none."""
        return _label(self.rows[0], column)

    @property
    def word_regions(self) -> list[str]:
        """The region of each word, or an empty string for each where the text is one piece."""
        return [_label(row, "region") if self.regions else "" for row in self.rows]


def read_entries(path: str | Path, encoding: str | None = None) -> list[Entry]:
    """Read files that have a sentence a line, or a table with a column `text` or `sentence`."""
    files, entries = find_files([path]), []
    for file in files:
        rows: list[tuple[int, Any]]
        if _is_table(file, encoding):
            rows = list(read_rows(file, _has_text, ["text (or sentence)"], encoding))
            blank = {name: "" for _, cells in rows for name in cells}  # Rows may end early.
            rows = [(line, blank | cells) for line, cells in rows]
        else:
            rows = [(line, {"text": text}) for line, text in read_sentences(file, encoding)]
        source = {"file": str(file)} if len(files) > 1 else {}
        entries += [Entry(f"{file}:{line}", line, source | cells) for line, cells in rows]
    if not entries:
        raise UserError(f"{path} is empty: it has no lines to score.")
    return entries


def as_stimuli(entries: Sequence[Entry], context: str | None = None) -> list[Stimulus]:
    """Make a stimulus of each entry or, where the entries are regions, of each sentence."""
    entries = [_with_known_names(entry) for entry in entries]
    if sentences := _joined(entries):
        return [_stimulus(rows, context, [_region_of(row) for row in rows]) for rows in sentences]
    return [_stimulus([entry], context, []) for entry in entries]


def passed_through(entry: Entry) -> Row:
    """Give an entry's columns other than its text and its context."""
    own = ("", _text_column(entry), "context")
    kept = ((name, cell) for name, cell in entry.cells.items() if name not in own)
    return {name: cell.strip() if isinstance(cell, str) else cell for name, cell in kept}


def _has_text(names: Sequence[str]) -> bool:
    """Tell whether a header has a column of texts."""
    return any(name in _TEXT_COLUMNS for name in names)


def _is_table(file: TextFile, encoding: str | None) -> bool:
    """Tell a table by its file's name, or by a first line that can only be a header."""
    if file.suffix in (".csv", ".tsv"):
        return True
    first = next((line for line in read_lines(file, encoding) if line.strip()), "")
    names = [cell.strip(' "').lower() for cell in re.split("[\t,;]", first)]
    return _has_text(names) and ("\t" in first or any(name in _DESIGN_COLUMNS for name in names))


def _with_known_names(entry: Entry) -> Entry:
    """Put the names of the columns that have a meaning here into lower case."""
    known = (*_TEXT_COLUMNS, *_DESIGN_COLUMNS)
    cells = {n.lower() if n.lower() in known else n: cell for n, cell in entry.cells.items()}
    return Entry(entry.where, entry.line, cells)


def _text_column(entry: Entry) -> str:
    """Name the column that holds an entry's text."""
    if column := next((name for name in _TEXT_COLUMNS if name in entry.cells), None):
        return column
    raise UserError(f"{entry.where}: a column `text` is needed, beside {', '.join(entry.cells)}.")


def _text_of(entry: Entry, column: str | None = None) -> str:
    """Give an entry's text, or the text in another of its columns, normalised."""
    cell = entry.cells.get(column or _text_column(entry))
    if cell is not None and not isinstance(cell, str):
        raise UserError(f"{entry.where}: {cell!r} is not text.")
    return normalise(cell or "")


def _joined(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Group the regions of each item and condition. Give nothing if the rows are whole texts."""
    if not all("region" in entry.cells for entry in entries):
        return []
    groups: defaultdict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in entries:
        key = (_label(entry, name) for name in ("file", "item", "condition"))
        groups[tuple(key)].append(entry)
    if not any(map(_could_be_regions, groups.values())):
        return []
    if _text_column(entries[0]) == "sentence" or "item" not in entries[0].cells:
        caution(
            "Each row was scored as a whole sentence. To join regions into sentences, give the "
            "columns item, condition, region and text."
        )
        return []
    _require_labels(entries)
    caution(
        "Rows of one item and condition were joined, as the regions of one sentence. Punctuation "
        "that starts a region counts with the word before it."
    )
    return [_in_order(rows) for rows in groups.values()]


def _require_labels(entries: Sequence[Entry]) -> None:
    """Refuse a region that doesn't say where it belongs, as under a spreadsheet's merged cells."""
    for column in ("item", "condition", "region"):
        blank = [entry for entry in entries if not _label(entry, column)]
        if 0 < len(blank) < len(entries):
            raise UserError(f"{blank[0].where}: the {column} is empty. Fill it in on every row.")


def _could_be_regions(rows: Sequence[Entry]) -> bool:
    """Tell whether rows differ both in their region and in their text."""
    return len({_region_of(row) for row in rows}) > 1 and len(set(map(_text_of, rows))) > 1


def _region_of(entry: Entry) -> str:
    """Give the name or the number of an entry's region."""
    return _label(entry, "region")


def _label(entry: Entry, column: str) -> str:
    """Give a cell as text. A DataFrame's 1.0 is a spreadsheet's 1."""
    cell = entry.cells.get(column)
    if isinstance(cell, float):
        return f"{cell:.12g}"
    return "" if cell is None else unicodedata.normalize("NFKC", str(cell)).strip()


def _in_order(rows: Sequence[Entry]) -> list[Entry]:
    """Put a sentence's regions in the order of their numbers, or leave named ones as they came."""
    seen = set()
    for row in rows:
        if _region_of(row) in seen:
            raise UserError(
                f"{row.where}: item {row.cells['item']} has region {_region_of(row)} twice. Tell "
                "its sentences apart in a column `condition`."
            )
        seen.add(_region_of(row))
    if all(re.fullmatch(r"-?\d+(\.\d+)?", region) for region in seen):
        return sorted(rows, key=lambda row: float(_region_of(row)))
    return list(rows)


def _stimulus(rows: Sequence[Entry], shared_context: str | None, regions: list[str]) -> Stimulus:
    """Join a sentence's rows. A word belongs to the row in which it starts."""
    text, spans = join_regions([_text_of(row) for row in rows])
    if not text:
        raise UserError(f"{rows[0].where}: the text is empty. Fill it in, or delete the row.")
    own_contexts = {_text_of(row, "context") for row in rows} - {""}
    if len(own_contexts) > 1:
        raise UserError(f"{rows[0].where}: the regions of this sentence differ in their context.")
    owners = [
        next(row for row, (_, stop) in zip(rows, spans, strict=True) if word.start() < stop)
        for word in re.finditer("[^ ]+", text)
    ]
    context = normalise(" ".join([shared_context or "", *own_contexts]))
    return Stimulus(rows[0].where, context, text, owners, regions)
