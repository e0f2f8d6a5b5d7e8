"""Perplexity of a run's held-out text, as a measure."""

from functools import partial
from typing import TYPE_CHECKING

from gramprobe.errors import UserError
from gramprobe.measures.measure import Materials
from gramprobe.results.files import Row

if TYPE_CHECKING:
    from gramprobe.models.language_model import LanguageModel


class Perplexity:
    """The perplexity of unchanged held-out text: for a masked model, its pseudo-perplexity.

    Args:
        sentences: How many held-out sentences to score. With none, all of them.
    """

    name, metric, scale, higher_is_better = "held_out", "pppl", "log", False

    def __init__(self, sentences: int | None = None) -> None:
        if sentences is not None and sentences < 1:
            raise UserError(f"Perplexity needs at least one sentence, not {sentences}.")
        self.sentences = sentences

    def prepare(self, materials: Materials) -> None:
        """Take the name that fits the run's objective."""
        self.description = "pseudo-" * (materials.objective == "masked") + "perplexity"

    def items(self, model: "LanguageModel", materials: Materials) -> list[Row]:
        """Give each sentence's mean loss, weighted by its subwords."""
        from gramprobe.measures.likelihood import score_sentences

        texts = materials.held_out()[: self.sentences]
        return [each.item() for each in materials.share(partial(score_sentences, model), texts)]
