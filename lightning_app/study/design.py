"""The runs that make up a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.measures.pairs import Pair
from gramprobe.measures.target import Target
from gramprobe.storage.manifest import read_manifest
from lightning_app.training.command import parse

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


@dataclass(frozen=True)
class Study:
    """`pairs` are further tests by name, and `pair_hashes` those of their files."""

    out: Path
    runs: Sequence[Run]
    pairs: Mapping[str, list[Pair]]
    pair_hashes: list[list[str]]
    devices: int | None

    @property
    def broken(self) -> Run:
        return next(run for run in self.runs if run.arm == "broken")

    @property
    def category(self) -> str:
        rule = self.broken.cli.datamodule.spoiling.rule
        return f"{rule.parts_of_speech[0]}_{rule.feature}"

    @property
    def targets(self) -> dict[str, Target]:
        """Every arm takes the agreement test of every arm's rule."""
        main = self.runs[0].cli.datamodule.target
        spoilings = (run.cli.datamodule.spoiling for run in self.runs if run.arm not in ARMS)
        further = (Target.of(spoiling.rule) for spoiling in spoilings)
        return {"agreement": main} | {f"agreement/{each}": each for each in further if each != main}


def design_runs(
    out: Path,
    shared: Sequence[str],
    rule: str | None,
    seeds: int,
    rates: Sequence[float] = (),
    further_rules: Sequence[str] = (),
) -> list[Run]:
    """Good, broken, twin and any further broken arms for each seed, counting up from the recipe's."""
    broken = [f"--data.rule={rule}"] if rule else []
    main = parse("fit", ["--config=pretrain/broken", *shared, *broken])
    data, first = main.datamodule, main.options.seed_everything
    if data.spoiling is None:
        raise UserError("The broken arm needs a rule. For a null study, give --rate 0.")
    is_chosen = main.config["fit"].data.init_args.rate is not None
    rate = data.rate if is_chosen or data.rate in rates or not rates else max(rates)
    arms = {"good": ["--data.rule=null"], "broken": [*broken, f"--data.rate={rate}"]}
    arms["twin"] = arms["good"]
    arms |= {f"broken-{r:g}": [*broken, f"--data.rate={r}"] for r in sorted(rates) if r != rate}
    for further in further_rules:
        if (name := Path(further).stem) in arms:
            raise UserError(f"Two arms would be named {name}. Rename the rule's file.")
        arms[name] = [f"--data.rule={further}", "--data.rate=null"]
    runs = []
    for seed in range(first, first + seeds):
        for arm, own in arms.items():
            folder = out / f"seed-{seed}" / arm
            arguments = (
                f"--config=pretrain/{arm if arm in ARMS else 'broken'}",
                *shared,
                # Last, so that nothing among the shared settings can blur what sets the arms apart.
                *own,
                f"--data.agreement={data.target}",
                f"--data.twin={str(arm == 'twin').lower()}",
                "--data.seed=null",
                "--model.seed=null",
                f"--seed_everything={seed}",
                f"--name={arm}",
                f"--out={folder}",
            )
            runs.append(Run(arm, seed, folder, arguments))
    return runs
