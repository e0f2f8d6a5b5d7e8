"""What a probe's score is read against: right-branching trees, and an untrained encoder."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace

import numpy as np

from datamodules.parsing.batches import TreeSet
from gramprobe.results.files import Row
from gramprobe.syntax.tree_scores import MEASURES, difference, estimate, sentence_outcomes
from gramprobe.treebanks.parse import Phrase
from lightning_app.rh.ablation import Ablation

RIGHT_BRANCHING = "right-branching"


def right_branching_rows(trees: TreeSet) -> Iterator[Row]:
    """They have no labels, so only the unlabelled measures apply."""
    outcomes = []
    for gold in (trees.parses[number] for number in trees.numbers["te"]):
        words = len(gold.words)
        tree = replace(gold, phrases=[Phrase(start, words, "X") for start in range(words - 1)])
        outcomes.append(sentence_outcomes(tree.symbols(), gold))
    for measure in ("integrity", "unlabelled_em", "bracket_f1"):
        score = estimate(np.array(outcomes, float), measure)
        yield {"model": RIGHT_BRANCHING, "task": "test", "metric": measure, **asdict(score)}


def margin_rows(ablations: Mapping[str, Ablation]) -> Iterator[Row]:
    """What a source adds, paired on the test sentences: BERT over an untrained one, and each
    combination over itself without one of its sources."""
    for name, ablation in ablations.items():
        parts = name.split("+")
        without = ["+".join(part for part in parts if part != left_out) for left_out in parts]
        for other in [*without, *["untrained"] * (name == "bert")]:
            for measure in MEASURES if other in ablations else ():
                margin = difference(
                    ablation.outcomes(measure), ablations[other].outcomes(measure), measure
                )
                yield {
                    "model": name,
                    "other": other,
                    "task": "margin",
                    "metric": measure,
                    **asdict(margin),
                }
