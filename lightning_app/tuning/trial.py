"""One trial: a `lightning fit` run whose metric goes to Optuna as it is logged."""

import math
from collections.abc import Mapping
from pathlib import Path

import optuna
from lightning.pytorch.loggers.logger import DummyLogger

from gramprobe.errors import Diverged, UserError
from gramprobe.recipes.recipe import Recipe
from lightning_app.slots import ONE_PROCESS
from lightning_app.training.building import build
from lightning_app.training.run import execute
from lightning_app.tuning.space import Space


class _Reporter(DummyLogger):
    """A logger that tells Optuna the metric, counting measurements since not all recipes have epochs."""

    def __init__(self, trial: optuna.Trial, metric: str) -> None:
        """Report this metric to this trial."""
        super().__init__()
        self._trial, self._metric = trial, metric
        self.values: list[float] = []
        self.names: set[str] = set()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Report the metric's new value, and end a trial that has diverged or is to be pruned."""
        self.names |= metrics.keys()
        # Step 0 is the untrained model, which says nothing of the settings.
        if self._metric in metrics and step:
            self.values.append(float(metrics[self._metric]))
            if not math.isfinite(self.values[-1]):
                raise Diverged(f"{self._metric} is {self.values[-1]} at step {step:,}.")
            self._trial.report(self.values[-1], len(self.values))
            if self._trial.should_prune():
                raise optuna.TrialPruned


def run_trial(trial: optuna.Trial, space: Space, recipe: Recipe, out: Path) -> float:
    """Train the recipe with the trial's values, and return the metric's best value in the run."""
    recipe = recipe.changed(space.suggest(trial))
    trial.set_user_attr("config", build("fit", recipe).resolved)
    own = {"out": out / "trials" / str(trial.number), "name": f"trial-{trial.number}"}
    alone = {**ONE_PROCESS, "trainer.enable_progress_bar": False}
    cli = build("fit", recipe.changed(own, alone))
    cli.options.trainer.logger = reporter = _Reporter(trial, space.metric)
    try:
        execute(cli)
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
