"""RH Probe's measures, with their intervals, and each sentence's outcomes."""

from dataclasses import asdict
from typing import Any

import numpy as np
from lightning.pytorch import Callback, Trainer

from callbacks.recording import record_items, record_metrics, record_results
from callbacks.run_log import RunLog
from gramprobe.results.files import Row, write_table
from gramprobe.syntax.tree_scores import MEASURES, OUTCOMES, estimate, outcome_items

_SPLITS = {"validation": "va", "test": "te"}


def _shared(trainer: Trainer, module: Any) -> Row:
    """Give the columns that all of a probe's rows have at this moment."""
    data = trainer.datamodule  # type: ignore[attr-defined]
    return {
        "model": data.sources.name,
        "step": trainer.global_step or module.restored_step,
        "decoder": module.hparams["decoder"],
        "synthetic": data.collection.synthetic,
    }


def record_tree_rows(trainer: Trainer, module: Any, rows: list[Row]) -> None:
    """Log result rows under the probe's sources, decoder and step."""
    shared = _shared(trainer, module)
    record_results(trainer, [shared | row for row in rows], shared["step"])


def record_tree_items(trainer: Trainer, module: Any, computed: dict[str, Any]) -> None:
    """Log a row for each sentence of each task, from its `TreeMetrics`. Training logs none."""
    if trainer.state.fn == "fit":
        return
    shared, trees = _shared(trainer, module), module.trees
    items: list[Row] = []
    for task, scores in computed.items():
        numbers = scores["numbers"].numpy().reshape(-1)  # torchmetrics squeezes a single one.
        places = np.searchsorted(trees.numbers[_SPLITS[task.partition("/")[0]]], numbers) + 1
        gold = {int(at): trees.parses[number] for at, number in zip(places, numbers, strict=True)}
        own = outcome_items(gold, scores["sentences"].numpy())
        items += ({**shared, "task": task, **item} for item in own)
    record_items(trainer, items)


class TreeScores(Callback):
    """Records the loss and the measures at each epoch's end, and under `validate` and `test`.

    Those two also write each sentence to `items.csv`, and a test its bare outcomes to `sentences.csv`.
    """

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        """Log the training loss of the epoch that has just ended."""
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            record_metrics(trainer, {"train/loss": pl_module.epoch_loss()}, trainer.global_step)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Record the validation set's measures."""
        self._record(trainer, pl_module, "validation")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Record the test set's measures and outcomes."""
        outcomes = self._record(trainer, pl_module, "test")
        for logger in trainer.loggers:
            if isinstance(logger, RunLog) and trainer.is_global_zero:
                write_table(logger.folder / "sentences.csv", OUTCOMES, outcomes.tolist())

    def _record(self, trainer: Trainer, module: Any, task: str) -> Any:
        """Log a split's items and measures, and return its sentences' outcomes."""
        computed = module.metrics.compute()
        outcomes = computed["sentences"].numpy()
        rows = [{"task": task, "metric": m, **asdict(estimate(outcomes, m))} for m in MEASURES]
        record_tree_items(trainer, module, {task: computed})
        record_tree_rows(trainer, module, rows)
        return outcomes
