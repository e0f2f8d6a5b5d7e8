"""RH Probe's measures, with their intervals."""

from dataclasses import asdict
from typing import Any

from lightning.pytorch import Callback, Trainer

from callbacks.recording import record_metrics, record_results
from callbacks.run_log import RunLog
from gramprobe.results.files import Row, write_table
from gramprobe.syntax.tree_scores import MEASURES, OUTCOMES, estimate


def record_tree_rows(trainer: Trainer, module: Any, rows: list[Row]) -> None:
    data = trainer.datamodule  # type: ignore[attr-defined]
    shared = {"model": data.sources.name, "decoder": module.hparams["decoder"]}
    shared["synthetic"] = data.collection.synthetic
    step = trainer.global_step or module.restored_step
    record_results(trainer, [{**shared, **row} for row in rows], step)


class TreeScores(Callback):
    """Records the loss and the measures at each epoch's end, and under `validate` and `test`.

    A test also writes each sentence's outcomes to `sentences.csv`, for paired comparisons.
    """

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            record_metrics(trainer, {"train/loss": pl_module.epoch_loss()}, trainer.global_step)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._record(trainer, pl_module, "validation")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        outcomes = self._record(trainer, pl_module, "test")
        for logger in trainer.loggers:
            if isinstance(logger, RunLog) and trainer.is_global_zero:
                write_table(logger.folder / "sentences.csv", OUTCOMES, outcomes.tolist())

    def _record(self, trainer: Trainer, module: Any, task: str) -> Any:
        outcomes = module.metrics.compute()["sentences"].numpy()
        rows = [{"task": task, "metric": m, **asdict(estimate(outcomes, m))} for m in MEASURES]
        record_tree_rows(trainer, module, rows)
        return outcomes
