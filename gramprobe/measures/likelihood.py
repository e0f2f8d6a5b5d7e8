"""Pseudo-log-likelihood of sentences, and pseudo-perplexity of a corpus."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from gramprobe.models.language_model import LanguageModel
from gramprobe.models.pseudo_likelihood import Request, pseudo_log_likelihoods
from gramprobe.models.tokenising import tokenize
from gramprobe.results.files import Row
from gramprobe.text.normalising import normalise
from gramprobe.text.words import count_words


@dataclass(frozen=True)
class SentenceScore:
    """A sentence's log-likelihood: a natural logarithm, or None past the model's length."""

    text: str
    pll: float | None
    subwords: int
    words: int
    unknown: int

    def item(self) -> Row:
        """Give the sentence as an item of perplexity, whose `score` is the loss per subword."""
        if self.pll is None or not self.subwords:
            reason = "too long for the model" if self.subwords else "blank to the model"
            return {**asdict(self), "score": None, "weight": None, "left_out": reason}
        loss = -self.pll / self.subwords
        return {**asdict(self), "score": loss, "weight": self.subwords, "left_out": None}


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
