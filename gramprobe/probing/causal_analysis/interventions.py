"""What a model loses when a category is taken out of it, beside random changes of the same size."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate

import numpy as np

from gramprobe.measures.likelihood import score_sentences
from gramprobe.measures.pairs import Pair
from gramprobe.measures.preferences import pair_outcomes, summarise
from gramprobe.messages import progress_bar
from gramprobe.models.editing import Edit, editing
from gramprobe.models.language_model import LanguageModel
from gramprobe.probing.causal_analysis.ablation import ablating, random_like
from gramprobe.probing.causal_analysis.erasure import Tokens, random_erasures, scrub
from gramprobe.probing.ranking import top_neurons
from gramprobe.probing.word_activations import word_readings
from gramprobe.probing.word_tasks import WordTask
from gramprobe.results.files import Row
from gramprobe.stats.repeats import over_repeats, share_over_repeats

_SCRUBBED_TOKENS = 30_000  # They pass through the model at once.


@dataclass(frozen=True)
class Intervention:
    """`size` is the neurons held, or the directions erased in each layer."""

    name: str
    size: int
    targeted: Edit
    random: Sequence[Edit]


@dataclass(frozen=True)
class Behaviour:
    """The tests that a model takes under each intervention."""

    pairs: Sequence[Pair]
    texts: Sequence[str]

    def of(self, model: LanguageModel) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each measure, its sentences' sums and weights."""
        agreement = summarise(model, self.pairs, pair_outcomes(model, self.pairs))
        scores = [score for score in score_sentences(model, self.texts) if score.pll is not None]
        losses, pieces = np.array([(-(score.pll or 0), score.subwords) for score in scores]).T
        return {"agreement": (agreement.earned, agreement.weights), "log_pppl": (losses, pieces)}


def ablation(
    site: str, weights: np.ndarray, means: np.ndarray, mass: float, draws: int
) -> Intervention:
    """`weights` are those of the site's probes, one for each seed."""
    top = top_neurons(np.abs(weights).mean(0), mass)
    others = [ablating(random_like(top, means.shape[1], r), means) for r in _randoms(draws)]
    return Intervention(f"ablation/{site}", len(top), ablating(top, means), others)


def erasure(site: str, model: LanguageModel, words: WordTask, draws: int) -> Intervention:
    training = [word for word in words.words if word.split == "tr"]
    readings = word_readings(model, training, masked=site == "masked")
    count = sum(total <= _SCRUBBED_TOKENS for total in accumulate(len(r.ids) for r in readings))
    classes, labels = np.unique([word.label for word in training[:count]], return_inverse=True)
    # The tests mask words, so the eraser must have met masks.
    unlabelled = word_readings(model, training[: count // 4], masked=True) if site == "word" else []
    inputs = [np.array(reading.ids) for reading in (*readings[:count], *unlabelled)]
    tokens = Tokens(inputs, [reading.positions for reading in readings[:count]])
    others = random_erasures(model.network, tokens, labels, _randoms(draws))
    return Intervention(
        f"erasure/{site}", len(classes) - 1, scrub(model.network, tokens, labels), others
    )


def _randoms(draws: int) -> list[np.random.Generator]:
    return [np.random.default_rng(draw) for draw in range(draws)]


def intervention_rows(
    model: LanguageModel, behaviour: Behaviour, interventions: Sequence[Intervention]
) -> Iterator[Row]:
    def under(edit: Edit) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        with editing(model.network, edit):
            return behaviour.of(model)

    for measure, (sums, weights) in behaviour.of(model).items():
        yield {"task": "causal/intact", **_score(measure, "", sums, weights)}
    for each in interventions:
        edits = progress_bar([each.targeted, *each.random], each.name, leave=False)
        (targeted, *random), place = map(under, edits), {"task": f"causal/{each.name}"}
        yield {**place, "metric": "size", "value": each.size}
        for measure, (sums, weights) in targeted.items():
            controls = np.stack([draw[measure][0] for draw in random])
            yield {**place, **_score(measure, "", sums, weights)}
            yield {**place, **_score(measure, "_random", controls, weights)}
            beyond, p = over_repeats(sums - controls, weights)
            yield {**place, "metric": f"{measure}_beyond_random", **asdict(beyond), "p": p}


def _score(measure: str, suffix: str, sums: np.ndarray, weights: np.ndarray) -> Row:
    if measure == "agreement":
        return {"metric": f"agreement{suffix}", **asdict(share_over_repeats(sums, weights))}
    return {"metric": f"perplexity{suffix}", **asdict(over_repeats(sums, weights)[0].exp())}
