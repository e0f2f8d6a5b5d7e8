"""Accuracy by paradigm, by phenomenon and overall, and the paired differences of two models."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from gramprobe.measures.suites.paradigms import Paradigm
from gramprobe.measures.summaries import by_task, difference_row
from gramprobe.results.files import Row
from gramprobe.results.scales import Scale
from gramprobe.stats.intervals import wilson

ACCURACY = Scale("accuracy", "share", True)


@dataclass(frozen=True)
class Group:
    """The paradigms behind one figure. `level` is paradigm, phenomenon, suite or overall."""

    level: str
    name: str
    paradigms: Sequence[Paradigm]

    @property
    def task(self) -> str:
        """The `task` of the group's rows."""
        if self.level == "paradigm":
            return self.paradigms[0].task
        prefix = {"phenomenon": "phenomenon/", "suite": "overall/", "overall": ""}[self.level]
        return prefix + self.name

    def columns(self) -> Row:
        """Give the columns that place the group's rows."""
        first, is_one = self.paradigms[0], self.level == "paradigm"
        labels = {"suite": first.suite, "phenomenon": first.phenomenon} if is_one else {}
        return {"task": self.task, "level": self.level, "name": self.name, **labels}


def groups_of(paradigms: Sequence[Paradigm]) -> list[Group]:
    """List the whole, each suite if there are several, each phenomenon and each paradigm."""
    suites, phenomena = defaultdict(list), defaultdict(list)
    for paradigm in paradigms:
        suites[paradigm.suite].append(paradigm)
    for paradigm in (each for each in paradigms if each.phenomenon):
        prefix = f"{paradigm.suite}/" if len(suites) > 1 else ""
        phenomena[f"{prefix}{paradigm.phenomenon}"].append(paradigm)
    return [
        Group("overall", "overall", paradigms),
        *(Group("suite", name, own) for name, own in suites.items() if len(suites) > 1),
        *(Group("phenomenon", name, own) for name, own in sorted(phenomena.items())),
        *(Group("paradigm", paradigm.name, [paradigm]) for paradigm in paradigms),
    ]


def accuracy_rows(groups: Sequence[Group], items: Sequence[Row]) -> Iterator[Row]:
    """Give each group's accuracy and baseline. Every paradigm weighs the same.

    The interval is Wilson's, for the number of equally weighted items that would be as precise.
    In `pooled`, every item weighs the same. A group with no sound item has rows without values.
    """
    tasks = by_task(items)
    for group in groups:
        given = [tasks[paradigm.task] for paradigm in group.paradigms]
        scored = [kept for own in given if (kept := [r for r in own if r["score"] is not None])]
        count = sum(map(len, scored))
        accuracy: Row = {"value": None, "low": None, "high": None, "pooled": None}
        baseline = None
        if scored:
            value, baseline = _mean(scored, "score"), round(_mean(scored, "baseline"), 12)
            trials = round(len(scored) ** 2 / sum(1 / len(own) for own in scored))
            interval = wilson(value * trials, trials)
            accuracy = {"value": value, "low": interval.low, "high": interval.high}
            accuracy["pooled"] = fmean(row["score"] for own in scored for row in own)
        place = {**group.columns(), "n": count}
        yield {**place, **ACCURACY.columns(), **accuracy, "left_out": sum(map(len, given)) - count}
        yield {**place, "metric": "baseline", "value": baseline}


def difference_rows(
    groups: Sequence[Group], ours: Sequence[Row], theirs: Sequence[Row]
) -> list[Row]:
    """Give ours minus theirs on the items that both scored, with Holm's p within each level."""
    from gramprobe.stats.repeats import holm

    both = defaultdict(list)
    for one, other in zip(ours, theirs, strict=True):
        if one["score"] is not None and other["score"] is not None:
            both[one["task"]].append((one["score"], other["score"]))
    rows = [row for group in groups if (row := _difference(group, both))]
    for level in {row["level"] for row in rows}:
        family = [row for row in rows if row["level"] == level]
        for row, adjusted in zip(family, holm([row["p"] for row in family]), strict=True):
            row["p_holm"] = adjusted
    return rows


def _mean(paradigms: Sequence[Sequence[Row]], column: str) -> float:
    """Give the mean of the paradigms' means."""
    return fmean(fmean(row[column] for row in own) for own in paradigms)


def _difference(group: Group, both: Mapping[str, Sequence[tuple[float, float]]]) -> Row | None:
    """Give one group's paired difference, if any item has both scores."""
    paradigms = [both.get(paradigm.task, ()) for paradigm in group.paradigms]
    weighted = [(scores, 1 / len(own)) for own in paradigms for scores in own]
    if not weighted:
        return None
    ours, theirs = (
        [
            {"task": group.task, "item": number, "score": scores[side], "weight": weight}
            for number, (scores, weight) in enumerate(weighted)
        ]
        for side in (0, 1)
    )
    row = difference_row(ACCURACY, [ours], [theirs])
    return {name: value for name, value in row.items() if name != "detail"} | group.columns()
