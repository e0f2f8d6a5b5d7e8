"""Tables with a header, as spreadsheets save them."""

import csv
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from gramprobe.errors import UserError
from gramprobe.text.decoding import MAX_LINE_CHARACTERS, read_lines
from gramprobe.text.files import TextFile

_TITLE_ROWS = 20


def read_rows(
    file: Path | TextFile,
    is_header: Callable[[list[str]], bool],
    expected: Sequence[str],
    encoding: str | None = None,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield (line number, cells by column name) for each row below the header.

    The header settles the delimiter. Title rows above it and empty rows are passed over.
    """
    file = TextFile(file) if isinstance(file, Path) else file
    lines = [f"{line}\n" for line in read_lines(file, encoding)]
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for delimiter in ",;\t|":
            header = _names(line, delimiter)
            if is_header(header):
                yield from _rows(file, lines, start + 1, header, delimiter)
                return
    raise UserError(f"{file}: found no header row with the columns {', '.join(expected)}.")


def _names(line: str, delimiter: str) -> list[str]:
    """Split a line into column names, in lower case and with `_` between their words."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]


def _rows(
    file: TextFile, lines: list[str], start: int, header: list[str], delimiter: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the numbered rows from line `start` on, and refuse one with more cells than columns."""
    body = lines[start:]
    try:
        reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = [(start + reader.line_num, cells) for cells in reader]
    except csv.Error as error:
        if delimiter != "\t":
            raise UserError(f"{file}:{start + reader.line_num}: bad quoting ({error}).") from None
        # Tab-separated files are often written with no quoting at all.
        rows = [(start + 1 + at, line[:-1].split("\t")) for at, line in enumerate(body)]
    for number, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UserError(
                f"{file}:{number}: {len(cells)} cells under {len(header)} columns. "
                f"Put quotes around a cell that holds {delimiter!r}."
            )
        if any(cell.strip() for cell in cells):
            yield number, dict(zip(header, cells, strict=False))
