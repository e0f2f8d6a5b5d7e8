"""Where a recipe's Trainer runs: its devices, and who starts its processes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.accelerators import AcceleratorRegistry
from lightning.pytorch.plugins.environments import ClusterEnvironment

from gramprobe.errors import UserError
from gramprobe.models.devices import choose_device, require_usable
from lightning_app.training.cluster import choose_environment, with_available_backend


@dataclass
class Placement:
    """Makes the choices that Lightning would guess, each when it is first needed.

    Attributes:
        trainer: The recipe's `trainer` section.
        plugins: That section's plugins.
        compiled: Whether the training step goes through `torch.compile`.
    """

    trainer: Any
    plugins: list[Any]
    compiled: bool

    @cached_property
    def device(self) -> torch.device:
        """The device that `accelerator` stands for; of a list of cards, the first."""
        asked, devices = self.trainer.accelerator, self.trainer.devices
        kind = asked if isinstance(asked, str) else asked.name()
        on_cuda = kind in ("auto", "gpu", "cuda") and torch.cuda.is_available()
        is_listed = on_cuda and isinstance(devices, list) and devices
        return choose_device(f"cuda:{devices[0]}" if is_listed else kind)

    def require_able(self, device: torch.device) -> None:
        """Refuse a card that can't run the recipe."""
        require_usable(device, str(self.trainer.precision), self.compiled)

    @cached_property
    def devices(self) -> list[torch.device]:
        """The devices that the run uses on each node, all known to be able."""
        accelerator, asked = AcceleratorRegistry.get(self.device.type), self.trainer.devices
        try:
            wanted = accelerator.auto_device_count() if asked == "auto" else asked
            devices = list(accelerator.get_parallel_devices(accelerator.parse_devices(wanted)))
        except (TypeError, ValueError, MisconfigurationException) as error:
            raise UserError(f"trainer.devices can't be {asked} here: {error}") from None
        for device in devices:
            self.require_able(device)
        return devices

    @cached_property
    def _own_environment(self) -> ClusterEnvironment | None:
        """The cluster environment that the recipe names, if it does."""
        named = [*self.plugins, getattr(self.trainer.strategy, "cluster_environment", None)]
        return next((each for each in named if isinstance(each, ClusterEnvironment)), None)

    @cached_property
    def environment(self) -> ClusterEnvironment:
        """Who starts the run's processes, and which of them this one is."""
        devices = len(self.devices)
        return self._own_environment or choose_environment(devices, self.trainer.num_nodes)

    def arguments(self, plugins: list[Any]) -> dict[str, Any]:
        """Give the Trainer's arguments that carry these choices, beside the given plugins."""
        asked, processes = self.trainer.accelerator, len(self.devices) * self.trainer.num_nodes
        return {
            "accelerator": self.device.type if isinstance(asked, str) else asked,
            "strategy": with_available_backend(self.trainer.strategy, self.device, processes),
            "plugins": plugins if self._own_environment else [*plugins, self.environment],
        }
