"""Probing tasks from the rows of a user's table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from gramprobe.errors import UserError
from gramprobe.results.files import Row
from gramprobe.text.normalising import normalise, sentence_key
from gramprobe.text.senteval import SPLITS, Example
from gramprobe.text.splitting import SPLIT_NAMES, complete_splits

_SPLITS = SPLIT_NAMES | {split: split for split in SPLITS}
_READ = ("task", "text", "label", "split", "synthetic")


@dataclass
class TableTask:
    """One task's examples, and by their text the further columns that they came with."""

    examples: list[Example] = field(default_factory=list)
    carried: dict[str, Row] = field(default_factory=dict)
    synthetic: bool = False


def table_tasks(table: Sequence[Row]) -> dict[str, TableTask]:
    """Part a table into tasks by its column `task`. With no `split`, each text's hash decides."""
    if not table or not {"text", "label"} <= table[0].keys():
        has = f"It has {', '.join(table[0])}." if table else "It has no rows."
        raise UserError(f"A table of tasks needs the columns `text` and `label`. {has}")
    by_task: defaultdict[str, list[Row]] = defaultdict(list)
    for number, row in enumerate(table, 1):
        if not (isinstance(row["text"], str) and normalise(row["text"])) or not _label(row):
            raise UserError(f"Row {number} of the tasks lacks its text or its label.")
        if "split" in row and _split(row) is None:
            raise UserError(
                f"Row {number} of the tasks has the split {row['split']!r}. Use train, validation "
                "or test."
            )
        by_task[str(row.get("task", "label"))].append(row)
    return {name: _task(rows) for name, rows in by_task.items()}


def _task(rows: Sequence[Row]) -> TableTask:
    """Make the task of these rows, with texts and labels as a SentEval file would give them."""
    texts = [normalise(row["text"]) for row in rows]
    splits = [_split(row) or "tr" for row in rows]
    if not {"tr", "te"} <= set(splits):
        splits = complete_splits(splits, list(map(sentence_key, texts)))
    further = ({name: v for name, v in row.items() if name not in _READ} for row in rows)
    return TableTask(
        list(map(Example, splits, map(_label, rows), texts)),
        {text: columns for text, columns in zip(texts, further, strict=True) if columns},
        any(row.get("synthetic") for row in rows),
    )


def _label(row: Row) -> str:
    """Give a row's label as text, which is blank where it has none."""
    return "" if row["label"] is None else normalise(str(row["label"]))


def _split(row: Row) -> str | None:
    """Give the split that a row names, if it names one."""
    return _SPLITS.get(str(row.get("split")).lower())
