"""Pseudo-log-likelihood of sentences, and pseudo-perplexity of a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gramprobe.errors import UserError
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.pseudo_likelihood import Request, pseudo_log_likelihoods
from gramprobe.models.tokenising import tokenize
from gramprobe.stats.intervals import Estimate, bootstrap_ratio
from gramprobe.text.normalising import normalise
from gramprobe.text.words import count_words


@dataclass(frozen=True)
class SentenceScore:
    """`pll` is a natural logarithm, and None for a sentence past the model's length."""

    text: str
    pll: float | None
    subwords: int
    words: int
    unknown: int


def score_sentences(
    model: LanguageModel, texts: Sequence[str], within_word: bool = False, progress: bool = False
) -> list[SentenceScore]:
    """Mask each subword in turn and sum the log-probabilities of the true ones.

    `within_word` also masks the later pieces of the same word.
    """
    texts = [normalise(text) for text in texts]
    tokenised, limit = tokenize(model.tokenizer, texts), model.max_length
    requests = [Request(p, p.within() if len(p.ids) <= limit else []) for p in tokenised]
    sums = pseudo_log_likelihoods(model, requests, within_word, progress)
    unknown = model.tokenizer.unk_token_id
    return [
        SentenceScore(
            text=text,
            pll=float(pll) if len(pieces.ids) <= limit else None,
            subwords=len(pieces.within()),
            words=count_words(text),
            unknown=sum(pieces.ids[at] == unknown for at in pieces.within()),
        )
        for text, pieces, pll in zip(texts, tokenised, sums, strict=True)
    ]


def pseudo_perplexities(scores: Sequence[SentenceScore]) -> dict[str, Estimate]:
    """exp(−sum / N) over all scored sentences, for N = subwords and N = words."""
    scored = [(-s.pll, s.subwords, s.words) for s in scores if s.pll is not None and s.subwords]
    if not any(words for _, _, words in scored):
        raise UserError("Nothing to score: every line has no words or is too long for the model.")
    losses, subwords, words = np.array(scored).T
    return {
        "pppl": bootstrap_ratio(losses, subwords).exp(),
        "pppl_per_word": bootstrap_ratio(losses, words).exp(),
    }
