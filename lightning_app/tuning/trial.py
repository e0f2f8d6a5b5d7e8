"""One trial: a `lightning fit` run whose metric goes to Optuna as it is logged."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import optuna
from lightning.pytorch.loggers.logger import DummyLogger

from gramprobe.errors import Diverged, UserError
from lightning_app.training.command import parse
from lightning_app.tuning.space import Space


class _Reporter(DummyLogger):
    """Reports by the count of measurements, so that it serves recipes with no epochs too."""

    def __init__(self, trial: optuna.Trial, metric: str) -> None:
        super().__init__()
        self._trial, self._metric = trial, metric
        self.values: list[float] = []
        self.names: set[str] = set()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.names |= metrics.keys()
        # Step 0 is the untrained model, which says nothing of the settings.
        if self._metric in metrics and step:
            self.values.append(float(metrics[self._metric]))
            if not math.isfinite(self.values[-1]):
                raise Diverged(f"{self._metric} is {self.values[-1]} at step {step:,}.")
            self._trial.report(self.values[-1], len(self.values))
            if self._trial.should_prune():
                raise optuna.TrialPruned


def run_trial(trial: optuna.Trial, space: Space, arguments: Sequence[str], out: Path) -> float:
    """Return the metric's best value in the run."""
    values = [
        f"--{key}={json.dumps(v) if not isinstance(v, str) else v}"
        for key, v in space.suggest(trial).items()
    ]
    trial.set_user_attr("config", parse("fit", [*arguments, *values]).resolved)
    own = [f"--out={out / 'trials' / str(trial.number)}", f"--name=trial-{trial.number}"]
    cli = parse(
        "fit",
        [*arguments, *values, *own, "--trainer.devices=1", "--trainer.enable_progress_bar=false"],
    )
    cli.options.trainer.logger = reporter = _Reporter(trial, space.metric)
    try:
        cli.execute()
    except Diverged:
        trial.set_user_attr("diverged", True)
        raise
    finally:
        # Its logs stay; the weights of 150 trials would fill a disk.
        for checkpoint in cli.folder.glob("checkpoints/*.ckpt"):
            checkpoint.unlink()
    if not reporter.values:
        raise UserError(
            f"The trial ended at step {cli.trainer.global_step:,} and never logged {space.metric}. "
            f"It logged: {', '.join(sorted(reporter.names)) or 'nothing'}. If it ended before its "
            "first validation, train longer or lower trainer.check_val_every_n_epoch."
        )
    return min(reporter.values) if space.direction == "minimize" else max(reporter.values)
