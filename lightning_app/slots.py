"""How runs that train side by side share the machine."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from gramprobe.errors import UserError
from gramprobe.workers import available_cores, threads_for

if TYPE_CHECKING:
    from lightning_app.training.cli import RunCLI

# The keys of a recipe that trains in the process that builds it, whatever launched that process.
ONE_PROCESS = {"trainer.devices": 1, "trainer.num_nodes": 1, "trainer.strategy": "auto"}


@dataclass(frozen=True)
class Slot:
    """A share of the machine that trains one run at a time.

    Attributes:
        threads: How many threads the run may use.
        gpus: Its CUDA cards, as `CUDA_VISIBLE_DEVICES` names them.
    """

    threads: int
    gpus: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables that keep a new process within the slot."""
        cards = {"CUDA_VISIBLE_DEVICES": ",".join(self.gpus)} if self.gpus else {}
        return {"OMP_NUM_THREADS": str(self.threads), **cards}


def slots_for(cli: "RunCLI", devices: int | None, runs: int, cpu_jobs: int) -> list[Slot]:
    """Share the machine among runs of this recipe, and refuse a card that can't train it."""
    slots = share_out(devices, runs, cli.device.type, cpu_jobs)
    for index in range(sum(len(slot.gpus) for slot in slots)):
        cli.placement.require_able(torch.device("cuda", index))
    return slots


def share_out(devices: int | None, runs: int, kind: str, cpu_jobs: int) -> list[Slot]:
    """Part the devices of a kind into slots. A CPU has `cpu_jobs`, unless `devices` says otherwise."""
    if kind == "cpu":
        # Small models use a core each far better than they share several.
        count = min(devices or (cpu_jobs if available_cores() > 1 else 1), runs)
        return [Slot(threads_for(count))] * count
    present = torch.cuda.device_count() if kind == "cuda" else 1
    if (devices or 0) > present:
        raise UserError(f"--devices asks for {devices} GPUs, and this machine has {present}.")
    if kind != "cuda":
        return [Slot(threads_for(1))]
    names = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(present)))
    gpus = names.split(",")[: devices or present]
    count = min(len(gpus), runs)
    return [Slot(threads_for(len(gpus)), tuple(gpus[at::count])) for at in range(count)]
