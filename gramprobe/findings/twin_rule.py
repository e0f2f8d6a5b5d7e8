"""The first rule, by which results that hold no verdict of their own are still read.

It takes the test items for the sample and one twin for the luck of training, and so finds too much.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gramprobe.findings.effects import FEWEST_ITEMS, MARGIN
from gramprobe.findings.task_names import PROBE, capitalised, score_text, task_name, task_scale
from gramprobe.results.files import Row
from gramprobe.results.query import Results
from gramprobe.results.scales import Scale
from gramprobe.stats.repeats import ALPHA, holm

NOISE_FACTOR = 3
RULE = (
    "These results hold no verdict over seeds, so the first rule judged them: broken must differ "
    f"from good on the test items, and by {NOISE_FACTOR} times as much as twin does. That rule gives "
    "too many false findings. Run a stored study's command again to have it judged over seeds; its "
    "runs are reused."
)


@dataclass(frozen=True)
class Judgement:
    """What became of one task. `effect` is broken minus good, and `noise` twin minus good."""

    name: str
    scale: Scale
    scores: dict[str, float]
    effect: Row
    noise: Row
    p: float
    is_learnt: bool

    @property
    def outcome(self) -> str:
        """The verdict on this task."""
        effect, is_significant = self.effect["value"], self.p < ALPHA
        if self.effect["n"] < FEWEST_ITEMS:
            return "too little data"
        if not self.is_learnt:
            return "not learnt"
        if is_significant and abs(effect) > NOISE_FACTOR * abs(self.noise["value"]):
            return "better" if (effect > 0) == self.scale.higher_is_better else "worse"
        # A plain score has no unit of its own, so its margin is a share of good's.
        unit = abs(self.scores["good"]) if self.scale.kind == "plain" else 1
        reach = max(-self.effect.get("low", -math.inf), self.effect.get("high", math.inf))
        return "within noise" if reach <= MARGIN * unit or is_significant else "too little data"

    def figures(self) -> list[str]:
        """Give the scores of good, broken and twin as text."""
        return [score_text(self.scale, score) for score in self.scores.values()]


def judge_by_twin(results: Results) -> list[Judgement]:
    """Judge each measure and probe on which broken and twin were both compared with good."""
    tasks = dict.fromkeys([*results.scales, *results.distinct("task", PROBE.difference)])
    found = [
        (scale, effect, noise)
        for task in tasks
        for scale, place in [(task_scale(results, task), {"other": "good", "task": task})]
        if (effect := results.last(scale.difference, model="broken", **place))
        and (noise := results.last(scale.difference, model="twin", **place))
    ]
    found.sort(key=lambda each: each[1]["task"] != "agreement")
    corrected = holm([effect["p"] for _, effect, _ in found])
    return [_judgement(results, *each, p) for each, p in zip(found, corrected, strict=True)]


def twin_rule_sentences(judgements: list[Judgement]) -> Iterator[str]:
    """Say which measures moved, group the others by why they didn't, and name the rule."""
    for judgement in judgements:
        if state := {"worse": "damaged", "better": "improved"}.get(judgement.outcome):
            good, broken, twin = judgement.figures()
            yield (
                f"{capitalised(judgement.name)} is {state}, beyond the twin's noise: "
                f"{good} for good and {twin} for twin, but {broken} for broken."
            )
    for outcome, opening in (
        ("within noise", "These did not move beyond the twin's noise"),
        ("too little data", "These had too little data to say"),
        ("not learnt", "These say nothing, since good doesn't clearly beat their baseline"),
    ):
        if names := [j.name for j in judgements if j.outcome == outcome]:
            yield f"{opening}: {', '.join(names)}."
    yield RULE


def _judgement(results: Results, scale: Scale, effect: Row, noise: Row, p: float) -> Judgement:
    """Gather one task's name and figures."""
    task = effect["task"]
    scores = {
        arm: results.value(scale.metric, model=arm, task=task) for arm in ("good", "broken", "twin")
    }
    name, is_learnt = task_name(results, task), _is_learnt(results, task, scale)
    return Judgement(name, scale, scores, effect, noise, p, is_learnt)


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
