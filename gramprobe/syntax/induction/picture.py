"""One sentence's impacts and trees, as the rows from which the report draws them."""

from collections.abc import Iterator, Mapping

import numpy as np

from gramprobe.errors import UserError
from gramprobe.results.files import Row
from gramprobe.syntax.induction.sample import Sample
from gramprobe.syntax.induction.splitters import Spans

_PICTURED_WORDS = 10


def pictured_sentence(sample: Sample, number: int | None) -> int:
    """Give the place, from 0, of the sentence to draw.

    Unless the user gives its number, it is the first of about ten words.
    """
    if number and number > len(sample.entries):
        raise UserError(f"There is no sentence {number}: {len(sample.entries):,} are kept.")
    distances = [abs(length - _PICTURED_WORDS) for length in sample.lengths]
    return number - 1 if number else distances.index(min(distances))


def picture_rows(
    sample: Sample, at: int, matrix: np.ndarray, trees: Mapping[str, Spans]
) -> Iterator[Row]:
    """Yield a row for each of the sentence's words, impacts and spans."""
    parse, place = sample.parses[at], {"task": "induce/picture"}
    for row, word in enumerate(parse.words):
        yield {**place, "model": "gold", "metric": "word", "first": row, "text": word}
        for column, impact in enumerate(matrix[row].tolist()):
            cell = {"first": row, "second": column, "value": impact}
            yield {**place, "model": "mart", "metric": "impact", **cell}
    labelled = {"gold": [p for p in parse.phrases if p.stop - p.start > 1]}
    labelled |= {name: [(*span, "") for span in sorted(spans)] for name, spans in trees.items()}  # type: ignore[misc]
    for name, phrases in labelled.items():
        for start, stop, label in phrases:
            span = {"first": start, "second": stop, "text": label}
            yield {**place, "model": name, "metric": "span", **span}
