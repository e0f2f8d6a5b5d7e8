"""The runs that make up a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lightning_app.training.command import parse
from lightning_app.training.manifest import read_manifest

ARMS = ("good", "broken", "twin")


@dataclass(frozen=True)
class Run:
    """`arguments` are those of the `lightning fit` command that trains it."""

    arm: str
    seed: int
    folder: Path
    arguments: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.arm}-seed-{self.seed}"

    @cached_property
    def cli(self) -> Any:
        return parse("fit", list(self.arguments))

    @property
    def steps(self) -> int:
        return int(self.cli.options.trainer.max_steps)

    @property
    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.folder, "run") or {}

    @property
    def finished(self) -> bool:
        return bool(self.manifest.get("finished")) and (self.folder / "model").is_dir()


def design_runs(out: Path, shared: Sequence[str], rule: str | None, seeds: int) -> list[Run]:
    """Good, broken and twin for each seed, counting up from the recipe's."""
    first = parse("fit", ["--config=pretrain/good", *shared]).options.seed_everything
    runs = []
    for seed in range(first, first + seeds):
        for arm in ARMS:
            folder = out / f"seed-{seed}" / arm
            arguments = (
                f"--config=pretrain/{arm}",
                *shared,
                # Last, so that nothing among the shared settings can blur what sets the arms apart.
                *([] if arm == "broken" else ["--data.rule=null"]),
                *([f"--data.rule={rule}"] if arm == "broken" and rule else []),
                f"--data.twin={str(arm == 'twin').lower()}",
                "--data.seed=null",
                "--model.seed=null",
                f"--seed_everything={seed}",
                f"--name={arm}",
                f"--out={folder}",
            )
            runs.append(Run(arm, seed, folder, arguments))
    return runs
