"""What a model loses when a category is taken out of it, beside random changes of the same size."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from math import nan
from typing import Any

import numpy as np

from gramprobe.errors import UserError
from gramprobe.measures.comparison import compare_pairs
from gramprobe.measures.likelihood import SentenceScore, score_sentences
from gramprobe.measures.pairs import Pair
from gramprobe.messages import progress_bar
from gramprobe.models.editing import editing
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.packed_layers import Edit
from gramprobe.probing.removal import Removal
from gramprobe.probing.scores import item_rows
from gramprobe.stats.intervals import SHARE_DIFFERENCE
from gramprobe.stats.repeats import holm, over_repeats, share_over_repeats
from gramprobe.storage.tables import Row

# Each column of a pair's item, with the cell of `compare_pairs` that it holds.
_PAIR_COLUMNS = {
    "text": "text",
    "bad": "bad",
    "context": "cluster",
    "weight": "weight",
    "right": "score",
}


@dataclass(frozen=True)
class Outcomes:
    """What a model made of the tests: a row for each pair, and each sentence's score."""

    pairs: Sequence[Row]
    scores: Sequence[SentenceScore]

    def sums(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Give, for each measure, its sentences' sums and weights."""
        scored = [pair for pair in self.pairs if pair["score"] is not None]
        _, sentences = np.unique([pair["cluster"] for pair in scored], return_inverse=True)
        weights, right = np.array([(pair["weight"], pair["score"]) for pair in scored]).T
        losses, pieces = np.array([(-(s.pll or 0), s.subwords) for s in self.scores]).T
        return {
            "agreement": (np.bincount(sentences, weights * right), np.bincount(sentences, weights)),
            "log_pppl": (losses, pieces),
        }

    def column(self, name: str) -> list[Any]:
        """Give one cell of each pair's row."""
        return [pair[name] for pair in self.pairs]


@dataclass(frozen=True)
class Behaviour:
    """The pairs of the agreement test, and the sentences for pseudo-perplexity."""

    pairs: Sequence[Pair]
    texts: Sequence[str]

    def of(self, model: LanguageModel) -> Outcomes:
        """Put the model through both tests."""
        pairs = compare_pairs(model, self.pairs)
        if all(pair["score"] is None for pair in pairs):
            raise UserError(
                f"No pair is left to score within the model's {model.max_length} tokens."
            )
        scores = [score for score in score_sentences(model, self.texts) if score.pll is not None]
        return Outcomes(pairs, scores)

    def items(self, place: Row, taken: Outcomes, controls: Sequence[Outcomes]) -> list[Row]:
        """Give a row for each pair and each sentence, with a column for each random control."""
        pairs = {ours: taken.column(theirs) for ours, theirs in _PAIR_COLUMNS.items()}
        pairs |= {f"right_random_{n}": draw.column("score") for n, draw in enumerate(controls)}
        sentences = {
            "text": [score.text for score in taken.scores],
            "subwords": [score.subwords for score in taken.scores],
            "pll": [score.pll for score in taken.scores],
            **{f"pll_random_{n}": [s.pll for s in draw.scores] for n, draw in enumerate(controls)},
        }
        return [
            *item_rows({**place, "measure": "agreement"}, pairs),
            *item_rows({**place, "measure": "perplexity"}, sentences),
        ]


def removal_tables(
    name: str, model: LanguageModel, behaviour: Behaviour, removals: Sequence[Removal]
) -> tuple[list[Row], list[Row]]:
    """Test the model intact and under each removal, and give result rows and item rows."""
    model = model.remembering()

    def under(edit: Edit) -> Outcomes:
        """Take the tests while the edit is at work."""
        with editing(model.network, edit):
            return behaviour.of(model)

    intact, place = behaviour.of(model), {"model": name, "task": "causal/intact"}
    rows = [{**place, **_score(measure, "", *sums)} for measure, sums in intact.sums().items()]
    items = behaviour.items(place, intact, [])
    for each in removals:
        edits = progress_bar([each.targeted, *each.random], each.name, leave=False)
        (targeted, *random), place = (
            map(under, edits),
            {"model": name, "task": f"causal/{each.name}"},
        )
        rows.append({**place, "metric": "size", "value": each.size})
        rows += ({**place, **row} for row in _beside_controls(targeted, random))
        items += behaviour.items(place, targeted, random)
    return rows, items


def with_corrected_p(rows: Sequence[Row]) -> list[Row]:
    """Add Holm's p to the falls in agreement, over all the models and removals."""
    tested = [at for at, row in enumerate(rows) if row["metric"] == "agreement_beyond_random"]
    adjusted = dict(zip(tested, holm([rows[at].get("p", nan) for at in tested]), strict=True))
    return [
        row | {"p_holm": adjusted[at]} if at in adjusted else row for at, row in enumerate(rows)
    ]


def _beside_controls(targeted: Outcomes, random: Sequence[Outcomes]) -> Iterator[Row]:
    """Yield each measure under the removal, under its controls, and their difference."""
    for measure, (sums, weights) in targeted.sums().items():
        controls = np.stack([draw.sums()[measure][0] for draw in random])
        yield _score(measure, "", sums, weights)
        yield _score(measure, "_random", controls, weights)
        limits = SHARE_DIFFERENCE if measure == "agreement" else None
        beyond, p = over_repeats(sums - controls, weights, limits)
        yield {"metric": f"{measure}_beyond_random", **asdict(beyond), "p": p}


def _score(measure: str, suffix: str, sums: np.ndarray, weights: np.ndarray) -> Row:
    """Make the row of one measure from its sentences' sums and weights."""
    if measure == "agreement":
        return {"metric": f"agreement{suffix}", **asdict(share_over_repeats(sums, weights))}
    return {"metric": f"perplexity{suffix}", **asdict(over_repeats(sums, weights)[0].exp())}
