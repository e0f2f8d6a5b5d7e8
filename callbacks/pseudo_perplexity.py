"""Pseudo-perplexity during training."""

from dataclasses import asdict
from functools import partial
from typing import Any

from lightning.pytorch import Trainer

from callbacks.measure import Measure, across_ranks
from gramprobe.errors import UserError
from gramprobe.measures.likelihood import pseudo_perplexities, score_sentences
from gramprobe.models.language_model import LanguageModel
from gramprobe.results.files import Row


class PseudoPerplexity(Measure):
    """Pseudo-perplexity of held-out text, which is never spoiled.

    Args:
        sentences: How many held-out sentences to score.
    """

    def __init__(self, sentences: int = 200) -> None:
        if sentences < 1:
            raise UserError(f"PseudoPerplexity needs at least one sentence, not {sentences}.")
        self.sentences = sentences

    def measure(self, trainer: Trainer, model: LanguageModel, data: Any) -> list[Row]:
        texts = data.prepared.held_out[: self.sentences]
        scores = across_ranks(trainer, partial(score_sentences, model), texts)
        return [
            {"task": "held_out", "metric": metric, **asdict(estimate)}
            for metric, estimate in pseudo_perplexities(scores).items()
        ]
