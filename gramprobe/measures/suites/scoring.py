"""A model's row for each item of a paradigm."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from gramprobe.measures.pairs import Choice, Pair
from gramprobe.measures.preferences import pair_rows, pair_scores
from gramprobe.measures.suites.paradigms import Paradigm
from gramprobe.measures.suites.region_scores import region_rows, region_surprisals
from gramprobe.models.language_model import LanguageModel
from gramprobe.results.files import Row
from gramprobe.results.items import beside
from gramprobe.text.normalising import normalise

Work = Callable[[Sequence[Any]], list[Any]]
# `run(work, items)` gives `work(items)`, perhaps from several devices or from an earlier run.
Runner = Callable[[Work, Sequence[Any]], list[Any]]


def paradigm_rows(
    model: LanguageModel, paradigm: Paradigm, within_word: bool, run: Runner
) -> list[Row]:
    """Score a paradigm's items. One that is degenerate has no `score`, and says why."""
    if paradigm.predictions:
        work = partial(region_surprisals, model, paradigm.predictions, within_word)
        rows = region_rows(model, paradigm, run(work, paradigm.items))
    else:
        pairs = [
            Pair(Choice(normalise(item.good)), Choice(normalise(item.bad)), number)
            for number, item in enumerate(paradigm.items)
        ]
        scores = run(partial(pair_scores, model, within_word=within_word), pairs)
        rows = pair_rows(model, pairs, scores)
    labels = {"suite": paradigm.suite, "phenomenon": paradigm.phenomenon, "file": paradigm.file}
    return [
        beside(
            {"task": paradigm.task, "item": item.number, **row, **labels, "line": item.line},
            item.columns,
        )
        for item, row in zip(paradigm.items, rows, strict=True)
    ]


def method_of(model: LanguageModel, within_word: bool) -> str:
    """Name the score by which a model's sentences are compared."""
    if model.objective == "causal":
        return "log-likelihood"
    return f"{'within-word' if within_word else 'original'} pseudo-log-likelihood"
