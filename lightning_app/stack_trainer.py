"""Train stacks of probes as runs of the `probe/neurons` recipe, and remember the results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from datamodules.probing.datamodule import stack_of
from gramprobe.errors import UserError
from gramprobe.models.devices import choose_device
from gramprobe.probing.activations import Activations
from gramprobe.probing.stack import Lane
from gramprobe.probing.task import Task
from gramprobe.probing.trainer import Trained
from gramprobe.recipes.recipe import Config, Recipe, recipe_from
from gramprobe.storage.cache import cached_folder
from lightning_app.slots import ONE_PROCESS
from lightning_app.training.building import build
from lightning_app.training.identity import run_settings


def _own_device(recipe: Recipe) -> torch.device:
    """Give the device that a recipe names, which is seldom any."""
    if recipe.get("trainer.accelerator") or isinstance(recipe.get("trainer.devices"), list):
        return build("fit", recipe).device
    return choose_device()


def _placement(asked: str | torch.device) -> dict[str, Any]:
    """Give the keys of a recipe that trains in this process, on this one device."""
    device = choose_device(asked)
    card = {"trainer.devices": [device.index]} if device.type == "cuda" and device.index else {}
    return {**ONE_PROCESS, "trainer.accelerator": device.type, **card}


class StackTrainer:
    """Trains probes by the `probe/neurons` recipe, with a function's `config` applied over it."""

    def __init__(
        self, config: Config = None, device: str | None = None, encoding: str | None = None
    ) -> None:
        """Check the recipe, and place it on `device` or else on the recipe's own."""
        recipe = recipe_from(config, "probe/neurons", encoding=encoding)
        self._cli = build("fit", recipe.changed(_placement(device or _own_device(recipe))))
        self.seeds = list(self._cli.datamodule.seeds)
        self.settings = run_settings(self._cli.resolved)
        if len(self.seeds) < 2:
            raise UserError(
                "The analysis needs at least 2 probe seeds: they give an overlap's ceiling."
            )

    def train(self, task: Task, models: Sequence[Activations], lanes: Sequence[Lane]) -> Trained:
        """Train a probe for each lane, or read the result from the cache."""

        def fill(folder: Path) -> None:
            """Train the stack, and store it in the cache's folder."""
            np.savez(folder / "probes.npz", **vars(self._fit(task, models, lanes)))

        probes = [
            [lane.model, lane.seed, p.control, p.neurons is None or p.neurons.tolist()]
            for lane in lanes
            for p in lane.probes
        ]
        inputs = [task.fingerprint(), [m.file.parent.name for m in models], probes, self.settings]
        with np.load(cached_folder("probes", inputs, fill) / "probes.npz") as stored:
            return Trained(**stored)

    def _fit(self, task: Task, models: Sequence[Activations], lanes: Sequence[Lane]) -> Trained:
        """Train the stack in one Trainer run, and keep its guesses and weights."""
        data, module = self._cli.datamodule, type(self._cli.model)(**self._cli.model.hparams)
        data.stack = stack = replace(stack_of(task, models), lanes=lanes)
        trainer = self._cli.instantiate_trainer(
            callbacks=[],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            limit_val_batches=0,
        )
        trainer.fit(module, datamodule=data)
        if not module.weight.isfinite().all():
            raise UserError(f"The probes of {task.name} diverged. Lower model.learning_rate.")

        @torch.no_grad()
        def guesses(split: str) -> np.ndarray:
            """Give every probe's guess for each item of a split."""
            none = torch.zeros((*module.bias.shape[:2], 0), dtype=torch.int64)
            parts = [module(batch.features).argmax(2) for batch in stack.batches(split, 64)]
            return torch.cat([none, *parts], 2).numpy().astype(np.int16)

        weights = module.weight[:, :2].detach().numpy()
        return Trained(
            guesses("te"), guesses("va"), stack.lane_labels("te").astype(np.int16), weights
        )
