"""Train the runs side by side, each as its own `lightning fit` process."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from time import sleep

from tqdm import tqdm

from gramprobe.errors import UserError
from gramprobe.lifetime import Children, stopping_children
from gramprobe.messages import announce
from gramprobe.storage.atomic import write_text
from lightning_app.slots import Slot
from lightning_app.stages import StageFailed, failure_message, log_path
from lightning_app.study.design import Run
from lightning_app.study.plan import duration
from lightning_app.training.building import build
from lightning_app.training.cluster import without_launcher


def train_all(runs: Sequence[Run], slots: Sequence[Slot], out: Path, seconds_after: float) -> None:
    """Train the unfinished runs. If one fails, or the study is stopped, the others save and stop.

    The bar shows the time that training has left, and the `seconds_after` it that the rest takes.
    """
    waiting, free = [run for run in runs if not run.finished], list(slots)
    if not waiting:
        return
    announce(f"[train] {', '.join(run.name for run in waiting)}; logs in {out / 'logs'}")
    running: dict[subprocess.Popen[bytes], tuple[Run, Slot]] = {}
    bar = tqdm(
        desc="Training",
        total=sum(run.steps for run in runs),
        initial=sum(map(_logged_step, runs)),
        mininterval=1 if sys.stderr.isatty() else 60,
        maxinterval=120,
        # The mean speed, since runs pause to start and to be measured.
        smoothing=0,
        bar_format="{l_bar}{bar}| {n:,}/{total:,} steps, {elapsed} gone, {remaining} left{postfix}",
        postfix=f"then {duration(seconds_after)} of analysis",
    )
    with stopping_children() as children, bar:
        while waiting or running:
            while waiting and free:
                run, slot = waiting.pop(0), free.pop(0)
                running[_start(children, run, slot, out)] = run, slot
            sleep(0.25)
            bar.update(max(sum(map(_logged_step, runs)) - bar.n, 0))
            for process in [process for process in running if process.poll() is not None]:
                run, slot = running.pop(process)
                _require_success(run, process.returncode, out)
                free.append(slot)


def _start(children: Children, run: Run, slot: Slot, out: Path) -> subprocess.Popen[bytes]:
    """Start `lightning fit` on the run's resolved config, in its share of the machine."""
    config = out / "configs" / f"{run.name}.yaml"
    share = {"accelerator": run.cli.device.type, "devices": len(slot.gpus) or 1, "num_nodes": 1}
    placed = run.recipe.changed({"trainer": share})
    write_text(config, build("fit", placed).resolved)
    command = [sys.executable, "-m", "lightning_app", "fit", "--config", str(config)]
    with log_path(out, f"train-{run.name}").open("ab") as log:
        return children.start(command, without_launcher(os.environ) | slot.variables, log)


def _require_success(run: Run, status: int, out: Path) -> None:
    """Raise the failure of a run that ended with this status, with its cause and its log."""
    if not status:
        return
    name = f"train-{run.name}"
    log = log_path(out, name)
    if status == 2:
        cause = log.read_text("utf-8", "replace").rpartition("error: ")[2].strip()
        raise UserError(failure_message(name, log, cause))
    raise StageFailed(failure_message(name, log, f"it ended with status {status}."))


def _logged_step(run: Run) -> int:
    """Read the last step in the run's `metrics.csv`, or 0 if there is none yet."""
    try:
        with (run.folder / "metrics.csv").open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 300, 0))
            return int(file.read().split(b"\n")[-2].partition(b",")[0])
    except (OSError, ValueError, IndexError):
        return 0
