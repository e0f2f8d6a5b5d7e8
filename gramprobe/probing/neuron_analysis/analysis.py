"""Run the whole neuron analysis into a folder."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gramprobe.errors import UserError
from gramprobe.messages import announce, progress_bar
from gramprobe.probing.collection import TaskCollection
from gramprobe.probing.file_names import file_names
from gramprobe.probing.neuron_analysis.grid import ALL, Probed, probe_task
from gramprobe.probing.neuron_analysis.overlaps import overlap_rows, pairs_to_overlap
from gramprobe.probing.neuron_analysis.subjects import Subject, read_subjects, survey
from gramprobe.probing.neuron_analysis.task_items import task_items
from gramprobe.probing.neuron_analysis.task_rows import task_rows, with_corrected_tests
from gramprobe.probing.ranking import entry_mass, ranking
from gramprobe.probing.task import Task, keep_readable
from gramprobe.probing.trainer import ProbeTrainer
from gramprobe.results.about import about_row, write_about
from gramprobe.results.files import Row, write_table
from gramprobe.results.finished import finish, is_finished
from gramprobe.results.items import beside
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import (
    MANIFEST,
    package_versions,
    read_manifest,
    require_same,
    sole_writer,
)


@dataclass(frozen=True)
class Analysis:
    """What a neuron analysis runs on, and how.

    `models` maps a name to its sources: one, or one for each pre-training seed.
    """

    models: Mapping[str, Sequence[str]]
    tasks: TaskCollection
    trainer: ProbeTrainer
    mass: float = 0.2
    every_step: bool = False
    device: str | None = None


def run_analysis(analysis: Analysis, out: Path) -> None:
    """Write `results.csv`, `items.csv` and the rankings, unless `out` has them whole already."""
    tasks, hashes = _readable_tasks(analysis)
    settings = {
        **analysis.trainer.settings,
        "mass": analysis.mass,
        "every_step": analysis.every_step,
    }
    manifest: dict[str, Any] = {
        "kind": "neurons",
        "format": FORMATS["neurons"],
        "settings": settings,
        "inputs": {
            "models": list(map(list, hashes.items())),
            "tasks": [[task.name, _fingerprint(task, tasks)] for task in tasks.tasks],
        },
        "seeds": {"probes": analysis.trainer.seeds},
        "versions": package_versions(),
    }
    with sole_writer(out):
        if stored := read_manifest(out, "neurons"):
            require_same(out, stored, manifest)
            if is_finished(out):
                return
        rows, items, notes = _analyse(replace(analysis, tasks=tasks), out)
        about = [about_row("note", note) for note in notes]
        write_about(out, [*tasks.hashes, *hashes.items()], manifest["seeds"], about)
        write_json(out / MANIFEST, manifest)
        finish(out, rows, items)


def _fingerprint(task: Task, tasks: TaskCollection) -> str:
    """Hash a task together with any columns that it carries into `items.csv`."""
    carried = sorted((text, repr(row)) for text, row in tasks.carried.get(task.name, {}).items())
    return value_hash([task.fingerprint(), carried]) if carried else task.fingerprint()


def _readable_tasks(analysis: Analysis) -> tuple[TaskCollection, dict[str, str]]:
    """Give the tasks without the sentences that some model can't read, and the models' hashes."""
    given = analysis.tasks
    usable, hashes = survey(analysis.models, _texts(given))
    tasks = TaskCollection([], dict(given.skipped), given.hashes, given.carried)
    for task in given.tasks:
        try:
            tasks.tasks.append(keep_readable(task, usable))
        except UserError as error:
            tasks.skipped[task.name] = f"Without the sentences that a model can't read, {error}"
            announce(tasks.skipped[task.name])
    tasks.require_some()
    return tasks, hashes


def _texts(tasks: TaskCollection) -> list[str]:
    """List the distinct sentences of all the tasks."""
    return sorted({example.text for task in tasks.tasks for example in task.examples})


def _analyse(analysis: Analysis, out: Path) -> tuple[list[Row], list[Row], list[str]]:
    """Probe every task, write the rankings, and give the result rows, item rows and notes."""
    tasks, mass = analysis.tasks, analysis.mass
    subjects = read_subjects(analysis.models, _texts(tasks), analysis.every_step, analysis.device)
    pairs, notes = pairs_to_overlap(subjects)
    for note in notes:
        announce(note)
    rows: list[Row] = []
    items: list[Row] = []
    sets: defaultdict[Subject, dict[str, Any]] = defaultdict(dict)
    models = [subject for subject in subjects if subject.role == "model"]
    stems = file_names(task.name for task in tasks.tasks)
    folders = file_names(name for model in models for name in _member_names(model))
    for task in progress_bar(tasks.tasks, desc="Probing", unit="task"):
        probed = probe_task(analysis.trainer, task, subjects, mass)
        rows += task_rows(task, probed, mass, analysis.every_step)
        own = task_items(task, probed, analysis.trainer.seeds, analysis.every_step)
        carried = tasks.carried.get(task.name, {})
        items += (beside(item, carried.get(item["text"], {})) for item in own)
        for subject in {subject for pair in pairs for subject in pair}:
            sets[subject][task.name] = probed[subject].sets(mass)
        for model in models:
            for member, name in enumerate(_member_names(model)):
                file = out / "rankings" / folders[name] / f"{stems[task.name]}.csv"
                _write_ranking(file, probed[model], member, model.shape[1], mass)
    rows = with_corrected_tests(rows)
    synthetic = any(row["synthetic"] for row in rows)
    rows += [{**row, "synthetic": synthetic} for pair in pairs for row in overlap_rows(*pair, sets)]
    notes += [f"{task.name}: {note}." for task in tasks.tasks for note in task.notes]
    return rows, items, [*notes, *(f"Skipped: {reason}" for reason in tasks.skipped.values())]


def _member_names(model: Subject) -> list[str]:
    """Name each of a model's pre-training runs."""
    count = len(model.members)
    return [f"{model.name}-{member}" for member in range(count)] if count > 1 else [model.name]


def _write_ranking(file: Path, probed: Probed, member: int, width: int, mass: float) -> None:
    """Write the neurons by mean |weight| over the probe seeds, with the seeds that put each on top."""
    weights = np.abs(probed.whole.weights[member, :, ALL]).mean(0)
    entry = entry_mass(weights)
    votes = np.bincount(np.concatenate(probed.sets(mass)[member]), minlength=len(entry))
    rows = (
        (rank, n, *divmod(n, width), float(entry[n]), int(votes[n]))
        for rank, n in enumerate(ranking(weights).tolist(), 1)
    )
    write_table(file, ("rank", "neuron", "layer", "unit", "entry_mass", "seeds_in_top"), rows)
