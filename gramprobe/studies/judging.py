"""The verdict's rows, from the stages' items and from what each arm was trained on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from gramprobe.corpus.lookup import among_training
from gramprobe.measures.conditions import Condition, Subtask, primary_tasks
from gramprobe.messages import caution
from gramprobe.reading.texts import records
from gramprobe.storage.query import Results
from gramprobe.storage.result_folder import about_row
from gramprobe.storage.scales import ACCURACY, Scale
from gramprobe.storage.tables import Row, read_items
from gramprobe.storage.verdict_file import IN_CORPUS
from gramprobe.studies.analyses import PRIMARY_TASK, PROBES, SCORES
from gramprobe.studies.arms import Arm
from gramprobe.studies.design import Run, Study
from gramprobe.studies.effects import TaskScores, Trend, judge, run_scores, task_scores

# A task, one of its items where that is known, and a sentence of that item.
TestSentence = tuple[str, object, str]
_OF_A_CONTRAST = ["item", "text", "score", "baseline"]


@dataclass
class Leaks:
    """One task's sentences that a run was trained on, and the items that hold them."""

    texts: set[str] = field(default_factory=set)
    items: set[str] = field(default_factory=set)


def verdict_tables(study: Study, results: Results) -> tuple[list[Row], list[Row]]:
    """Judge every arm on every measure and probe. Give result rows, and the leaked sentences.

    An item that the unchanged corpus has is left out. One that an arm adds may be the experiment's
    point, so it counts, and the arm's row says so.
    """
    measured = read_items(study.out / SCORES).groupby("task", sort=False)
    tables = {str(task): (items, results.scales[str(task)]) for task, items in measured}
    if study.experiment.probes:
        for task, items in read_items(study.out / PROBES).groupby("task", sort=False):
            name = str(task).removeprefix(f"{PROBES}/")
            tables[name] = items.assign(task=name), ACCURACY
    subtasks = [own for measure in study.measures for own in getattr(measure, "subtasks", ())]
    subtasks = [own for own in subtasks if own.task in tables]
    wholes = {name: tables[name] for name in tables if all(name != own.task for own in subtasks)}
    texts = pd.concat(
        items[["task", "item", "text"]].drop_duplicates() for items, _ in wholes.values()
    )
    tests = [*_known_sentences(study), *texts.dropna().itertuples(index=False, name=None)]
    leaks = _find_leaks([study.good], tests)
    tasks = {name: task_scores(*table, leaks[name].items) for name, table in wholes.items()}
    for own in subtasks:
        tasks[own.task] = _subtask_scores(own, tables, leaks[own.parent].items, tasks)
    names = [arm.name for arm in study.arms]
    controls = {arm.name: arm.against for arm in study.arms if arm.against in names}
    trends = trends_of(study.experiment.arms)
    rivals = {arm.name: arm.rivals for arm in study.arms}
    minor = set().union(*rivals.values(), *(trend.arms for trend in trends))
    main = [a.name for a in study.experiment.arms if not a.is_control and a.name not in minor]
    first = results.distinct("task", PRIMARY_TASK)
    first = primary_tasks(first, [own for own in subtasks if own.task in first])
    primary = [(arm, task) for arm in (*main, *(trend.name for trend in trends)) for task in first]
    trained_on = {}
    for arm in (arm for arm in study.arms if arm.specs):
        for task, added in _find_leaks(study.runs_of(arm.name), tests).items():
            new = added.items - leaks[task].items - {str(None)}
            trained_on[arm.name, task] = len(new)
            for own in (own for own in subtasks if own.parent == task):
                trained_on[arm.name, own.task] = len(own.items_of(set(map(int, new))))
    rows = judge([tasks[name] for name in tables], primary, controls, trained_on, trends, rivals)
    rows += (row for task in tasks.values() for row in run_scores(task, study.seeds))
    rows = [{**row, "step": study.good.steps} for row in rows]
    found = {task: sorted(own.texts) for task, own in leaks.items() if own.texts}
    rows += (
        {"model": "all", "task": t, "metric": IN_CORPUS, "value": len(s)} for t, s in found.items()
    )
    return rows, [about_row(IN_CORPUS, text, task) for task, own in found.items() for text in own]


def trends_of(arms: Sequence[Arm]) -> list[Trend]:
    """Give a trend for each family of arms that has two doses or more."""
    families = defaultdict(list)
    for arm in (arm for arm in arms if arm.family):
        families[str(arm.family)].append(arm)
    return [
        Trend(name, [a.name for a in own], all(a.dose and len(a.specs) == 1 for a in own))
        for name, own in families.items()
        if own[1:]
    ]


def _subtask_scores(
    subtask: Subtask,
    tables: Mapping[str, tuple[pd.DataFrame, Scale]],
    unfit: set[str],
    known: Mapping[str, TaskScores],
) -> TaskScores:
    """Add up a condition or a contrast, without the `unfit` items of its whole task.

    A contrast is taken again without them, so that one of them doesn't cost a whole cluster. It is
    unlearnt only for the arms that have learnt none of its conditions either.
    """
    items, scale = tables[subtask.task]
    if isinstance(subtask, Condition):
        return task_scores(items, scale, unfit)
    if unfit:
        whole = tables[subtask.parent][0]
        whole = whole.assign(score=whole["score"].mask(whole["item"].astype(str).isin(unfit)))
        items = pd.DataFrame(
            {"model": arm, "seed": seed, **row}
            for (arm, seed), own in whole.groupby(["model", "seed"], sort=False)
            for row in subtask.rows(records(own.reindex(columns=_OF_A_CONTRAST)))
        )
    conditions = [known[own.task].unlearnt for _, own in subtask.terms if own.task in known]
    scores = task_scores(items, scale)
    return replace(scores, unlearnt=scores.unlearnt.intersection(*conditions))


def caution_about_leaks(study: Study) -> None:
    """Say, before training, how many test sentences of each task the unchanged corpus has."""
    if leaks := _find_leaks([study.good], list(_known_sentences(study))):
        counts = ", ".join(f"{len(own.texts):,} in {task}" for task, own in leaks.items())
        caution(f"The verdict leaves out test sentences that the training corpus has ({counts}).")


def _known_sentences(study: Study) -> Iterator[TestSentence]:
    """Give the test sentences that are known before any model is."""
    for measure in study.measures:
        yield from measure.item_sentences() if hasattr(measure, "item_sentences") else ()
    for task in study.probe_tasks.tasks if study.probe_tasks else ():
        yield from ((task.name, None, text) for text in task.texts("te"))


def _find_leaks(runs: Iterable[Run], tests: list[TestSentence]) -> dict[str, Leaks]:
    """Look for the sentences in what any of these runs reads, and give those found by task."""
    texts = {text for _, _, text in tests}
    found = set().union(*(among_training(run.data.prepared.text, texts) for run in runs))
    leaks: dict[str, Leaks] = defaultdict(Leaks)
    for task, item, text in tests:
        if text in found:
            leaks[task].texts.add(text)
            leaks[task].items.add(str(item))  # As `items.csv` has it.
    return leaks
