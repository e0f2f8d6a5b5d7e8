"""The stages that follow training: the measures, the probes and the causal tests."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.launching.forking import in_forks
from gramprobe.measures.measure import Measure, scale_of, take
from gramprobe.measures.specs import fingerprint
from gramprobe.measures.summaries import by_task, difference_row, left_out, summary_rows
from gramprobe.measures.target import Target
from gramprobe.messages import announce
from gramprobe.probing.arms import probe_arms
from gramprobe.probing.causal import run_causal_tests
from gramprobe.probing.neurons import analyse_neurons
from gramprobe.probing.word_tasks import TooFewWords
from gramprobe.storage.hashing import file_hash
from gramprobe.storage.scales import Scale
from gramprobe.storage.tables import Row, write_items, write_results
from gramprobe.studies.design import Run, Study
from gramprobe.studies.stages import is_current, mark_current, stage

SCORES, NEURONS, CAUSAL, PROBES = "scores", "neurons", "causal", "probes"
# The metric of a row that marks a task as one of the first measure's.
PRIMARY_TASK = "primary_task"
# Raise it when the same models and tests come to give other rows, so that a study scores again.
_VERSION = 3
# Good, the first changed arm and twin are followed down to their neurons.
SIBLINGS = 3


@dataclass(frozen=True)
class Analysis:
    """A stage that writes its tables into the study's folder of its name.

    Attributes:
        runs: The runs whose models it reads.
        settings: All else that its tables rest on, or None where that can't be known.
    """

    name: str
    runs: Sequence[Run]
    settings: Any
    work: Callable[[Study, Path, str], None]

    def inputs(self) -> Any:
        """Give what a finished stage is known by."""
        models = [[r.name, file_hash(r.folder / "model" / "model.safetensors")] for r in self.runs]
        return [_VERSION, models, self.settings]

    def is_done(self, study: Study) -> bool:
        """Tell whether the stage's tables are those that it would write now."""
        is_known = self.settings is not None and all(run.finished for run in self.runs)
        return is_known and is_current(study.out / self.name, self.inputs())


def analyses_of(study: Study, cores: int = 1) -> list[Analysis]:
    """List the stages that the study's keys ask for. So many `cores` may take the measures."""
    data, experiment = study.good.data, study.experiment
    siblings = [run for run in study.runs if run.arm in study.arms[:SIBLINGS]]
    tests = [treebank_and_forms(study), str(data.target)]
    measures = list(map(fingerprint, experiment.measures))  # None for a user's own.
    if None in measures:  # It may keep state, and the files that it reads must be seen.
        found = [Analysis(SCORES, study.runs, None, score_runs)]
    else:
        found = [Analysis(SCORES, study.runs, [measures, tests], partial(score_runs, cores=cores))]
    probed = [tests, experiment.category]
    if experiment.probes:
        found.append(Analysis(NEURONS, siblings, probed, _analyse_neurons))
        found.append(Analysis(PROBES, study.runs, probed, _probe_arms))
    if experiment.causal:
        found.append(Analysis(CAUSAL, siblings[:SIBLINGS], probed, _run_causal_tests))
    return found


def treebank_and_forms(study: Study) -> list[list[str]]:
    """Name the files of the treebank and of the paradigms, each with its hash."""
    data = study.good.data
    forms = [[Path(data.paradigms).name, file_hash(Path(data.paradigms))]] if data.paradigms else []
    return [*(map(list, data.agreement_treebank.hashes) if data.treebank else []), *forms]


def analyse(study: Study, device: str, cores: int) -> list[Path]:
    """Run each stage that isn't done, remove those no longer asked for, and list their folders."""
    analyses = {analysis.name: analysis for analysis in analyses_of(study, cores)}
    for name in {NEURONS, CAUSAL, PROBES, "dose"} - analyses.keys():
        if (study.out / name / "inputs.json").exists():
            shutil.rmtree(study.out / name)
    for name, analysis in analyses.items():
        if not analysis.is_done(study):
            with stage(study.out, name):
                # What the probes had done is still in the cache.
                shutil.rmtree(folder := study.out / name, ignore_errors=True)
                analysis.work(study, folder, device)
                mark_current(folder, analysis.inputs())
    return [study.out / name for name in analyses]


def _folders(study: Study, arms: int | None = None) -> dict[str, list[Path]]:
    """Give the runs' folders of each arm, or of the first so many."""
    return {arm.name: [run.folder for run in study.runs_of(arm.name)] for arm in study.arms[:arms]}


def _analyse_neurons(study: Study, folder: Path, device: str) -> None:
    """Probe every permanent checkpoint of the siblings."""
    assert study.probe_tasks
    analyse_neurons(
        _folders(study, SIBLINGS), study.probe_tasks, folder, every_step=True, device=device
    )


def _probe_arms(study: Study, folder: Path, device: str) -> None:
    """Probe every finished model, for the verdict. The items' tasks are told from the neurons'."""
    assert study.probe_tasks
    rows, items = probe_arms(_folders(study), study.seeds, study.probe_tasks, device=device)
    _store(folder, rows, [{**item, "task": f"{PROBES}/{item['task']}"} for item in items])


def _run_causal_tests(study: Study, folder: Path, device: str) -> None:
    """Ablate and erase in the first seed's siblings, unless the category is too rare to probe."""
    data, category = study.good.data, str(study.experiment.category)
    models = {arm: folders[0] for arm, folders in _folders(study, SIBLINGS).items()}
    part, _, feature = category.partition("_")
    target, treebank = Target.showing([part], feature), data.agreement_treebank
    try:
        run_causal_tests(
            models, treebank, category, target, folder, paradigms=data.paradigms, device=device
        )
    except TooFewWords as error:
        announce(f"Skipping the causal tests. {error}")
        _store(folder, [], [])


def score_runs(study: Study, folder: Path, device: str, cores: int = 1) -> None:
    """Take each measure of each run, and compare the arms item by item."""
    from gramprobe.models.loading import load_model

    def measured(run: Run) -> list[list[Row]]:
        """Give a run's items by each measure."""
        announce(f"Scoring {run.name}")
        model = first if run is study.good else load_model(run.folder, device)
        materials = replace(study.good.data.materials, own_held_out=run.data.materials.own_held_out)
        return [take(measure, model, materials) for measure in measures]

    # What is read and imported here, no fork has to.
    first, measures = load_model(study.good.folder, device), study.measures
    items: list[Row] = []
    owners: dict[str, Measure] = {}
    taken: dict[str, dict[str, list[list[Row]]]] = defaultdict(lambda: defaultdict(list))
    done = in_forks(measured, study.runs, cores if device == "cpu" else 1)
    for run, by_measure in zip(study.runs, done, strict=True):
        place = {"model": run.arm.name, "step": run.steps, "seed": run.seed}
        for measure, own_items in zip(measures, by_measure, strict=True):
            for task, own in by_task(own_items).items():
                if owners.setdefault(task, measure) is not measure:
                    raise UserError(f"Two measures give a task named {task}. Rename one.")
                taken[task][run.arm.name].append(own)
                items += ({**row, **place} for row in own)
    rows = [row for task, arms in taken.items() for row in _compared(scale_of(owners[task]), arms)]
    primary = [task for task, owner in owners.items() if owner is study.measures[0]]
    rows += ({"model": "all", "task": task, "metric": PRIMARY_TASK, "value": 1} for task in primary)
    _store(folder, [{**row, "step": study.good.steps} for row in rows], items)


def _compared(scale: Scale, arms: Mapping[str, list[list[Row]]]) -> Iterator[Row]:
    """Give one task's figures for each arm, and the differences between arms."""
    for arm, seeds in arms.items():
        yield from ({"model": arm, **row} for row in summary_rows(scale, seeds))
        first, unscored = seeds[0][0], left_out(seeds[0])
        if "bad" in first or unscored:
            metric = "pairs_left_out" if "bad" in first else "items_left_out"
            place = {"model": arm, "task": first["task"], "detail": scale.description}
            why = " or ".join(unscored) or None
            yield {**place, "metric": metric, "value": unscored.total(), "text": why}
    names = list(arms)
    further = [(names[0], arm) for arm in names[SIBLINGS:]]
    for other, arm in (*combinations(names[:SIBLINGS], 2), *further):
        yield {"model": arm, "other": other, **difference_row(scale, arms[arm], arms[other])}


def _store(folder: Path, rows: Sequence[Row], items: Sequence[Row]) -> None:
    """Write a stage's tables."""
    write_items(folder, items)
    write_results(folder / "results.csv", rows)
