"""How often a model prefers the grammatical member of a pair, and how often frequency does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gramprobe.errors import UserError
from gramprobe.measures.pairs import Pair
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.pseudo_likelihood import Request, pseudo_log_likelihoods
from gramprobe.models.tokenising import tokenize
from gramprobe.stats.intervals import Estimate, bootstrap_ratio, wilson


@dataclass(frozen=True)
class Agreement:
    """`earned` and `weights` are sums for each sentence, for paired tests between models."""

    accuracy: Estimate
    baseline: float
    pairs: int
    left_out: int
    earned: np.ndarray
    weights: np.ndarray


def pair_outcomes(
    model: LanguageModel, pairs: Sequence[Pair], progress: bool = False
) -> list[float]:
    """1 where the good member scores higher, 0.5 for a tie, NaN for a pair that is too long."""
    requests = _requests(model, pairs)
    limit = model.max_length
    fits = [len(request.pieces.ids) <= limit for request in requests]
    # Equal inputs are scored once, so that rounding can't break a true tie.
    keys = [(tuple(request.pieces.ids), tuple(request.positions)) for request in requests]
    distinct = {key: requests[at] for at, key in enumerate(keys) if fits[at]}
    sums = pseudo_log_likelihoods(model, list(distinct.values()), True, progress)
    if not np.isfinite(sums).all():
        raise UserError("The model gives scores that are not numbers: its training diverged.")
    scores = dict(zip(distinct, sums, strict=True))
    return list(_wins(np.array([scores.get(key, np.nan) for key in keys])))


def summarise(model: LanguageModel, pairs: Sequence[Pair], outcomes: Sequence[float]) -> Agreement:
    scored = ~np.isnan(outcomes)
    weights = _weights(pairs, scored)
    kept = np.flatnonzero(weights).tolist()
    if not kept:
        raise UserError(f"No pair is left to score within the model's {model.max_length} tokens.")
    weights, wins = weights[kept], np.asarray(outcomes)[kept]
    blind = _frequency_outcomes(model, [pairs[at] for at in kept])
    _, items = np.unique([pairs[at].item for at in kept], return_inverse=True)
    earned, item_weights = np.bincount(items, weights * wins), np.bincount(items, weights)
    balanced = pairs[0].contrast is not None
    return Agreement(
        accuracy=bootstrap_ratio(earned, item_weights)
        if balanced
        else wilson(wins.sum(), len(wins)),
        baseline=round(float(np.average(blind, weights=weights)), 12),
        pairs=len(kept),
        left_out=len(pairs) - len(kept),
        earned=earned,
        weights=item_weights,
    )


def _requests(model: LanguageModel, pairs: Sequence[Pair]) -> list[Request]:
    choices = [choice for pair in pairs for choice in (pair.good, pair.bad)]
    tokenised = tokenize(model.tokenizer, [choice.text for choice in choices])
    return [Request(p, p.within(c.span)) for p, c in zip(tokenised, choices, strict=True)]


def _wins(scores: np.ndarray) -> np.ndarray:
    return (np.sign(scores[::2] - scores[1::2]) + 1) / 2


def _weights(pairs: Sequence[Pair], scored: np.ndarray) -> np.ndarray:
    """Balance over the pairs that were scored, so that leaving some out can't tilt the test."""
    counts = Counter(pair.contrast for pair, kept in zip(pairs, scored, strict=True) if kept)
    weights = scored.astype(float)
    for at in np.flatnonzero(scored).tolist():
        if contrast := pairs[at].contrast:
            weights[at] = 1 / counts[contrast] if counts[contrast[1], contrast[0]] else 0
    return weights


def _frequency_outcomes(model: LanguageModel, pairs: Sequence[Pair]) -> np.ndarray:
    """The outcomes of a scorer that knows only how frequent each subword is."""
    if pairs[0].contrast:
        forms = [form for pair in pairs for form in pair.contrast or ()]
        scored = [[p.ids[at] for at in p.within()] for p in tokenize(model.tokenizer, forms)]
    else:
        scored = [[r.pieces.ids[at] for at in r.positions] for r in _requests(model, pairs)]
    counts = np.ones(len(model.tokenizer))
    if model.token_counts:
        counts += model.token_counts
    else:
        # Without the training text, count what both members share: that can't tell the answer.
        for good, bad in zip(scored[::2], scored[1::2], strict=True):
            np.add.at(counts, list((Counter(good) & Counter(bad)).elements()), 1)
    log_frequency = np.log(counts / counts.sum())
    return _wins(np.array([log_frequency[sorted(ids)].sum() for ids in scored]))
