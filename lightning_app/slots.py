"""How runs that train side by side share the machine."""

import os
from dataclasses import dataclass
from typing import Any

import torch

from gramprobe.errors import UserError
from gramprobe.workers import available_cores


def trains_on_gpus(cli: Any) -> bool:
    return torch.cuda.is_available() and cli.options.trainer.accelerator != "cpu"


@dataclass(frozen=True)
class Slot:
    """A share of the machine that trains one run at a time."""

    threads: int
    gpus: tuple[str, ...] = ()


def share_out(devices: int | None, runs: int, on_gpus: bool, cpu_jobs: int) -> list[Slot]:
    """On a CPU, `cpu_jobs` runs train at once unless `devices` says otherwise."""
    cores = available_cores()
    if not on_gpus:
        # Small models use a core each far better than they share several.
        count = min(devices or (cpu_jobs if cores > 1 else 1), runs)
        return [Slot(max(cores // count, 1))] * count
    present = torch.cuda.device_count()
    if (devices or 0) > present:
        raise UserError(f"--devices asks for {devices} GPUs, and this machine has {present}.")
    names = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(present)))
    gpus = names.split(",")[: devices or present]
    count = min(len(gpus), runs)
    return [Slot(max(cores // len(gpus), 1), tuple(gpus[at::count])) for at in range(count)]
