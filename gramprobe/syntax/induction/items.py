"""A method's trees as the columns of `items.csv`, a row for each sentence."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gramprobe.syntax.induction.evaluation import Matches, label_tallies
from gramprobe.syntax.induction.sample import Sample, bracketed
from gramprobe.syntax.induction.splitters import Spans

Columns = dict[str, list[Any]]


def tree_columns(sample: Sample, trees: Sequence[Spans]) -> Columns:
    """Give each sentence's length, and its induced tree in brackets."""
    return {"words": sample.lengths, "tree": list(map(bracketed, sample.parses, trees))}


def score_columns(sample: Sample, trees: Sequence[Spans]) -> Columns:
    """Give how each tree matches the gold one and the right-branching one, and the labels found."""
    columns = _match_columns("", sample.matches(trees))
    columns |= _match_columns("_against_right", sample.matches(trees, sample.baseline("right")))
    for label, tally in label_tallies(trees, sample.parses).items():
        columns[f"found_{label}"], columns[f"gold_{label}"] = tally.tolist()
    return columns


def _match_columns(suffix: str, matches: Matches) -> Columns:
    """Give each sentence's F1, the spans that both trees have, and the sum of their spans."""
    named = {"f1": matches.f1, "shared": matches.shared, "spans": matches.total}
    return {name + suffix: column.tolist() for name, column in named.items()}


def joined(series: Iterable[np.ndarray]) -> list[str]:
    """Give a column whose cells each hold a sentence's numbers, with spaces between them."""
    return [" ".join(f"{value:.10g}" for value in values) for values in series]
