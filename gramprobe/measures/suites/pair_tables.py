"""Minimal pairs in rows with named columns: BLiMP, RuBLiMP, MultiBLiMP and a user's own."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from gramprobe.errors import UserError
from gramprobe.measures.pairs import EXPECTED_COLUMNS, pair_columns
from gramprobe.measures.suites.paradigms import PairItem, Paradigm
from gramprobe.messages import caution
from gramprobe.text.normalising import normalise

# BLiMP's paper counts two paradigms under another phenomenon than their files name.
_AS_IN_THE_PAPER = {"s-selection": "argument_structure"}


def paradigms_of_rows(
    rows: Iterable[tuple[int, Mapping[str, Any]]], file: str, stem: str
) -> list[Paradigm]:
    """Group numbered rows into paradigms. Rows that name none form one, called `stem`."""
    items: defaultdict[str, list[PairItem]] = defaultdict(list)
    labels: dict[str, tuple[str, str | None]] = {}
    for line, given in rows:
        row = {str(name).lower(): cell for name, cell in given.items()}
        both = pair_columns(row)
        if not both:
            raise UserError(f"{file}:{line}: a pair needs both {EXPECTED_COLUMNS}.")
        good, bad = (_sentence(row[name], name, f"{file}:{line}") for name in both)
        if not (good.strip() or bad.strip()):
            caution(f"{file}:{line}: left out, since the row has neither sentence.")
            continue
        suite, name, phenomenon = _labels(row, stem)
        if (first := labels.setdefault(name, (suite, phenomenon))[1]) != phenomenon:
            raise UserError(
                f"{file}:{line}: paradigm {name} has the phenomenon {phenomenon!r} here, and "
                f"{first!r} above. Give it one."
            )
        others = {k: v for k, v in given.items() if str(k).lower() not in (*both, "")}
        items[name].append(PairItem(line, len(items[name]) + 1, good, bad, others))
    if not labels:
        raise UserError(f"{file} is empty: no row has a sentence.")
    return [
        Paradigm(name, phenomenon, suite, file, items[name])
        for name, (suite, phenomenon) in labels.items()
    ]


def _sentence(cell: Any, column: str, where: str) -> str:
    """Give a sentence as it stands. An empty one is kept, to be counted as degenerate."""
    if cell is not None and not isinstance(cell, str):
        raise UserError(f"{where}: {column} should be a sentence, not {cell!r}.")
    return cell or ""


def _labels(row: Mapping[str, Any], stem: str) -> tuple[str, str, str | None]:
    """Tell a row's suite by its columns, and give its paradigm and its phenomenon."""

    def label(column: str) -> str | None:
        """Give a cell as a name, or None if it is empty."""
        return None if row.get(column) is None else normalise(str(row[column])) or None

    if "sentence_good" in row and (name := label("uid")):
        term = label("linguistics_term")
        return "BLiMP", name, _AS_IN_THE_PAPER.get(term or "", term)
    phenomenon = label("phenomenon")
    if "source_sentence" in row and (name := label("pid")):
        return "RuBLiMP", name, phenomenon
    if "wrong_sen" in row:
        name = "/".join(filter(None, [label("lang"), phenomenon]))
        return "MultiBLiMP", name or stem, phenomenon
    return "pairs", label("paradigm") or phenomenon or stem, phenomenon
