"""Induced trees as result rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from gramprobe.errors import UserError
from gramprobe.results.files import Row
from gramprobe.syntax.induction.evaluation import (
    DIRECTIONS,
    correlations,
    neighbour_impacts,
    recall_by_label,
)
from gramprobe.syntax.induction.sample import Sample
from gramprobe.syntax.induction.splitters import Spans

_PICTURED_WORDS = 10


def score_rows(sample: Sample, method: str, trees: Sequence[Spans]) -> Iterator[Row]:
    right, matches = sample.baseline("right"), sample.matches(trees)
    for suffix, scores in (
        ("", matches.scores()),
        ("_above_right", matches.minus(sample.matches(right))),
        ("_against_right", sample.matches(trees, right).scores()),
    ):
        for metric, score in scores.items():
            yield {"model": method, "metric": metric + suffix, **asdict(score)}
    for label, recall in recall_by_label(trees, sample.parses).items():
        yield {"model": method, "metric": "label_recall", "text": label, **asdict(recall)}


def layer_rows(sample: Sample, method: str, impacts: Any, splitter: str) -> Iterator[Row]:
    # From 1: the embeddings see no other word, so their impacts are all zero.
    for layer in range(1, len(impacts[0])):
        score = sample.matches(sample.induced(impacts, layer, splitter)).scores()["sentence_f1"]
        yield {"model": method, "metric": "layer_sentence_f1", "layer": layer, **asdict(score)}


def correlation_rows(sample: Sample, method: str, impacts: Any, layer: int) -> Iterator[Row]:
    neighbours = [neighbour_impacts(impacts[at][layer]) for at in range(len(sample.entries))]
    distances = [np.array(rh[1:]) for rh in sample.rh]
    for direction in DIRECTIONS:
        found, undefined = correlations([each[direction] for each in neighbours], distances)
        place = {"model": method, "text": direction}
        yield from ({**place, "metric": metric, **asdict(r)} for metric, r in found.items())
        yield {**place, "metric": "undefined_r", "value": undefined, "n": len(distances)}


def pictured_sentence(sample: Sample, number: int | None) -> int:
    """Counting from 0. Unless the user names one, the first of about ten words."""
    if number and number > len(sample.entries):
        raise UserError(f"There is no sentence {number}: {len(sample.entries):,} are kept.")
    distances = [abs(length - _PICTURED_WORDS) for length in sample.lengths]
    return number - 1 if number else distances.index(min(distances))


def picture_rows(
    sample: Sample, at: int, matrix: np.ndarray, trees: Mapping[str, Spans]
) -> Iterator[Row]:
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
