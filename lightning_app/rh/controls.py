"""What a probe's score is read against: right-branching trees, and an untrained encoder."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace

import numpy as np

from datamodules.parsing.batches import TreeSet
from gramprobe.results.files import Row
from gramprobe.syntax.tree_scores import (
    MEASURES,
    difference,
    estimate,
    outcome_items,
    sentence_outcomes,
)
from gramprobe.treebanks.parse import Parse, Phrase
from lightning_app.rh.ablation import Ablation

RIGHT_BRANCHING = "right-branching"
_NEED_LABELS = ("labelled_em", "levenshtein")


def right_branching_tables(trees: TreeSet) -> tuple[list[Row], list[Row]]:
    """Score right-branching trees on the unlabelled measures, and return the rows and the items."""
    gold = {at: trees.parses[number] for at, number in enumerate(trees.numbers["te"], 1)}
    outcomes = np.array([sentence_outcomes(_right_branching(g), g) for g in gold.values()], float)
    place = {"model": RIGHT_BRANCHING, "task": "test"}
    rows = [
        {**place, "metric": measure, **asdict(estimate(outcomes, measure))}
        for measure in MEASURES
        if measure not in _NEED_LABELS
    ]
    unscored = dict.fromkeys(_NEED_LABELS)
    return rows, [{**place, **item, **unscored} for item in outcome_items(gold, outcomes)]


def _right_branching(gold: Parse) -> list[str]:
    """Give the symbols of the right-branching tree over a sentence's words."""
    words = len(gold.words)
    return replace(
        gold, phrases=[Phrase(start, words, "X") for start in range(words - 1)]
    ).symbols()


def margin_rows(ablations: Mapping[str, Ablation]) -> Iterator[Row]:
    """Give what each source adds, paired on the test sentences.

    That is BERT over an untrained one, and each combination over itself without one of its sources.
    """
    outcomes = {name: ablation.outcomes() for name, ablation in ablations.items()}
    for name, own in outcomes.items():
        parts = name.split("+")
        without = ["+".join(part for part in parts if part != left_out) for left_out in parts]
        for other in [*without, *["untrained"] * (name == "bert")]:
            for measure in MEASURES if other in outcomes else ():
                margin = difference(own[measure], outcomes[other][measure], measure)
                place = {"model": name, "other": other, "task": "margin"}
                yield {**place, "metric": measure, **asdict(margin)}
