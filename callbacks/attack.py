"""Replace one source at a time, and see what the probe loses."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from lightning.pytorch import Callback, Trainer

from callbacks.tree_scores import record_tree_items, record_tree_rows
from gramprobe.results.files import Row
from gramprobe.syntax.tree_scores import MEASURES, difference, estimate, importance
from modules.rh.inputs import ATTACK_KINDS, Sabotage
from modules.rh.metrics import TreeMetrics


class Attack(Callback):
    """Attacks each source with the paper's noise and with a permutation among the words.

    The scores go under the task `SPLIT/KIND/SOURCE`, each with its `_drop`: the unattacked score
    minus the attacked one. With all three sources, `SPLIT/KIND` has the embedding's `_importance`.

    Args:
        every_n_epochs: How often to attack the validation set in training; 0 for never.
    """

    def __init__(self, every_n_epochs: int = 1) -> None:
        """Keep the schedule."""
        self.every_n_epochs = every_n_epochs
        self._metrics: dict[Sabotage, TreeMetrics] = {}

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        """Prepare the attacks if this epoch is due for them."""
        due = self.every_n_epochs and (trainer.current_epoch + 1) % self.every_n_epochs == 0
        if due or trainer.state.fn != "fit":
            self.on_test_epoch_start(trainer, pl_module)

    def on_test_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        """Prepare a metric for each attack on each source."""
        self._metrics = {
            Sabotage(source, kind): TreeMetrics(len(pl_module.trees.parses)).to(pl_module.device)
            for kind in ATTACK_KINDS
            for source in pl_module.inputs.sources.kinds
        }

    def on_test_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, batch: Any, *_: Any
    ) -> None:  # type: ignore[override]
        """Score the batch again under each attack."""
        with trainer.precision_plugin.forward_context():
            for sabotage, metrics in self._metrics.items():
                module.score(metrics, batch, sabotage)

    on_validation_batch_end = on_test_batch_end  # type: ignore[assignment]

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Record the attacks on the validation set."""
        self._record(trainer, pl_module, "validation")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Record the attacks on the test set."""
        self._record(trainer, pl_module, "test")

    def _record(self, trainer: Trainer, module: Any, split: str) -> None:
        """Log the items and figures of the attacks that were made, and forget them."""
        if self._metrics:
            computed = {f"{split}/{k}/{s}": m.compute() for (s, k), m in self._metrics.items()}
            record_tree_items(trainer, module, computed)
            record_tree_rows(trainer, module, list(self._rows(module, split)))
        self._metrics = {}

    def _rows(self, module: Any, split: str) -> Iterator[Row]:
        """Give each attack's scores and drops, and the embedding's importance."""
        whole, scores = module.metrics.compute()["sentences"].numpy(), {}
        for (source, kind), metrics in self._metrics.items():
            attacked, task = metrics.compute()["sentences"].numpy(), f"{split}/{kind}/{source}"
            for measure in MEASURES:
                score, drop = estimate(attacked, measure), difference(whole, attacked, measure)
                scores[kind, measure, source] = score.value
                yield {"task": task, "metric": measure, **asdict(score)}
                yield {"task": task, "metric": f"{measure}_drop", **asdict(drop)}
        sources = module.inputs.sources.kinds
        for kind in ATTACK_KINDS if len(sources) == 3 else ():
            for measure in MEASURES:
                value = importance(*(scores[kind, measure, source] for source in sources))
                yield {"task": f"{split}/{kind}", "metric": f"{measure}_importance", "value": value}
