"""LightningCLI with a run folder: its manifest, logs, checkpoints and resuming."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.plugins.io import CheckpointIO
from lightning.pytorch.utilities import rank_zero_only

from callbacks.checkpoint_io import WholeCheckpointIO
from callbacks.export import Export
from callbacks.progress import Progress
from callbacks.run_log import RunLog
from callbacks.start_checks import StartChecks
from gramprobe.errors import UserError
from gramprobe.messages import announce
from gramprobe.models.checkpoint_files import checkpoints_in, read_checkpoint
from gramprobe.storage.atomic import write_json, write_text
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import (
    MANIFEST,
    package_versions,
    read_manifest,
    require_same,
    sole_writer,
)
from lightning_app.training.identity import run_identity, sibling_group
from lightning_app.training.resuming import last_whole_checkpoint, remove_unfinished_files
from lightning_app.training.tracking import Tracking, finish_tracking, wandb_logger

_SHORTCUTS = """--config takes a file or a shipped recipe, such as pretrain/broken. Shortcuts:
--recipe demo|tiny|tiny-modern|paper, --corpus PATH..., --treebank PATH, --steps N, --devices N,
--rule R, --rate P, --paradigms FILE, --pretrained MODEL, --encoding NAME, --json."""


class RunCLI(LightningCLI):
    """Parses a config and builds its model and data. `execute` then runs the subcommand."""

    def __init__(self, arguments: list[str]) -> None:
        parser = {"exit_on_error": False, "epilog": _SHORTCUTS}
        super().__init__(
            args=arguments,
            save_config_callback=None,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={"prog": "gramprobe", "exit_on_error": False}
            | {name: dict(parser) for name in self.subcommands()},
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--name", type=str, default="run", help="The run's name, and its arm in W&B.")
        add("--out", type=str | None, help="The run folder. With none, runs/NAME.")
        add("--wandb", type=Tracking)

    def _parse_ckpt_path(self) -> None:
        """Lightning would let a checkpoint's hyperparameters override the command line."""

    def _run_subcommand(self, subcommand: str) -> None:
        """Left to `execute`."""

    def instantiate_classes(self) -> None:
        self.config_init = self.parser.instantiate(self.config)
        self.options = self.config_init[self.subcommand]
        self.model, self.datamodule = self.options.model, self.options.get("data")
        self.folder = Path(self.options.out or Path("runs") / self.options.name).expanduser()
        parser = self._parser(self.subcommand)
        self.resolved = parser.dump(self.config[self.subcommand], skip_unset=False)

    def identity(self) -> dict[str, Any]:
        """What makes this run the run that it is. Asking prepares its data."""
        return run_identity(self.resolved, self.model, self.datamodule)

    def execute(self) -> Path:
        """Run the subcommand, and return the folder that holds its results."""
        read_manifest(self.folder, "run")  # A wrong folder is refused before the slow part.
        identity = self.identity()
        if self.subcommand != "fit":
            return self._evaluate(identity)
        with ExitStack() as held:
            if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
                held.enter_context(sole_writer(self.folder))
            self._fit(identity)
        return self.folder

    def _fit(self, identity: dict[str, Any]) -> None:
        saved = checkpoints_in(self.folder, rolling=True)
        stored = read_manifest(self.folder, "run")
        if stored is None and (saved or (self.folder / "model").exists()):
            raise UserError(f"{self.folder} holds a model but no {MANIFEST}. Give another --out.")
        # A run that failed before its first step has nothing to lose.
        if stored and (stored["finished"] or max(saved, default=0)):
            require_same(self.folder, stored, identity)
            lost_model = (
                _has(_as_list(self.options.trainer.callbacks), Export)
                and not (self.folder / "model").exists()
            )
            if stored["finished"] and not (lost_model and saved):
                announce(f"{self.folder} is finished already.")
                return
        rank_zero_only(remove_unfinished_files)(self.folder)
        step, checkpoint = last_whole_checkpoint(self.folder)
        if self.options.ckpt_path:
            checkpoint = Path(self.options.ckpt_path)
            step = read_checkpoint(checkpoint)["global_step"]
        if checkpoint:
            rank_zero_only(announce)(f"Continuing from {checkpoint}")
        manifest = {"kind": "run", "format": FORMATS["run"], "name": self.options.name, **identity}
        manifest |= {"versions": package_versions(), "finished": False}
        rank_zero_only(write_text)(self.folder / "config.yaml", self.resolved)
        rank_zero_only(write_json)(self.folder / MANIFEST, manifest)
        self._call_trainer(self.folder, identity, checkpoint, resumed_at=step)
        # `max_time` and the like end a run early; the same command then continues it.
        if self.trainer.global_step >= self.options.trainer.max_steps:
            rank_zero_only(write_json)(self.folder / MANIFEST, manifest | {"finished": True})

    def _evaluate(self, identity: dict[str, Any]) -> Path:
        saved = checkpoints_in(self.folder, rolling=True)
        if not self.options.ckpt_path and not saved:
            raise UserError(f"{self.folder} has no checkpoint. Train first, or give --ckpt_path.")
        checkpoint = Path(self.options.ckpt_path or saved[max(saved)])
        if not checkpoint.is_file():
            raise UserError(f"{checkpoint}: no such checkpoint. Check the path.")
        folder = self.folder / str(self.subcommand) / checkpoint.stem
        batches = self._call_trainer(folder, identity, checkpoint, resumed_at=None)
        if self.subcommand == "predict":
            lines = (json.dumps(row, ensure_ascii=False) for batch in batches for row in batch)
            rank_zero_only(write_text)(folder / "predictions.jsonl", "\n".join([*lines, ""]))
        return folder

    def _call_trainer(
        self,
        folder: Path,
        identity: dict[str, Any],
        checkpoint: Path | None,
        resumed_at: int | None,
    ) -> Any:
        name, job, tracking = self.options.name, str(self.subcommand), self.options.wandb
        loggers: list[Any] = [RunLog(folder, name, resumed_at)]
        if tracking.mode != "disabled":
            config = {key: identity.get(key) for key in ("settings", "seeds", "synthetic")}
            group = sibling_group(identity)
            loggers.append(wandb_logger(tracking, folder, name, group, config, job))
        self.trainer = self._trainer_with(loggers, StartChecks(value_hash(identity)))
        arguments = self._prepare_subcommand_kwargs(job) | {"ckpt_path": checkpoint}
        if "verbose" in arguments:
            arguments["verbose"] = False
        failed = True
        try:
            returned = getattr(self.trainer, job)(**arguments)
            failed = False
            return returned
        finally:
            if tracking.mode != "disabled":
                finish_tracking(failed)

    def _trainer_with(self, loggers: list[Any], checks: StartChecks) -> Trainer:
        given = self.options.trainer
        callbacks, plugins = [checks, *_as_list(given.callbacks)], _as_list(given.plugins)
        if given.enable_progress_bar is not False and not _has(callbacks, ProgressBar):
            callbacks.append(Progress())
        if not _has(plugins, CheckpointIO):
            plugins.append(WholeCheckpointIO())
        return self.instantiate_trainer(
            callbacks=callbacks,
            plugins=plugins,
            logger=loggers + _as_list(given.logger),
            default_root_dir=self.folder,
            enable_checkpointing=given.enable_checkpointing or _has(callbacks, Checkpoint),
        )


def _as_list(value: Any) -> list[Any]:
    if value is None or isinstance(value, bool):
        return []
    return list(value) if isinstance(value, list) else [value]


def _has(items: list[Any], kind: type) -> bool:
    return any(isinstance(item, kind) for item in items)
