"""The comparison of two sentences: which a model prefers, and which frequency alone does."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from os.path import commonprefix
from typing import Any

import numpy as np
import torch

from gramprobe.collector import uncollected
from gramprobe.errors import UserError
from gramprobe.measures.pairs import Pair, balancing_weights
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.scorers import Request, log_likelihood_tensor, log_likelihoods
from gramprobe.models.tokenising import tokenize
from gramprobe.storage.tables import Row

Scores = tuple[float, float]  # Of a pair's good and bad member; NaN where it is not scored.
TOO_LONG = "too long for the model"
_LINES_AT_ONCE = 10_000
_PAIRS_IN_A_GRAPH = 32
_FIGURES = ("score", "good_score", "bad_score", "baseline", "margin", "margin_baseline")


def compare_pairs(
    model: LanguageModel, pairs: Sequence[Pair], within_word: bool = True
) -> list[Row]:
    """Give a row for each pair, with both members' log-likelihoods and the outcome as `score`."""
    model = model.remembering()
    return pair_rows(model, pairs, pair_scores(model, pairs, within_word=within_word))


def pair_scores(
    model: LanguageModel, pairs: Sequence[Pair], progress: bool = False, within_word: bool = True
) -> list[Scores]:
    """Give the log-likelihoods of each pair's members, unless the pair is too long or degenerate."""
    requests = _requests(model, pairs)
    is_sound = np.repeat([not flaw for flaw in _flaws(model, pairs, requests)], 2)
    # Equal inputs are scored once, so that rounding can't break a true tie.
    keys = [(tuple(request.pieces.ids), tuple(request.positions)) for request in requests]
    distinct = {key: requests[at] for at, key in enumerate(keys) if is_sound[at]}
    sums = log_likelihoods(model, list(distinct.values()), within_word, progress)
    if not np.isfinite(sums).all():
        raise UserError("The model gives scores that are not numbers: its training diverged.")
    found = dict(zip(distinct, sums.tolist(), strict=True))
    scores = [found[key] if sound else np.nan for key, sound in zip(keys, is_sound, strict=True)]
    return list(zip(scores[::2], scores[1::2], strict=True))


def margin_terms(
    model: LanguageModel,
    pairs: Sequence[Pair],
    within_word: bool,
    coefficients: Callable[[np.ndarray], np.ndarray],
) -> Iterator[torch.Tensor]:
    """Yield terms, with their gradients, that add up to a weighted sum of the pairs' margins.

    A margin is the good member's log-likelihood less the bad one's, in nats. `coefficients` is
    told which pairs are sound. Calling `backward` on each term keeps few pairs' graph in memory.
    """
    requests = _requests(model, pairs)
    weights = coefficients(np.array([not flaw for flaw in _flaws(model, pairs, requests)]))
    if not (kept := np.flatnonzero(weights).tolist()):
        raise UserError("No pair is left to score: all are degenerate or too long for the model.")
    for start in range(0, len(kept), _PAIRS_IN_A_GRAPH):
        some = kept[start : start + _PAIRS_IN_A_GRAPH]
        asked = [requests[2 * at + member] for at in some for member in (0, 1)]
        sums = log_likelihood_tensor(model, asked, within_word)
        yield (sums[::2] - sums[1::2]) @ torch.from_numpy(weights[some])


@uncollected()
def pair_rows(
    model: LanguageModel, pairs: Sequence[Pair], scores: Sequence[Scores], score: str = "accuracy"
) -> list[Row]:
    """Give an item row for each pair. One that is left out has no `score`, and says why."""
    sums = np.reshape(scores, (-1, 2))
    weights = balancing_weights([pair.contrast for pair in pairs], ~np.isnan(sums).any(1))
    kept = np.flatnonzero(weights).tolist()
    found = _figures(model, [pairs[at] for at in kept], sums[kept], score) if kept else []
    figures, flaws = (
        dict(zip(kept, found, strict=True)),
        _flaws_of(model, pairs, set(range(len(pairs))) - set(kept)),
    )
    rows = []
    for at, pair in enumerate(pairs):
        row = {
            "text": pair.good.text,
            "bad": pair.bad.text,
            **dict(zip(_FIGURES, figures.get(at, [None] * len(_FIGURES)), strict=True)),
            "left_out": None if at in figures else flaws[at] or "its mirror image is left out",
        }
        if pair.good.context or pair.bad.context:
            row["context"] = pair.good.context
        if pair.good.context != pair.bad.context:
            row["bad_context"] = pair.bad.context
        if pair.contrast:
            row["weight"] = float(weights[at])
        if pair.cluster is not None:
            row["cluster"] = pair.cluster
        if pair.contrast:
            row |= {"good_form": pair.contrast[0], "bad_form": pair.contrast[1]}
        rows.append(row)
    return rows


@uncollected()
def _requests(model: LanguageModel, pairs: Sequence[Pair]) -> list[Request]:
    """Say which pieces of each pair's members to score, the good member first.

    A left-to-right model is asked about whole sentences, since a noun may follow its adjective. A
    context is read and never scored.
    """
    choices = [choice for pair in pairs for choice in (pair.good, pair.bad)]
    is_masked = model.objective == "masked"
    spans = [(choice.span if is_masked else None) or choice.text_span for choice in choices]
    tokenised = model.pieces([choice.whole for choice in choices])
    return [Request(p, p.within(span)) for p, span in zip(tokenised, spans, strict=True)]


def _flaws(
    model: LanguageModel, pairs: Sequence[Pair], requests: Sequence[Request]
) -> list[str | None]:
    """Say for each pair why a score of it would mean nothing, or None if it is sound."""
    limit, unknown = model.max_length, model.tokenizer.unk_token_id

    def flaw(pair: Pair, good: Request, bad: Request) -> str | None:
        """Name one pair's flaw."""
        if not (pair.good.text and pair.bad.text and good.positions and bad.positions):
            return "an empty sentence"
        if pair.good.whole == pair.bad.whole:
            return "identical sentences"
        if good.pieces.ids == bad.pieces.ids:
            return "tokenised alike"
        has_unknown = unknown in good.pieces.ids or unknown in bad.pieces.ids
        if has_unknown and unknown in _critical_tokens(pair, good, bad):
            return "an unknown critical word"
        return TOO_LONG if max(len(good.pieces.ids), len(bad.pieces.ids)) > limit else None

    return list(map(flaw, pairs, requests[::2], requests[1::2]))


def _flaws_of(model: LanguageModel, pairs: Sequence[Pair], places: set[int]) -> dict[int, Any]:
    """Give the flaws of the pairs at these places alone, which spares tokenising the others."""
    some = [pairs[at] for at in sorted(places)]
    flaws = _flaws(model, some, _requests(model, some)) if some else []
    return dict(zip(sorted(places), flaws, strict=True))


def _critical_tokens(pair: Pair, good: Request, bad: Request) -> list[int]:
    """List the tokens of the stretch in which a pair's members differ."""
    first, second = pair.good.whole, pair.bad.whole
    start = len(commonprefix([first, second]))
    tail = len(commonprefix([first[start:][::-1], second[start:][::-1]]))
    return [
        request.pieces.ids[at]
        for request, text in ((good, first), (bad, second))
        for at in request.pieces.within((start, len(text) - tail))
    ]


def _figures(
    model: LanguageModel, pairs: Sequence[Pair], sums: np.ndarray, score: str
) -> list[list[float]]:
    """Give the `_FIGURES` of sound pairs, from their log-likelihoods of shape (pairs, 2)."""
    blind, lengths = _by_frequency(model, pairs)
    margins = [own[:, 0] - own[:, 1] for own in (sums, blind)]
    if score == "slor":  # Frequencies alone get exactly 0.
        slor = (sums - blind) / lengths
        found, baseline = slor[:, 0] - slor[:, 1], np.zeros(len(pairs))
    else:  # A tie counts as half a win.
        found, baseline = margins if score == "margin" else (np.sign(margins) + 1) / 2
    return list(np.column_stack([found, sums, baseline, *margins]).tolist())


def token_counts(model: LanguageModel, texts: Sequence[str]) -> list[int]:
    """Count each of the model's tokens in the texts."""
    counts = np.zeros(len(model.tokenizer), int)
    for start in range(0, len(texts), _LINES_AT_ONCE):
        tokenised = model.pieces(texts[start : start + _LINES_AT_ONCE])
        np.add.at(counts, [pieces.ids[at] for pieces in tokenised for at in pieces.within()], 1)
    return list(counts.tolist())


def log_frequencies(model: LanguageModel, counts: np.ndarray | None = None) -> np.ndarray:
    """Give each token's log-probability by its count plus one: in the training text, or as given."""
    smoothed = 1.0 + np.asarray(model.token_counts if counts is None else counts)
    return np.asarray(np.log(smoothed / smoothed.sum()))


def _by_frequency(model: LanguageModel, pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
    """Give each member's log-likelihood by its subwords' frequencies alone, and their number."""
    if pairs[0].contrast:
        forms = [form for pair in pairs for form in pair.contrast or ()]
        distinct = list(dict.fromkeys(forms))
        cut = dict(zip(distinct, tokenize(model.tokenizer, distinct), strict=True))
        scored = [[cut[form].ids[at] for at in cut[form].within()] for form in forms]
    else:
        scored = [[r.pieces.ids[at] for at in r.positions] for r in _requests(model, pairs)]
    counts = None
    if not model.token_counts:
        # Without the training text, count what both members share: that can't tell the answer.
        counts = np.zeros(len(model.tokenizer))
        for good, bad in zip(scored[::2], scored[1::2], strict=True):
            np.add.at(counts, list((Counter(good) & Counter(bad)).elements()), 1)
    log_frequency = log_frequencies(model, counts)
    sums = [log_frequency[sorted(ids)].sum() for ids in scored]
    return np.reshape(sums, (-1, 2)), np.reshape(list(map(len, scored)), (-1, 2))
