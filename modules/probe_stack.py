"""The LightningModules that train stacks of independent linear probes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.plugins import MixedPrecision
from torch import Tensor, nn
from torch.optim.adamw import adamw

from datamodules.probing import ProbeBatch
from gramprobe.errors import UserError
from gramprobe.probing.stack import INITIAL_WEIGHTS, Stack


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
        """Make the weights of the data's probes."""
        if self.trainer.world_size > 1:
            raise UserError("A stack of probes trains on one device. Set trainer.devices to 1.")
        if not hasattr(self, "weight"):
            self._build(self.trainer.datamodule.stack)  # type: ignore[attr-defined]

    def _build(self, stack: Stack) -> None:
        """Draw the initial weights of a stack's probes, and note which neurons each sees."""
        weight, bias = _initial(stack)
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)
        self.sees: Tensor
        self.register_buffer("sees", (weight != 0).any(2, keepdim=True).float())

    def forward(self, features: Tensor) -> Tensor:
        """Give every probe's logits, as (groups, probes, classes, sentences)."""
        return stack_logits(self.weight, self.bias, features)

    def training_step(self, batch: ProbeBatch, batch_idx: int) -> Tensor:
        """Give the sum of the probes' cross-entropies, without their penalties."""
        return StackLoss.apply(self.weight, self.bias, batch.features, batch.labels)

    @torch.no_grad()
    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        """Complete the weights' gradient."""
        assert self.weight.grad is not None
        self._penalise(self.weight, self.weight.grad)

    def _penalise(self, weight: Tensor, gradient: Tensor) -> None:
        """Add the elastic net's gradient, and clear that of the neurons which a probe doesn't see."""
        # The penalty's gradient is added in place: autograd would copy the weights many times.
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


class ProbeStacks(ProbeStack):
    """Several stacks in one run, each of which takes an epoch's steps in one turn of the loop.

    Each learns exactly what a `ProbeStack` would. It is quicker, since a run's start and a turn of
    Lightning's loop cost more than a small stack's arithmetic. But the Trainer sees no steps, and
    so can't limit, accumulate or clip them.
    """

    def setup(self, stage: str) -> None:
        """Make a `ProbeStack` for each of the data's parts."""
        self.automatic_optimization = False
        self.parts: Any = nn.ModuleList()
        for data in self.trainer.datamodule.parts:  # type: ignore[attr-defined]
            self.parts.append(part := ProbeStack(self.hparams["l1"], self.hparams["l2"]))
            part._build(data.stack)

    def on_fit_start(self) -> None:
        """Give each stack AdamW as a function, since the object takes three times as long."""
        settings = self.trainer.optimizers[0].defaults
        shared = ("lr", "weight_decay", "eps", "amsgrad", "maximize", "fused")
        self._updates: list[Callable[..., None]] = [
            partial(
                adamw,
                exp_avgs=list(map(torch.zeros_like, part.parameters())),
                exp_avg_sqs=list(map(torch.zeros_like, part.parameters())),
                max_exp_avg_sqs=[],
                state_steps=[each.new_zeros(()) for each in part.parameters()],
                beta1=settings["betas"][0],
                beta2=settings["betas"][1],
                **{name: settings[name] for name in shared},
            )
            for part in self.parts
        ]

    @torch.inference_mode()
    def training_step(self, batch: Iterable[ProbeBatch], batch_idx: int) -> None:  # type: ignore[override]
        """Take the steps of one stack's epoch."""
        part, update, device = self.parts[batch_idx], self._updates[batch_idx], self.device
        weight, bias = part.weight.detach(), part.bias.detach()
        for features, labels in batch:
            features, labels = features.to(device), labels.to(device)
            errors = _errors(_log_chances(weight, bias, features), labels)
            of_weight, of_bias = _gradients(errors.mul_(1 / labels.shape[2]), features)
            part._penalise(weight, of_weight)
            update([weight, bias], [of_weight, of_bias])


def _initial(stack: Stack) -> tuple[Tensor, Tensor]:
    """Draw what `nn.Linear` would for each probe's own neurons, with zero elsewhere."""
    neurons = np.load(stack.activations[0], mmap_mode="r")[0].size
    grid = (len(stack.groups), len(stack.groups[0].probes), stack.classes)
    weight, bias = np.zeros((*grid, neurons), np.float32), np.zeros(grid, np.float32)
    for row, group in enumerate(stack.groups):
        for column, probe in enumerate(group.probes):
            seen = np.arange(neurons) if probe.neurons is None else probe.neurons
            random, bound = np.random.default_rng([group.seed, INITIAL_WEIGHTS]), len(seen) ** -0.5
            bias[row, column] = random.uniform(-bound, bound, stack.classes)
            weight[row, column][:, seen] = random.uniform(-bound, bound, (stack.classes, len(seen)))
    return torch.from_numpy(weight), torch.from_numpy(bias)


def stack_logits(weight: Tensor, bias: Tensor, features: Tensor) -> Tensor:
    """Turn (groups, sentences, neurons) into logits of (groups, probes, classes, sentences)."""
    logits = torch.baddbmm(bias.view(len(bias), -1, 1), weight.flatten(1, 2), features.mT)
    return logits.unflatten(1, bias.shape[1:])


def _log_chances(weight: Tensor, bias: Tensor, features: Tensor) -> Tensor:
    """Give every probe's log-probability of each class."""
    return stack_logits(weight, bias, features).log_softmax(2, dtype=weight.dtype)


def _errors(log_chances: Tensor, labels: Tensor) -> Tensor:
    """Give the gradient of each sentence's cross-entropy at its logits."""
    return log_chances.exp().scatter_(2, labels[:, :, None], -1, reduce="add")


def _gradients(errors: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    """Turn the gradient at the logits into those of the weights and the biases."""
    return torch.bmm(errors.flatten(1, 2), features).unflatten(1, errors.shape[1:3]), errors.sum(3)


class StackLoss(torch.autograd.Function):
    """The probes' summed cross-entropy, as one autograd node with a closed-form gradient.

    A step is so small that the upkeep of a larger graph would show.
    """

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, features: Tensor, labels: Tensor) -> Tensor:
        """Give the loss, and keep each probe's errors for the gradient."""
        log_chances = _log_chances(weight, bias, features)
        ctx.save_for_backward(_errors(log_chances, labels), features)
        return log_chances.gather(2, labels[:, :, None]).sum() / -labels.shape[2]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        """Give the gradients of the weights and the biases."""
        errors, features = ctx.saved_tensors
        return *_gradients(errors * (gradient / errors.shape[3]), features), None, None
