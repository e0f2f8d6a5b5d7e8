"""Minimal pairs, and the files that hold them."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gramprobe.errors import UserError
from gramprobe.results.items import beside
from gramprobe.text.decoding import read_lines
from gramprobe.text.delimited import read_rows
from gramprobe.text.files import TextFile
from gramprobe.text.normalising import normalise

# RuBLiMP's names, BLiMP's, MultiBLiMP's and plain ones; the grammatical sentence comes first.
_COLUMNS = (
    ("source_sentence", "target_sentence"),
    ("sentence_good", "sentence_bad"),
    ("sen", "wrong_sen"),
    ("good", "bad"),
    ("grammatical", "ungrammatical"),
)
EXPECTED_COLUMNS = "source_sentence and target_sentence (or good and bad)"


@dataclass(frozen=True)
class Choice:
    """A sentence, and the characters of it to score (None for all)."""

    text: str
    span: tuple[int, int] | None = None


@dataclass(frozen=True)
class Pair:
    """A grammatical choice and an ungrammatical one.

    Pairs of one `item` come from one sentence, and are resampled together. In a balanced test,
    `contrast` is (the right form, the wrong form). Each contrast weighs the same, and so does its
    mirror image.
    """

    good: Choice
    bad: Choice
    item: int
    contrast: tuple[str, str] | None = None
    columns: Mapping[str, Any] = field(default_factory=dict, compare=False)  # The input's own.


def balancing_weights(contrasts: Sequence[tuple[str, str] | None], kept: np.ndarray) -> np.ndarray:
    """Weigh the kept pairs so that each contrast weighs as its mirror image does. Others get 0."""
    counts = Counter(each for each, is_kept in zip(contrasts, kept, strict=True) if is_kept)
    weights = kept.astype(float)
    for at in np.flatnonzero(kept).tolist():
        if contrast := contrasts[at]:
            weights[at] = 1 / counts[contrast] if counts[contrast[1], contrast[0]] else 0
    return weights


def read_pairs(files: Sequence[TextFile], encoding: str | None = None) -> list[Pair]:
    """Read a table with a header, or JSON lines."""
    pairs: list[Pair] = []
    for file in files:
        if file.suffix == ".jsonl":
            rows = json_rows(file, read_lines(file, encoding))
        else:
            rows = read_rows(
                file, lambda header: bool(pair_columns(header)), [EXPECTED_COLUMNS], encoding
            )
        for line, row in rows:
            # An empty sentence is kept, to be counted and named as degenerate.
            texts = [normalise(str(row[name] or "")) for name in pair_columns(row)]
            if not texts:
                raise UserError(f"{file}:{line}: a pair needs both {EXPECTED_COLUMNS}.")
            columns = beside({"file": str(file), "line": line}, _others(row))
            pairs.append(Pair(Choice(texts[0]), Choice(texts[1]), len(pairs), None, columns))
    if not pairs:
        raise UserError(f"{files[0]} is empty: it has no pairs.")
    return pairs


def given_pairs(given: Iterable[Any]) -> list[Pair]:
    """Make pairs of (good, bad) sentences, or of mappings with the columns that a file has."""
    pairs = []
    for number, each in enumerate(given, 1):
        if isinstance(each, Mapping):
            texts, columns = [each[name] for name in pair_columns(each)], _others(each)
        else:
            texts, columns = list(each) if isinstance(each, Iterable) else [], {}
        if isinstance(each, str) or len(texts) != 2 or not all(isinstance(t, str) for t in texts):
            raise UserError(
                f"Pair number {number} is {each!r:.200}. A pair is (good, bad), or a row with the "
                f"columns {EXPECTED_COLUMNS}."
            )
        good, bad = (Choice(normalise(text)) for text in texts)
        pairs.append(Pair(good, bad, number - 1, None, columns))
    if not pairs:
        raise UserError("There are no pairs: the list is empty.")
    return pairs


def _others(row: Mapping[str, Any]) -> dict[str, Any]:
    """Give a row's columns other than its two sentences."""
    return {name: value for name, value in row.items() if name and name not in pair_columns(row)}


def pair_columns(names: Any) -> tuple[str, ...]:
    """Find the columns of the good and the bad sentence among some names, if both are there."""
    return next((both for both in _COLUMNS if set(both) <= set(names)), ())


def json_rows(file: TextFile, lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the number and the object of each line of JSON."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, dict(json.loads(line))
            except (ValueError, TypeError, RecursionError):
                raise UserError(f"{file}:{number}: the line is not a JSON object.") from None
