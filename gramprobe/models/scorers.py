"""The log-probability of chosen pieces of a text, under a masked or a left-to-right model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gramprobe.messages import progress_bar
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.next_tokens import Ids, token_log_probabilities
from gramprobe.models.pseudo_likelihood import Request, pseudo_log_likelihoods
from gramprobe.models.tokenising import Pieces, Span

__all__ = ["CausalScorer", "MaskedScorer", "Request", "Scorer", "log_likelihoods", "scorer_for"]


class Scorer(Protocol):
    """A way to score the texts that `LanguageModel.pieces` has tokenised."""

    def positions(self, pieces: Pieces, span: Span | None = None) -> list[int]:
        """Give the positions whose scores tell how well a span of characters suits its text.

        With no span, give those of the whole text.
        """

    def log_likelihoods(
        self, requests: Sequence[Request], within_word: bool, progress: bool = False
    ) -> np.ndarray:
        """Sum the natural log-probabilities of the pieces at each request's positions."""


@dataclass(frozen=True)
class MaskedScorer:
    """Pseudo-log-likelihood: each piece is masked in turn, and predicted from both sides."""

    model: LanguageModel

    def positions(self, pieces: Pieces, span: Span | None = None) -> list[int]:
        """Give the span's own positions, from which the rest of the text is in sight."""
        return pieces.within(span)

    def log_likelihoods(
        self, requests: Sequence[Request], within_word: bool, progress: bool = False
    ) -> np.ndarray:
        """Sum each request's scores. `within_word` also masks the later pieces of a word."""
        return pseudo_log_likelihoods(self.model, requests, within_word, progress)


@dataclass(frozen=True)
class CausalScorer:
    """Log-likelihood by the chain rule: each piece is predicted from those before it."""

    model: LanguageModel

    def positions(self, pieces: Pieces, span: Span | None = None) -> list[int]:
        """Give the positions from the span to the text's end.

        An adjective can't be seen to disagree until its noun has been read.
        """
        return [at for at in pieces.within() if span is None or pieces.offsets[at][1] > span[0]]

    def log_likelihoods(
        self, requests: Sequence[Request], within_word: bool, progress: bool = False
    ) -> np.ndarray:
        """Sum each request's scores. Later pieces are never seen, whatever `within_word` says."""
        askers: dict[Ids, list[int]] = defaultdict(list)
        for number, (pieces, positions) in enumerate(requests):
            if not positions:
                continue
            if min(positions) < 1:
                raise ValueError("Nothing precedes position 0. Tokenise with `model.pieces`.")
            askers[tuple(pieces.ids[: max(positions) + 1])].append(number)
        sums = np.zeros(len(requests))
        with progress_bar(total=len(askers), desc="Scoring", unit="text", wanted=progress) as bar:
            for ids, scores in token_log_probabilities(self.model.network, set(askers)):
                for number in askers[ids]:
                    sums[number] = scores[np.subtract(requests[number].positions, 1)].sum(
                        dtype=float
                    )
                bar.update(1)
        return sums


def scorer_for(model: LanguageModel) -> Scorer:
    """Give the scorer that suits the model's objective."""
    return CausalScorer(model) if model.objective == "causal" else MaskedScorer(model)


def log_likelihoods(
    model: LanguageModel, requests: Sequence[Request], within_word: bool, progress: bool = False
) -> np.ndarray:
    """Sum the natural log-probabilities at each request's positions, under any model."""
    return scorer_for(model).log_likelihoods(requests, within_word, progress)
