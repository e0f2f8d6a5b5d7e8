"""Fill-mask examples during training."""

from typing import Any

from lightning.pytorch import Trainer

from callbacks.measure import Measure
from gramprobe.models.guesses import PAPER_EXAMPLES, fill_mask
from gramprobe.models.language_model import LanguageModel
from gramprobe.results.files import Row


class FillMask(Measure):
    """The model's best guesses in a few sentences.

    Args:
        texts: Sentences with a `[MASK]`. With none, the sibling paper's two.
        top: Guesses for each mask.
    """

    def __init__(self, texts: list[str] | None = None, top: int = 3) -> None:
        self.texts, self.top = texts or list(PAPER_EXAMPLES), top

    def measure(self, trainer: Trainer, model: LanguageModel, data: Any) -> list[Row]:
        row = {"task": "fill_mask", "metric": "probability"}
        return [
            {**row, "text": text, "rank": rank, "guess": guess, "value": probability}
            for text in self.texts
            for guesses in fill_mask(model, text, self.top)
            for rank, (guess, probability) in enumerate(guesses, 1)
        ]
