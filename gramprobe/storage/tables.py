"""The tidy CSV files of a result: its figures, its items, and a run's training loss."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gramprobe.errors import UserError
from gramprobe.storage.atomic import whole_file
from gramprobe.storage.formats import FORMATS, check_format

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
COLUMNS = ("model", "step", "task", "metric", "value", "low", "high", "n")
_NUMERIC = {"step", "value", "low", "high", "n", "layer", "rank", "p", "p_holm", "other_step"}
_NUMERIC |= {"of_corpus"}
_NUMERIC |= {"synthetic", "seed", "format", "first", "second", "rate", "pooled", "left_out"}
_NUMERIC |= {"seeds", "margin", "detectable", "seeds_needed", "primary", "trained_on", "threshold"}
_NUMERIC |= {"doses", "rival", "seeds_to_settle"}
_NUMERIC |= {"mean_margin", "mean_margin_low", "mean_margin_high", "mean_margin_baseline"}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
ITEMS = "items.csv"
ITEM_COLUMNS = ("model", "step", "task", "item", "text")
# These stay text even where every cell looks like a number.
_TEXT = ["model", "task", "text", "good", "bad", "word", "token", "guess", "label", "cluster"]
_TEXT += ["matched_by", "critical"]
# Summaries read these, so an input's column of such a name must not pass for ours.
_MEANINGFUL = {
    "model",
    "step",
    "task",
    "text",
    "score",
    "weight",
    "cluster",
    "baseline",
    "left_out",
    "seed",
    "difference_of",
    "margin_baseline",
}
_VERSION = "items_format"  # Users' own tables often have a column named `format`.
_POINTS = 100


def as_cell(value: Any) -> Any:
    """Keep text from running as a spreadsheet formula, with the usual leading apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:z.10g}"
    return int(value) if isinstance(value, bool) else value


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a CSV file whole, with its text kept as text."""
    with whole_file(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        cells = ([as_cell(value) for value in row] for row in chain([header], rows))
        csv.writer(file, lineterminator="\n").writerows(cells)


def write_results(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write result rows under the fixed columns and any further ones that they have."""
    rows = [{**row, "format": FORMATS["results"]} for row in rows]
    further = sorted({name for row in rows for name in row} - {*COLUMNS, "format"})
    header = [*COLUMNS, *further, "format"]
    write_table(path, header, ([row.get(name) for name in header] for row in rows))


def read_results(path: Path) -> list[Row]:
    """Read the rows back; an empty cell is left out of its row."""
    reader = csv.DictReader(io.StringIO(_utf8(path), newline=""))
    if not set(COLUMNS) <= set(reader.fieldnames or ()):
        raise UserError(
            f"{path} is not as gramprobe writes it: UTF-8, with commas between the columns "
            f"{', '.join(COLUMNS)}. Restore it, or run its command again."
        )
    rows = []
    for cells in reader:
        where = f"{path}:{reader.line_num}"
        row = {name: _parse(name, cell, where) for name, cell in cells.items() if name and cell}
        check_format("results", row.pop("format", 1), path)
        rows += [row] * bool(row)
    return rows


def measured_rows(run: Path) -> list[Row]:
    """Read a run's `results.csv`. A run that takes no measures has none."""
    return read_results(run / "results.csv") if (run / "results.csv").exists() else []


def _utf8(path: Path) -> str:
    """Read one of our files, or give no text for one that was saved in another encoding."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        return ""


def as_typed(cell: str) -> str:
    """Undo `as_cell`'s apostrophe."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _parse(column: str, cell: str, where: str) -> Any:
    """Read a cell as its column's type."""
    if column not in _NUMERIC:
        return as_typed(cell)
    try:
        return int(cell) if cell.lstrip("-").isdigit() else float(cell)
    except ValueError:
        raise UserError(f"{where}: {column} should be a number, not {cell!r}.") from None


def item_header(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """List the fixed columns, and then the rows' own in the order in which they come."""
    return list(dict.fromkeys([*ITEM_COLUMNS, *(name for row in rows for name in row)]))


def beside(own: Mapping[str, Any], carried: Mapping[str, Any]) -> dict[str, Any]:
    """Join our columns and the input's. One whose name is taken gets `input_` before it."""
    row = dict(own)
    for given, value in carried.items():
        name = str(given)
        while name in row or name in _MEANINGFUL:
            name = f"input_{name}"
        row[name] = value
    return row


def write_items(folder: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write the folder's `items.csv`. Write it before `results.csv`, which marks the work done."""
    header = item_header(rows)
    cells = ([*map(row.get, header), FORMATS["items"]] for row in rows)
    write_table(folder / ITEMS, [*header, _VERSION], cells)


def join_items(folder: Path, parts: Sequence[Path]) -> None:
    """Write the folder's `items.csv` from those of other folders, a row at a time."""
    files, header = [part / ITEMS for part in parts], dict.fromkeys(ITEM_COLUMNS)
    for file in files:
        with file.open(encoding="utf-8", newline="") as lines:
            header |= dict.fromkeys(name for name in next(csv.reader(lines)) if name != _VERSION)
    with (
        whole_file(folder / ITEMS) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as joined,
    ):
        writer = csv.DictWriter(joined, [*header, _VERSION], lineterminator="\n")
        writer.writeheader()
        for file in files:
            with file.open(encoding="utf-8", newline="") as lines:
                writer.writerows(csv.DictReader(lines))


def read_items(folder: Path) -> "pd.DataFrame":
    """Read the folder's `items.csv`. A folder that has none gives an empty table."""
    import pandas as pd

    file = folder / ITEMS
    if not file.exists():
        return pd.DataFrame(columns=ITEM_COLUMNS)
    try:
        items = pd.read_csv(
            file,
            dtype=dict.fromkeys(_TEXT, str),
            keep_default_na=False,  # "null" and "NA" are words.
            na_values=[""],
            low_memory=False,
        )
        versions = items.pop(_VERSION).astype(int)
    except (ValueError, KeyError) as error:
        raise UserError(f"{file} is damaged ({error}). Restore it, or delete its folder.") from None
    check_format("items", max(versions, default=1), file)
    for name in items.select_dtypes(exclude=["number", "bool"]):
        items[name] = items[name].map(as_typed, na_action="ignore")
    return items.rename(columns=as_typed)


def loss_rows(run: Path) -> Iterator[Row]:
    """Give the training loss, averaged over short stretches. A run that logs nothing has none."""
    if not (run / "metrics.csv").exists():
        return
    with (run / "metrics.csv").open(encoding="utf-8", newline="") as file:
        logged = [row for row in csv.DictReader(file) if row["metric"] == "train/loss"]
    steps = np.array([int(row["step"]) for row in logged])
    losses, lengths = np.array([float(row["value"]) for row in logged]), np.diff(steps, prepend=0)
    for part in np.array_split(np.arange(len(steps)), min(_POINTS, len(steps))):
        mean = float(np.average(losses[part], weights=lengths[part]))
        yield {"step": int(steps[part[-1]]), "task": "train", "metric": "loss", "value": mean}
