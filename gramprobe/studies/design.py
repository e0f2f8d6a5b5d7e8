"""A study's runs: one for each arm and seed, each with the config that trains it."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.launching.job import Job, job_for
from gramprobe.launching.launcher import launch
from gramprobe.launching.slots import slots
from gramprobe.measures.measure import Measure, prepare
from gramprobe.measures.specs import build_measures
from gramprobe.models.checkpoint_files import checkpoints_in
from gramprobe.probing.collection import TaskCollection, collect_tasks
from gramprobe.probing.task import PAPER_TASKS
from gramprobe.reading.yaml_files import parse_yaml
from gramprobe.recipes.pretraining import is_measuring
from gramprobe.recipes.recipe import Recipe
from gramprobe.storage.manifest import read_manifest
from gramprobe.storage.migrations import arm_keys_as_begun
from gramprobe.storage.verdict_file import CONTROLS, SHAM
from gramprobe.studies.arms import Arm
from gramprobe.studies.effects import DEFAULT_SEEDS
from gramprobe.studies.experiment import Experiment
from gramprobe.studies.training_data import TrainingData


@dataclass(frozen=True)
class Run:
    """One arm with one seed. Its `config` has every key, so that nothing here knows a default."""

    arm: Arm
    seed: int
    folder: Path
    config: Recipe

    @property
    def name(self) -> str:
        """The run's name in the study's logs."""
        return f"{self.arm.name}-seed-{self.seed}"

    @cached_property
    def data(self) -> TrainingData:
        """What the run reads."""
        return TrainingData(**self.config.get("data.init_args") | {"seed": self.seed})

    @property
    def steps(self) -> int:
        """How many steps the whole run has."""
        return int(self.config.get("trainer.max_steps"))

    @property
    def manifest(self) -> dict[str, Any]:
        """The run's manifest, which is empty before it starts."""
        return read_manifest(self.folder, "run") or {}

    @property
    def finished(self) -> bool:
        """Whether the run has its exported model."""
        return bool(self.manifest.get("finished")) and (self.folder / "model").is_dir()

    def job(self, study: Path) -> Job:
        """Write the run's config into a study's folder, and give the job that trains it."""
        config, log = (
            study / "configs" / f"{self.name}.yaml",
            study / "logs" / f"train-{self.name}.log",
        )
        return replace(job_for(self.config, config, log, steps=self.steps), name=self.name)

    def require_trained(self) -> None:
        """Refuse a run that stopped early, or that read other text than was prepared here."""
        if not self.finished:
            raise UserError(
                f"{self.name} stopped before its last step. Run the same command to go on."
            )
        if (
            self.manifest["corpus"]["fingerprint"]
            != self.data.provenance()["corpus"]["fingerprint"]
        ):
            raise UserError(
                f"{self.name} was trained on other text than its interventions gave here. Make them "
                f"give the same text each time, and delete {self.folder}."
            )


@dataclass(frozen=True)
class Study:
    """An experiment's runs in a folder, by seed. The first is the first seed's good run."""

    out: Path
    experiment: Experiment
    runs: Sequence[Run]

    @property
    def good(self) -> Run:
        """The first run, whose data and settings stand for what all runs share."""
        return self.runs[0]

    @property
    def seeds(self) -> list[int]:
        """The seeds, in order."""
        return list(dict.fromkeys(run.seed for run in self.runs))

    @property
    def arms(self) -> list[Arm]:
        """The arms, in the order in which they train: good, the first changed one, twin, the rest."""
        return [run.arm for run in self.runs if run.seed == self.good.seed]

    def runs_of(self, arm: str | None) -> list[Run]:
        """Give an arm's runs, by seed."""
        return [run for run in self.runs if run.arm.name == arm]

    @cached_property
    def measures(self) -> list[Measure]:
        """What the finished models take, prepared, with the primary measure first."""
        measures = build_measures(self.experiment.measures)
        for measure in measures:
            prepare(measure, self.good.data.materials)
        return measures

    @cached_property
    def probe_tasks(self) -> TaskCollection | None:
        """The tasks of the probes, if the study has any."""
        if not self.experiment.probes:
            return None
        data, categories = self.good.data, filter(None, [*PAPER_TASKS, self.experiment.category])
        return collect_tasks(data.treebank, list(categories), encoding=data.encoding)


def design(experiment: Experiment, out: Path) -> Study:
    """Lay out the runs, and refuse a bad config or a folder that holds other runs.

    What the experiment leaves open stays as a stored study has it, so that repeating a command
    never trains more than it did the first time.
    """
    usual = read_manifest(out, "study") or {"seeds": DEFAULT_SEEDS, "sham": False}
    has_sham = usual["sham"] if experiment.sham is None else experiment.sham
    good, twin = map(Arm, CONTROLS)
    # The first arm trains beside good and twin, since it is most often the one that is waited for.
    arms = [good, experiment.arms[0], twin, *[Arm(SHAM)] * has_sham, *experiment.arms[1:]]
    first = experiment.setting.seed
    seeds = range(first, first + (experiment.seeds or usual["seeds"]))
    runs = [_run(experiment.recipe, arm, seed, out) for seed in seeds for arm in arms]
    study = Study(out, experiment, list(_resolved(runs)))
    for run in study.runs:
        run.data.check()
    return _without_idle_controls(study, [run for run in study.runs if run.finished])


def _run(shared: Recipe, arm: Arm, seed: int, out: Path) -> Run:
    """Give one run. One that has begun goes on with the curves that it began with."""
    folder = out / f"seed-{seed}" / arm.name
    keys: dict[str, Any] = {"interventions": list(arm.specs) or None, "language": arm.language}
    keys |= {"twin": arm.name == CONTROLS[1], "sham": arm.name == SHAM}
    run = Run(arm, seed, folder, shared)
    if run.manifest and any(checkpoints_in(folder, rolling=True)):
        stored = Recipe.load([str(folder / "config.yaml")])
        keys = arm_keys_as_begun(keys, stored.get("data.init_args"))
        if not run.finished:
            curves = filter(is_measuring, stored.get("trainer.callbacks"))
            others = (each for each in shared.get("trainer.callbacks") if not is_measuring(each))
            callbacks = [*curves, *others]
            shared = shared.changed(
                {"trainer.callbacks": callbacks, "measures": stored.get("measures")}
            )
    own = shared.changed({"data": keys, "seed_everything": seed})
    return replace(run, config=own.named(arm.name, folder))


def _resolved(runs: Sequence[Run]) -> Iterator[Run]:
    """Have `lightning fit` check each run and fill in its config, without touching the study.

    An arm's runs that have no folder yet differ only in their seed, so one stands for them all.
    """
    alike = [run.folder if run.folder.exists() else run.arm.name for run in runs]
    checked = dict(zip(alike, runs, strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [
            job_for(run.config, Path(scratch) / f"{number}.yaml", arguments=["--check"])
            for number, run in enumerate(checked.values())
        ]
        answers = launch(jobs, slots(None, len(jobs), "cpu"), title=None)
    configs = {key: parse_yaml(said["config"]) for key, said in zip(checked, answers, strict=True)}
    for run, key in zip(runs, alike, strict=True):
        whole = configs[key] | {"seed_everything": run.seed, "out": run.config.get("out")}
        # The check ran on the CPU, which says nothing of where the run is to train.
        device = {"trainer.accelerator": run.config.get("trainer.accelerator") or "auto"}
        yield replace(run, config=Recipe(whole, whole["name"]).changed(device))


def prepared(study: Study) -> Study:
    """Prepare every run's text, so that a faulty arm is refused before any trains.

    Give the study without the controls of arms that turn out to remove nothing.
    """
    judged = [run for run in study.runs if not run.arm.is_control]
    for run in judged:
        _prepare(run)
    study = _without_idle_controls(study, judged)
    for run in study.runs:
        _prepare(run)
    return study


def _without_idle_controls(study: Study, known: Sequence[Run]) -> Study:
    """Leave out each control whose arms remove nothing, as far as the `known` runs' texts show."""
    names = {run.name for run in known}
    needed = {
        run.arm.against
        for run in study.runs
        if run.arm.against and (run.name not in names or run.data.prepared.facts.needs_control)
    }
    idle = {arm.against for arm in study.arms} - needed
    return replace(study, runs=[run for run in study.runs if run.arm.name not in idle])


def _prepare(run: Run) -> None:
    """Prepare one run's text, and name its arm in a refusal."""
    try:
        _ = run.data.prepared
    except UserError as error:
        raise UserError(f"The arm {run.arm.name}: {error}") if run.arm.specs else error from None
