"""Run a built recipe in its folder: the manifest, the logs, the checkpoints and resuming."""

import json
import math
import zipfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from time import monotonic, thread_time
from typing import Any

from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities import rank_zero_only

from callbacks.checkpoints import OPTIMIZER_STATES, Export, drop_optimizer_state
from callbacks.checks import LossCheck, StartChecks, require_no_worse
from callbacks.measure import Measure
from callbacks.run_log import RunLog
from callbacks.stop_signals import obey_late_signals
from callbacks.training_log import StepClock
from gramprobe.errors import Diverged, UserError
from gramprobe.launching.early_checks import last_checkpoint
from gramprobe.messages import announce
from gramprobe.models.checkpoint_files import checkpoints_in, read_checkpoint
from gramprobe.models.devices import working_on
from gramprobe.reporting.wandb_runs import sibling_group
from gramprobe.storage.atomic import remove_abandoned, write_json, write_text
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import file_hash, value_hash
from gramprobe.storage.manifest import (
    MANIFEST,
    package_versions,
    read_manifest,
    require_same,
)
from gramprobe.storage.ownership import require_own, sole_writer
from gramprobe.storage.query import Results
from gramprobe.storage.seals import SEALS, altered, seal
from gramprobe.storage.tables import ITEMS, loss_rows, measured_rows
from lightning_app.training.cli import RunCLI, has
from lightning_app.training.identity import completed, without_curves
from lightning_app.training.placement import take_rank
from lightning_app.training.tracking import wandb_logger

_LOGS = ("results.csv", "metrics.csv", ITEMS)
_WRITTEN = (*_LOGS, MANIFEST, SEALS, "config.yaml", "checkpoints", "model", "history")


def last_whole_checkpoint(run: Path) -> tuple[int, Path] | tuple[None, None]:
    """Give the step and file of the last checkpoint after step 0 that can be resumed, if any.

    A damaged one is written again when its step comes.
    """
    for step, file in reversed(checkpoints_in(run, rolling=True).items()):
        if step and not _is_whole(file):
            announce(f"{file} is damaged, so the run continues from before it.")
        elif step and OPTIMIZER_STATES in read_checkpoint(file):
            return step, file
    return None, None


def _is_whole(checkpoint: Path) -> bool:
    """Tell whether a checkpoint matches its own checksums."""
    # `torch.load` never looks at the checksums that the file holds.
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
        return False


def remove_unfinished_files(run: Path) -> None:
    """Remove what a kill in mid-write left. Only the holder of the folder's lock may call this."""
    for folder in (run, run / "checkpoints"):
        remove_abandoned(folder)


def is_first_rank() -> bool:
    """Tell whether this process is the one that writes the run's files."""
    return bool(rank_zero_only.rank == 0)  # type: ignore[attr-defined]


def execute(cli: RunCLI, check: bool = False, slim: bool = False) -> Path:
    """Run the subcommand, and return the folder that holds its results.

    With `check`, only refuse a folder that holds another run. A run that begins as `slim` keeps
    the optimizer's state only in its last checkpoint, once it is finished.
    """
    # A wrong folder is refused before the slow part.
    require_own(cli.folder, _WRITTEN if cli.subcommand == "fit" else ())
    stored = read_manifest(cli.folder, "run")
    if check:
        if stored and any(checkpoints_in(cli.folder, rolling=True)):
            _require_reusable(cli, completed(stored, cli.folder))
        return cli.folder
    take_rank(cli.placement.environment.global_rank())  # So is an unfit card or cluster.
    identity = cli.identity()
    try:
        with working_on(cli.device):
            if cli.subcommand != "fit":
                return _evaluate(cli, identity)
            _prepare_measures(cli)
            with _lock(cli.folder, _WRITTEN):
                _fit(cli, identity, slim)
    except MisconfigurationException as error:
        raise UserError(str(error)) from None
    finally:
        obey_late_signals(cli.callbacks)
    return cli.folder


def _require_reusable(cli: RunCLI, stored: dict[str, Any]) -> None:
    """Refuse a folder that holds another run, a damaged one, or one that blew up."""
    identity = cli.identity()
    if stored["finished"]:  # Its model takes any measure afterwards.
        identity, stored = without_curves(identity, stored)
        require_whole_logs(cli.folder)
        _require_not_diverged(cli.folder, len(cli.datamodule.prepared.tokenizer))
    require_same(cli.folder, stored, identity)


def _require_not_diverged(run: Path, vocabulary: int) -> None:
    """Refuse a finished run whose last loss is worse than an untrained model's."""
    measured = Results(measured_rows(run))
    # The first logged loss is a mean, of steps that may have blown up already.
    untrained = measured.value("pppl", task="held_out", step=0) or vocabulary
    try:
        for last in [*loss_rows(run)][-1:]:
            require_no_worse(math.log(untrained), last["value"], vocabulary)
    except Diverged as error:
        raise UserError(f"{run}: {error}") from None


def require_whole_logs(run: Path) -> None:
    """Refuse a finished run whose logs are no longer those that it wrote."""
    if damaged := altered(run, _LOGS):
        raise UserError(
            f"{damaged[0]} has been cut short or changed since its run finished. Restore it, or "
            f"delete {run} to train that run again."
        )


def _lock(folder: Path, names: Sequence[str] = ()) -> AbstractContextManager[None]:
    """Lock the folder on the first rank, which alone writes to it."""
    return sole_writer(folder, names) if is_first_rank() else nullcontext()


def _prepare_measures(cli: RunCLI) -> None:
    """Let each measure read its input, so that a bad one is refused before training."""
    for callback in cli.callbacks:
        if isinstance(callback, Measure):
            callback.prepare_for(cli.datamodule)


def _fit(cli: RunCLI, identity: dict[str, Any], slim: bool) -> None:
    """Train from the last whole checkpoint, unless the run is finished."""
    folder, given = cli.folder, cli.options.ckpt_path
    saved, stored = checkpoints_in(folder, rolling=True), read_manifest(folder, "run")
    if stored is None and (saved or (folder / "model").exists()):
        raise UserError(f"{folder} holds a model but no {MANIFEST}. Give another --out.")
    start = _outside_start(cli)
    # A run that failed before its first step has nothing to lose.
    if stored and (stored["finished"] or max(saved, default=0)):
        require_same(folder, completed(stored, folder), identity)
        if stored["finished"]:
            if start and stored.get("started_from", start) != start:
                raise UserError(
                    f"{folder} holds a finished run that didn't start from {given}. Give another "
                    "--out."
                )
            require_whole_logs(folder)
            lost_model = has(cli.callbacks, Export) and not (folder / "model").exists()
            if not (lost_model and saved):
                announce(f"{folder} is finished already.")
                return
        start, slim = start or stored.get("started_from"), stored.get("slim", False)
    rank_zero_only(remove_unfinished_files)(folder)
    step, checkpoint = last_whole_checkpoint(folder)
    if given:
        checkpoint = Path(given)
        step = _step_to_resume(checkpoint)
    if checkpoint:
        rank_zero_only(announce)(f"Continuing from {checkpoint}")
    manifest = {"kind": "run", "format": FORMATS["run"], "name": cli.options.name, **identity}
    manifest |= {"started_from": start, "slim": slim}
    manifest |= {"versions": package_versions(), "finished": False}
    rank_zero_only(write_text)(folder / "config.yaml", cli.resolved)
    rank_zero_only(write_json)(folder / MANIFEST, manifest)
    # On a CPU this thread works throughout, and its own time leaves out the waits for a busy core.
    clock = thread_time if cli.device.type == "cpu" else monotonic
    started = clock()
    _call_trainer(cli, folder, identity, checkpoint, resumed_at=step)
    manifest |= _times(cli, step or 0, clock() - started)
    # `max_time` and the like end a run early; the same command then continues it.
    if cli.trainer.global_step >= cli.options.trainer.max_steps and is_first_rank():
        earlier = list(checkpoints_in(folder).values())[1:-1] if slim else []
        for file in filter(_is_whole, earlier):  # Writing a damaged one anew would hide its damage.
            drop_optimizer_state(file)
        _seal_logs(folder)
        write_json(folder / MANIFEST, manifest | {"finished": True})


def _step_to_resume(path: Path) -> int:
    """Give a checkpoint's step, and refuse one from which training would not go on as it did."""
    checkpoint = read_checkpoint(path)
    if OPTIMIZER_STATES not in checkpoint:
        raise UserError(
            f"{path} has no optimizer state, so training can't go on from it. A study's runs keep "
            "that only in their first and last checkpoints. Give one of those, or train the run "
            "again with `gramprobe fit --config RUN/config.yaml --out NEW`, which keeps it in all."
        )
    return int(checkpoint["global_step"])


def _times(cli: RunCLI, first: int, seconds: float) -> dict[str, float]:
    """Give what the steps since the `first` took, for a study's plan and its record of times."""
    steps, times = cli.trainer.global_step - first, {}
    if steps > first:  # The costs of starting and ending would swamp a run's last few steps.
        times["seconds_a_step"] = round(seconds / steps, 4)
    for callback in cli.trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, StepClock):
            times["processor_seconds_of_steps"] = round(callback.seconds, 2)
    return times


def _outside_start(cli: RunCLI) -> str | None:
    """Give the hash of `--ckpt_path`, unless that is one of the run's own checkpoints."""
    if not cli.options.ckpt_path:
        return None
    path = Path(cli.options.ckpt_path)
    return None if path.resolve().is_relative_to(cli.folder.resolve()) else file_hash(path)


def _seal_logs(folder: Path) -> None:
    """Record the hashes of the logs that the folder has."""
    seal(folder, [name for name in _LOGS if (folder / name).exists()])


def _evaluate(cli: RunCLI, identity: dict[str, Any]) -> Path:
    """Validate, test or predict with one checkpoint, in a folder below the run's."""
    checkpoint = Path(cli.options.ckpt_path or last_checkpoint(cli.folder))
    folder = cli.folder / str(cli.subcommand) / checkpoint.stem
    require_own(folder, names := [*_WRITTEN, "predictions.jsonl"])
    _prepare_measures(cli)
    with _lock(folder, names):
        batches = _call_trainer(cli, folder, identity, checkpoint, resumed_at=None)
        if cli.subcommand == "predict":
            lines = (json.dumps(row, ensure_ascii=False) for batch in batches for row in batch)
            rank_zero_only(write_text)(folder / "predictions.jsonl", "\n".join([*lines, ""]))
        rank_zero_only(_seal_logs)(folder)
    return folder


def _call_trainer(
    cli: RunCLI,
    folder: Path,
    identity: dict[str, Any],
    checkpoint: Path | None,
    resumed_at: int | None,
) -> Any:
    """Call the Trainer's method, with its logs going into `folder` and to W&B."""
    name, job, tracking = cli.options.name, str(cli.subcommand), cli.options.wandb
    loggers: list[Any] = [RunLog(folder, name, resumed_at)]
    checks: list[Any] = [StartChecks(value_hash(identity))]
    if hasattr(cli.datamodule, "materials"):  # It trains a language model.
        checks += [StepClock(), LossCheck()]
    with ExitStack() as stack:
        if tracking.mode != "disabled":
            config = {key: identity.get(key) for key in ("settings", "seeds", "synthetic")}
            tracked = wandb_logger(tracking, folder, name, sibling_group(identity), config, job)
            loggers.append(stack.enter_context(tracked))
        trainer = cli.trainer_with(loggers, checks)
        arguments = cli.subcommand_arguments() | {"ckpt_path": checkpoint}
        if "verbose" in arguments:
            arguments["verbose"] = False
        return getattr(trainer, job)(**arguments)
