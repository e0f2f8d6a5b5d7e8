"""The callbacks that take a measure during training."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import torch
from lightning.pytorch import LightningModule, Trainer

from callbacks.run_log import record_history, record_items, record_results
from callbacks.schedule import StepCallback, is_measured, is_permanent
from gramprobe.measures.guesses import PAPER_EXAMPLES, best_guesses
from gramprobe.measures.kinds import agreement
from gramprobe.measures.kinds.perplexity import Perplexity
from gramprobe.measures.measure import prepare, scale_of, take
from gramprobe.measures.specs import build_measure
from gramprobe.measures.summaries import summarise_items
from gramprobe.messages import caution, showing_progress
from gramprobe.models.language_model import KnownPieces, LanguageModel
from gramprobe.storage.tables import Row

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Examination(StepCallback):
    """Examines the model at epoch ends and permanent checkpoints, and under `validate` and `test`.

    The model is in eval mode meanwhile, and the random state is left as it was.
    """

    def rows(self, trainer: Trainer, model: LanguageModel) -> list[Row]:
        """Give the result rows of the model as it is now."""
        raise NotImplementedError

    def on_step(self, trainer: Trainer, module: LightningModule) -> None:
        """Examine the model if this step is one of those that are measured."""
        if is_measured(trainer):
            self._record(trainer, module, trainer.global_step)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Examine the checkpoint that `validate` loaded."""
        self._record(trainer, pl_module, pl_module.language_model.step)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Examine the checkpoint that `test` loaded."""
        self._record(trainer, pl_module, pl_module.language_model.step)

    def _record(self, trainer: Trainer, module: Any, step: int) -> None:
        """Examine the model in eval mode, and log the rows."""
        model, was_training = replace(module.language_model, step=step), module.training
        module.eval()
        try:
            with torch.random.fork_rng(devices=[]), showing_progress(False):
                rows = self.rows(trainer, model)
        finally:
            module.train(was_training)
        record_results(trainer, [{"synthetic": model.synthetic, **row} for row in rows], step)


class Measure(Examination):
    """Logs a measure's mean, interval and baseline, and keeps its items at each checkpoint.

    Args:
        measure: A measure, or an entry of a recipe's `measures`.
    """

    def __init__(self, measure: Any) -> None:
        self.measure = build_measure(measure) if isinstance(measure, str | dict) else measure
        self._pieces: KnownPieces = {}

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Prepare the measure, unless the run has done so."""
        if not hasattr(self, "_materials"):
            self.prepare_for(trainer.datamodule)  # type: ignore[attr-defined]

    def prepare_for(self, data: Any) -> None:
        """Let the measure read its input. A run does so before it writes anything."""
        self._materials = data.materials
        prepare(self.measure, self._materials)

    def rows(self, trainer: Trainer, model: LanguageModel) -> list[Row]:
        """Take the measure on all ranks together."""
        materials = replace(self._materials, share=partial(across_ranks, trainer))
        if type(self.measure).__module__.startswith("gramprobe."):  # A user's may edit the pieces.
            model = model.remembering(self._pieces)
        items = take(self.measure, model, materials)
        stamped = [{"step": model.step, **item} for item in items]
        if trainer.state.fn == "fit" and is_permanent(trainer):
            record_history(trainer, stamped)
        if trainer.state.fn != "fit" or trainer.global_step >= trainer.max_steps:
            record_items(trainer, stamped)
        synthetic = model.synthetic or getattr(self.measure, "synthetic", False)
        rows = summarise_items(scale_of(self.measure), items)
        return [{**row, "synthetic": synthetic} for row in rows]


def across_ranks(
    trainer: Trainer, work: Callable[[Sequence[Item]], list[Outcome]], items: Sequence[Item]
) -> list[Outcome]:
    """Return `work(items)`, shared among the ranks with no item repeated as padding."""
    rank, ranks = trainer.global_rank, trainer.world_size
    own = work(items[len(items) * rank // ranks : len(items) * (rank + 1) // ranks])
    if ranks == 1:
        return own
    shares: list[Any] = [None] * ranks
    with torch.inference_mode(False):  # Gloo can't write into inference tensors.
        torch.distributed.all_gather_object(shares, own)
    return [result for share in shares for result in share]


class PseudoPerplexity(Measure):
    """The perplexity of held-out text, which is never spoiled.

    Args:
        sentences: How many held-out sentences to score.
    """

    def __init__(self, sentences: int = 200) -> None:
        super().__init__(Perplexity(sentences))


class Agreement(Measure):
    """The agreement that `data.agreement` names, in the contexts of `data.treebank`.

    Args:
        per_gender: Contexts of each gender, or other value. With none, all of them.
    """

    def __init__(self, per_gender: int | None = 100) -> None:
        super().__init__(agreement.Agreement(sample=per_gender))

    def prepare_for(self, data: Any) -> None:
        """Build the pairs, or say why there can be none."""
        self._materials, self._why_not = data.materials, getattr(data, "why_no_treebank", None)
        if self._why_not:
            caution(
                f"{self._why_not} So agreement isn't measured. If it is Russian, check --encoding."
            )
        else:
            super().prepare_for(data)

    def rows(self, trainer: Trainer, model: LanguageModel) -> list[Row]:
        """Take the test, if there is one."""
        return [] if self._why_not else super().rows(trainer, model)


class FillMask(Examination):
    """Records the model's best guesses in a few sentences.

    Args:
        texts: Sentences with a `[MASK]`. With none, the sibling paper's two.
        top: Guesses for each mask.
    """

    def __init__(self, texts: list[str] | None = None, top: int = 3) -> None:
        """Keep the sentences and the number of guesses."""
        self.texts, self.top = texts or list(PAPER_EXAMPLES), top

    def rows(self, trainer: Trainer, model: LanguageModel) -> list[Row]:
        """Give a row for each guess. A left-to-right model has no mask, and so no rows."""
        is_foreign = getattr(trainer.datamodule, "why_no_treebank", None)  # type: ignore[attr-defined]
        if model.objective == "causal" or (is_foreign and self.texts == list(PAPER_EXAMPLES)):
            return []
        row = {"task": "fill_mask", "metric": "probability"}
        return [
            {**row, "text": text, "rank": rank, "guess": guess, "value": probability}
            for text in self.texts
            for guesses in best_guesses(model, text, self.top)
            for rank, (guess, probability) in enumerate(guesses, 1)
        ]
