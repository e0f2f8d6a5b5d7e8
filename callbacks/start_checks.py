"""What must hold before a run's first step."""

from lightning.pytorch import Callback, LightningModule, Trainer

from callbacks.measure import across_ranks
from gramprobe.errors import UserError
from gramprobe.models.devices import require_usable


class StartChecks(Callback):
    """`identity` is a hash of the run's settings and inputs, as this rank found them."""

    def __init__(self, identity: str) -> None:
        self._identity = identity

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        require_usable(trainer.strategy.root_device, trainer.precision)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        own = (self._identity, trainer.global_step)
        found = across_ranks(trainer, lambda _: [own], [])
        if len(set(found)) > 1:
            steps = ", ".join(str(step) for _, step in found)
            raise UserError(
                f"The ranks disagree on the run's inputs or on its step ({steps}). Give every machine "
                "the same command and corpus, and an --out on a file system that they share."
            )
