"""Which measures the spoiling moved, judged against the twin."""

import math
from dataclasses import dataclass
from typing import Literal

from gramprobe.results.files import Row
from gramprobe.results.numbers import with_interval
from gramprobe.results.query import Results
from gramprobe.results.scales import Scale
from gramprobe.stats.repeats import ALPHA, holm

NOISE_FACTOR = 3
MARGIN = 0.05
FEWEST_ITEMS = 30
Outcome = Literal["worse", "better", "within noise", "too little data", "not learnt"]
_PROBE = Scale("accuracy", "share", True)


@dataclass(frozen=True)
class Judgement:
    """What became of one task. `effect` is broken minus good, and `noise` twin minus good."""

    task: str
    name: str
    scale: Scale
    scores: dict[str, float]
    effect: Row
    noise: Row
    p: float
    is_learnt: bool

    @property
    def outcome(self) -> Outcome:
        """The verdict on this task."""
        effect, is_significant = self.effect["value"], self.p < ALPHA
        if self.effect["n"] < FEWEST_ITEMS:
            return "too little data"
        if not self.is_learnt:
            return "not learnt"
        if is_significant and abs(effect) > NOISE_FACTOR * abs(self.noise["value"]):
            return "better" if (effect > 0) == self.scale.higher_is_better else "worse"
        return "within noise" if self._is_within_margin or is_significant else "too little data"

    @property
    def is_unsettled(self) -> bool:
        """Whether the effect is within noise by the rule, yet too large to be called unmoved."""
        is_larger = abs(self.effect["value"]) > abs(self.noise["value"])
        return self.outcome == "within noise" and is_larger and not self._is_within_margin

    @property
    def _is_within_margin(self) -> bool:
        """Whether the effect's whole interval is too small to matter."""
        # A plain score has no unit of its own, so its margin is a share of good's.
        unit = abs(self.scores["good"]) if self.scale.kind == "plain" else 1
        return bool(max(-self.effect["low"], self.effect["high"]) <= MARGIN * unit)

    def figures(self) -> list[str]:
        """Give the scores of good, broken and twin as text."""
        digits = 1 if self.scale.kind == "log" else 3
        return [f"{self.scores[arm]:.{digits}f}" for arm in ("good", "broken", "twin")]

    def change(self, row: Row) -> str:
        """Give a difference as text: one of logarithms as a percentage."""
        if self.scale.kind != "log" or "low" not in row:
            return with_interval(row)
        return "{:+.1%} [{:+.1%}, {:+.1%}]".format(
            *(math.expm1(row[key]) for key in ("value", "low", "high"))
        )


def judge(results: Results) -> list[Judgement]:
    """Judge each measure and probe on which broken and twin were both compared with good."""
    tasks = dict.fromkeys([*results.scales, *results.distinct("task", _PROBE.difference)])
    found = [
        (scale, effect, noise)
        for task in tasks
        for scale, place in [(results.scales.get(task, _PROBE), {"other": "good", "task": task})]
        if (effect := results.last(scale.difference, model="broken", **place))
        and (noise := results.last(scale.difference, model="twin", **place))
    ]
    found.sort(key=lambda each: each[1]["task"] != "agreement")
    corrected = holm([effect["p"] for _, effect, _ in found])
    return [_judgement(results, *each, p) for each, p in zip(found, corrected, strict=True)]


def _judgement(results: Results, scale: Scale, effect: Row, noise: Row, p: float) -> Judgement:
    """Gather one task's name and figures."""
    task = effect["task"]
    scores = {
        arm: results.value(scale.metric, model=arm, task=task) for arm in ("good", "broken", "twin")
    }
    kind = "probe" if task in results.probe_tasks else "test"
    name = scale.description or f"the {task.removeprefix('pairs/')} {kind}"
    return Judgement(task, name, scale, scores, effect, noise, p, _is_learnt(results, task, scale))


def _is_learnt(results: Results, task: str, scale: Scale) -> bool:
    """Tell whether the good model clearly beats the task's baseline, and so has something to lose."""
    if task in results.probe_tasks:
        return bool(results.value("finding", model="good", task=task))
    baseline = results.value("baseline", model="good", task=task)
    if baseline is None:
        return True
    good = results.last(scale.metric, model="good", task=task) or {}
    if scale.higher_is_better:
        return bool(good.get("low", -math.inf) > baseline)
    return bool(good.get("high", math.inf) < baseline)
