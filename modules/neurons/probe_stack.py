"""The LightningModule that trains a stack of independent linear probes."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.plugins import MixedPrecision
from torch import Tensor, nn

from gramprobe.errors import UserError
from gramprobe.probing.stack import INITIAL_WEIGHTS, ProbeBatch, Stack
from modules.neurons.stack_loss import StackLoss, stack_logits


class ProbeStack(LightningModule):
    """Logistic regressions with NeuroX's elastic net. The data says which probes there are.

    The loss is the sum of the probes' own, and AdamW treats each weight by itself, so every
    probe learns exactly what it would alone.

    Args:
        l1: The weight of Σ|W|.
        l2: The weight of √ΣW², which is not squared. The bias has no penalty.
        learning_rate: AdamW's rate.
        weight_decay: AdamW's own decay.
    """

    def __init__(
        self,
        l1: float = 0.003,
        l2: float = 0.003,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.01,
    ) -> None:
        """Check and keep the settings. The weights are made once the data is known."""
        super().__init__()
        if min(l1, l2, weight_decay) < 0 or learning_rate <= 0:
            raise UserError("A probe's penalties can't be negative, and its rate must be positive.")
        self.save_hyperparameters(logger=False)

    def setup(self, stage: str) -> None:
        """Draw the initial weights of the data's probes, and note which neurons each sees."""
        if self.trainer.world_size > 1:
            raise UserError("A stack of probes trains on one device. Set trainer.devices to 1.")
        if not hasattr(self, "weight"):
            weight, bias = _initial(self.trainer.datamodule.stack)  # type: ignore[attr-defined]
            self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)
            self.sees: Tensor
            self.register_buffer("sees", (weight != 0).any(2, keepdim=True).float())

    def forward(self, features: Tensor) -> Tensor:
        """Give every probe's logits, as (lanes, probes, classes, sentences)."""
        return stack_logits(self.weight, self.bias, features)

    def training_step(self, batch: ProbeBatch, batch_idx: int) -> Tensor:
        """Give the sum of the probes' cross-entropies, without their penalties."""
        return StackLoss.apply(self.weight, self.bias, batch.features, batch.labels)

    @torch.no_grad()
    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        """Add the elastic net's gradient, and clear that of the neurons which a probe doesn't see."""
        # The penalty's gradient is added in place: autograd would copy the weights many times.
        weight, gradient = self.weight, self.weight.grad
        assert gradient is not None
        norms = torch.linalg.vector_norm(weight, dim=(2, 3), keepdim=True).clamp_min(1e-12)
        gradient.mul_(self.sees).add_(weight.sign(), alpha=self.hparams["l1"])
        gradient.addcmul_(weight, self.hparams["l2"] / norms)

    def validation_step(self, batch: ProbeBatch, batch_idx: int) -> Tensor:
        """Give every probe's guess for each sentence."""
        return self(batch.features).argmax(2)

    def test_step(self, batch: ProbeBatch, batch_idx: int) -> Tensor:
        """Give every probe's guess for each sentence."""
        return self.validation_step(batch, batch_idx)

    def predict_step(self, batch: ProbeBatch, batch_idx: int) -> list[dict[str, Any]]:
        """Give each test sentence's class, and the one that each seed's probe gives it."""
        classes = self.trainer.datamodule.source[0].classes  # type: ignore[attr-defined]
        guesses = self(batch.features).argmax(2)[:, 0].T.tolist()
        return [
            {"label": classes[label], "guesses": [classes[guess] for guess in seeds]}
            for label, seeds in zip(batch.labels[0, 0].tolist(), guesses, strict=True)
        ]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Make AdamW, fused unless the precision is mixed."""
        rate, decay = self.hparams["learning_rate"], self.hparams["weight_decay"]
        # Under mixed precision Lightning neither unscales nor clips a fused optimizer's gradients,
        # so the penalty that is added to them would be divided by the loss scale.
        fused = not isinstance(self.trainer.precision_plugin, MixedPrecision)
        return torch.optim.AdamW(self.parameters(), rate, weight_decay=decay, fused=fused)


def _initial(stack: Stack) -> tuple[Tensor, Tensor]:
    """Draw what `nn.Linear` would for each probe's own neurons, with zero elsewhere."""
    grid = (len(stack.lanes), len(stack.lanes[0].probes), stack.classes)
    weight, bias = np.zeros((*grid, stack.neurons), np.float32), np.zeros(grid, np.float32)
    for row, lane in enumerate(stack.lanes):
        for column, probe in enumerate(lane.probes):
            seen = np.arange(stack.neurons) if probe.neurons is None else probe.neurons
            random, bound = np.random.default_rng([lane.seed, INITIAL_WEIGHTS]), len(seen) ** -0.5
            bias[row, column] = random.uniform(-bound, bound, stack.classes)
            weight[row, column][:, seen] = random.uniform(-bound, bound, (stack.classes, len(seen)))
    return torch.from_numpy(weight), torch.from_numpy(bias)
