"""The balanced agreement test during training."""

from dataclasses import asdict
from functools import partial
from typing import Any

from lightning.pytorch import LightningModule, Trainer

from callbacks.measure import Measure, across_ranks
from gramprobe.measures.preferences import pair_outcomes, summarise
from gramprobe.models.language_model import LanguageModel
from gramprobe.results.files import Row


class Agreement(Measure):
    """The agreement that `data.agreement` names, in the contexts of `data.treebank`.

    Args:
        per_gender: Contexts of each gender, or other value. With none, all of them.
    """

    def __init__(self, per_gender: int | None = 100) -> None:
        self.per_gender = per_gender

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._pairs = trainer.datamodule.agreement_pairs(self.per_gender)  # type: ignore[attr-defined]

    def measure(self, trainer: Trainer, model: LanguageModel, data: Any) -> list[Row]:
        outcomes = across_ranks(trainer, partial(pair_outcomes, model), self._pairs)
        result = summarise(model, self._pairs, outcomes)
        synthetic = model.synthetic or data.agreement_treebank.synthetic
        row = {"task": "agreement", "synthetic": synthetic, "detail": data.target.description}
        return [
            {**row, "metric": "accuracy", **asdict(result.accuracy)},
            {**row, "metric": "baseline", "value": result.baseline, "n": result.accuracy.n},
        ]
