"""What must hold before a run's first step."""

from lightning.pytorch import Callback, LightningModule, Trainer

from callbacks.measure import across_ranks
from gramprobe.errors import UserError


class StartChecks(Callback):
    """Refuses to train where the ranks disagree on the run or on its step."""

    def __init__(self, identity: str) -> None:
        """Keep `identity`, a hash of the run's settings and inputs as this rank found them."""
        self._identity = identity

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Compare the ranks' identities and steps."""
        own = (self._identity, trainer.global_step)
        found = across_ranks(trainer, lambda _: [own], [])
        if len(set(found)) > 1:
            steps = ", ".join(str(step) for _, step in found)
            raise UserError(
                f"The ranks disagree on the run's inputs or on its step ({steps}). Give every machine "
                "the same command and corpus, and an --out on a file system that they share."
            )
