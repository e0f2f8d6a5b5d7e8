"""The runs that make up a study, and what is measured of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from gramprobe.api.study import StudyOrder
from gramprobe.errors import UserError
from gramprobe.findings.effects import SHAM
from gramprobe.measures.measure import Measure, prepare
from gramprobe.measures.pair_tests import Agreement, PairTest
from gramprobe.measures.pairs import read_pairs
from gramprobe.measures.perplexity import Perplexity
from gramprobe.measures.specs import build_measures, fingerprint
from gramprobe.measures.target import Target
from gramprobe.recipes.recipe import Recipe
from gramprobe.storage.hashing import file_hash
from gramprobe.storage.manifest import read_manifest
from gramprobe.text.files import find_files
from lightning_app.study.extent import Extent, extent_of
from lightning_app.training.building import build

ARMS = ("good", "broken", "twin")


@dataclass(frozen=True)
class Run:
    """One arm with one seed, and the recipe that trains it."""

    arm: str
    seed: int
    folder: Path
    recipe: Recipe

    @property
    def name(self) -> str:
        """The run's name in the study's logs."""
        return f"{self.arm}-seed-{self.seed}"

    @cached_property
    def cli(self) -> Any:
        """The recipe, with its model and data made."""
        return build("fit", self.recipe)

    @property
    def steps(self) -> int:
        """How many steps the whole run has."""
        return int(self.cli.options.trainer.max_steps)

    @property
    def manifest(self) -> dict[str, Any]:
        """The run's manifest, which is empty before it starts."""
        return read_manifest(self.folder, "run") or {}

    @property
    def finished(self) -> bool:
        """Whether the run has its exported model."""
        return bool(self.manifest.get("finished")) and (self.folder / "model").is_dir()


@dataclass(frozen=True)
class Study:
    """A study's runs. `pair_tests` are of the files that `pair_hashes` names."""

    out: Path
    runs: Sequence[Run]
    pair_tests: Sequence[PairTest]
    pair_hashes: list[list[str]]
    devices: int | None
    extent: Extent

    @property
    def broken(self) -> Run:
        """The first seed's broken run."""
        return next(run for run in self.runs if run.arm == "broken")

    @property
    def category(self) -> str:
        """What the broken arm's rule changes, such as `ADJ_Gender`."""
        rule = self.broken.cli.datamodule.spoiling.rule
        return f"{rule.parts_of_speech[0]}_{rule.feature}"

    @cached_property
    def fingerprints(self) -> list[str]:
        """A hash of each of the recipe's own measures, its files and its code."""
        return list(map(fingerprint, self.runs[0].cli.measures))

    def prepared_measures(self) -> list[Measure]:
        """Give what the finished models take: perplexity, the agreement test of every arm's rule,
        the pairs, and the recipe's measures, each of which replaces one of its name."""
        data = self.runs[0].cli.datamodule
        spoilings = (run.cli.datamodule.spoiling for run in self.runs if run.arm not in ARMS)
        further = dict.fromkeys(Target.of(spoiling.rule) for spoiling in spoilings if spoiling)
        measures: list[Measure] = [
            Perplexity(),
            Agreement(),
            *(Agreement(str(target)) for target in further if target != data.target),
            *self.pair_tests,
            *build_measures(self.runs[0].cli.measures),
        ]
        for measure in measures:
            prepare(measure, data.materials)
        return list({measure.name: measure for measure in measures}.values())


def design(order: StudyOrder) -> Study:
    """Check the order, and lay out its runs and tests."""
    files = [file for path in order.pairs for file in find_files([path])]
    encoding = order.recipe.get("data.encoding")
    tests = [PairTest(f"pairs/{PurePath(f.name).stem}", read_pairs([f], encoding)) for f in files]
    if len({test.name for test in tests}) < len(tests):
        raise UserError("Two files of pairs have the same name. Rename one.")
    hashes = [[file.name, file_hash(file.path)] for file in files]
    extent = extent_of(order)
    return Study(order.out, _runs(order, extent), tests, hashes, order.devices, extent)


def _runs(order: StudyOrder, extent: Extent) -> list[Run]:
    """Give good, broken, twin and any further arms for each seed, counting up from the recipe's."""
    main = build("fit", order.recipe.named("broken", order.out))
    data, first, rates = main.datamodule, main.options.seed_everything, order.rates
    if data.spoiling is None:
        raise UserError("The broken arm needs a rule. For a null study, give --rate 0.")
    is_chosen = order.recipe.get("data.rate") is not None
    rate = data.rate if is_chosen or data.rate in rates or not rates else max(rates)
    arms: dict[str, dict[str, Any]] = {"good": {"rule": None}, "broken": {"rate": rate}}
    arms["twin"] = arms["good"]
    if extent.sham:
        arms[SHAM] = arms["good"]
    arms |= {f"broken-{each:g}": {"rate": each} for each in sorted(rates) if each != rate}
    for further in order.further_rules:
        if (name := Path(further).stem) in (*arms, SHAM):
            raise UserError(f"Two arms would be named {name}. Rename the rule's file.")
        arms[name] = {"rule": further, "rate": None}
    runs = []
    for seed in range(first, first + extent.seeds):
        for arm, own in arms.items():
            # Last, so that nothing among the shared settings can blur what sets the arms apart.
            apart = {**own, "agreement": str(data.target), "twin": arm == "twin", "seed": None}
            apart["sham"] = arm == SHAM
            recipe = order.recipe.changed(
                {"data": apart, "model.seed": None, "seed_everything": seed}
            )
            folder = order.out / f"seed-{seed}" / arm
            runs.append(Run(arm, seed, folder, recipe.named(arm, folder)))
    return runs
