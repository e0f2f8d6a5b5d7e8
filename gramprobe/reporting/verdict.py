"""Which measures the spoiling moved, judged against the twin, in plain sentences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gramprobe.findings.causal import causal_verdict
from gramprobe.findings.induction import induction_verdict
from gramprobe.findings.rh import rh_verdict
from gramprobe.reporting.parts import Table, p_value
from gramprobe.results.files import Row
from gramprobe.results.numbers import with_interval
from gramprobe.results.query import Results
from gramprobe.stats.repeats import ALPHA, holm

NOISE_FACTOR = 3
MARGIN = 0.05
FEWEST_ITEMS = 30
Outcome = Literal["worse", "better", "within noise", "too little data", "not learnt"]


@dataclass(frozen=True)
class Judgement:
    """`effect` is broken minus good and `noise` twin minus good; for pseudo-perplexity, of logs."""

    task: str
    name: str
    scores: dict[str, float]
    effect: Row
    noise: Row
    p: float
    outcome: Outcome

    @property
    def is_unsettled(self) -> bool:
        """Within noise by the rule, yet too large to be called unmoved."""
        return (
            self.outcome == "within noise"
            and abs(self.effect["value"]) > abs(self.noise["value"])
            and not _is_within_margin(self.effect)
        )

    def figures(self) -> list[str]:
        digits = 1 if self.task == "held_out" else 3
        return [f"{self.scores[arm]:.{digits}f}" for arm in ("good", "broken", "twin")]

    def change(self, row: Row) -> str:
        if self.task != "held_out" or "low" not in row:
            return with_interval(row)
        return "{:+.1%} [{:+.1%}, {:+.1%}]".format(
            *(math.expm1(row[k]) for k in ("value", "low", "high"))
        )


def judge(results: Results) -> list[Judgement]:
    found = []
    for metric in ("log_pppl_difference", "accuracy_difference"):
        for effect in results.select(metric, model="broken", other="good"):
            noise = results.last(metric, model="twin", other="good", task=effect["task"])
            found += [(effect, noise)] if noise else []
    found.sort(key=lambda pair: pair[0]["task"] != "agreement")
    judgements = []
    for (effect, noise), p in zip(found, holm([effect["p"] for effect, _ in found]), strict=True):
        task = effect["task"]
        metric = "pppl" if task == "held_out" else "accuracy"
        scores = {
            arm: results.value(metric, model=arm, task=task) for arm in ("good", "broken", "twin")
        }
        kind = "probe" if task in results.probe_tasks else "test"
        name = results.test_names.get(task, f"the {task.removeprefix('pairs/')} {kind}")
        outcome = _outcome(effect, noise, p, _is_learnt(results, task))
        judgements.append(Judgement(task, name, scores, effect, noise, p, outcome))
    return judgements


def _is_learnt(results: Results, task: str) -> bool:
    """Whether the good model has anything to lose on this test."""
    if task in results.probe_tasks:
        return bool(results.value("finding", model="good", task=task))
    accuracy = results.last("accuracy", model="good", task=task)
    return accuracy is None or accuracy.get("low", 0) > 0.5


def _outcome(effect: Row, noise: Row, p: float, learnt: bool) -> Outcome:
    if effect["n"] < FEWEST_ITEMS:
        return "too little data"
    if not learnt:
        return "not learnt"
    if p < ALPHA and abs(effect["value"]) > NOISE_FACTOR * abs(noise["value"]):
        return "worse" if (effect["value"] > 0) == (effect["task"] == "held_out") else "better"
    as_noisy_as_twin = p < ALPHA
    return "within noise" if _is_within_margin(effect) or as_noisy_as_twin else "too little data"


def _is_within_margin(effect: Row) -> bool:
    return bool(max(-effect["low"], effect["high"]) <= MARGIN)


def verdict(results: Results) -> list[str]:
    judgements = judge(results)
    sentences = [*_what_was_spoiled(results), *_effects(judgements)]
    if not judgements:
        sentences += _probe_findings(results)
    return [*sentences, *causal_verdict(results), *rh_verdict(results), *induction_verdict(results)]


def _what_was_spoiled(results: Results) -> Iterator[str]:
    changed, eligible, words = (
        results.value(m, task="corpus") for m in ("changed", "eligible", "words")
    )
    if not words:
        return
    rule, description = results.details("rule")[0] if results.details("rule") else ("", "words")
    if changed:
        yield (
            f"The broken model read the good model's text with {description} changed (rule {rule}): "
            f"{changed:,} of {eligible:,} eligible words ({changed / eligible:.1%}), "
            f"or {changed / words:.1%} of all words."
        )
    else:
        yield "Nothing was spoiled: in this null study the broken model read the good model's text."


def _effects(judgements: list[Judgement]) -> Iterator[str]:
    moved = [j for j in judgements if j.outcome in ("worse", "better")]
    for judgement in moved:
        good, broken, twin = judgement.figures()
        state = "damaged" if judgement.outcome == "worse" else "improved"
        yield (
            f"{judgement.name[0].upper()}{judgement.name[1:]} is {state}, beyond the twin's noise: "
            f"{good} for good and {twin} for twin, but {broken} for broken."
        )
    unsettled = [j for j in judgements if j.is_unsettled]
    if unsettled:
        named = (
            "{} ({} for good, {} for broken, {} for twin)".format(j.name, *j.figures())
            for j in unsettled
        )
        yield (
            f"These differ more in broken than in twin, but not {NOISE_FACTOR} times as much, so "
            f"luck is not ruled out without more seeds: {'; '.join(named)}."
        )
    elif judgements and not moved:
        yield "No effect: no measure moved beyond the twin's noise."
    for outcome, opening in (
        ("within noise", "These did not move beyond the twin's noise"),
        ("too little data", "These had too little data to say"),
        (
            "not learnt",
            "These say nothing, since not even the good model clearly beats the baseline",
        ),
    ):
        if names := [j.name for j in judgements if j.outcome == outcome and not j.is_unsettled]:
            yield f"{opening}: {', '.join(names)}."


def _probe_findings(results: Results) -> Iterator[str]:
    for model in results.distinct("model", "above_untrained"):
        tasks = results.distinct("task", "top_size", model=model)
        found = [task for task in tasks if results.value("finding", model=model, task=task)]
        margins = results.select("above_untrained", model=model)
        learnt = [
            r["task"]
            for r in margins
            if r["task"] in found and r["value"] > 0 and r["p_holm"] < ALPHA
        ]
        if found:
            yield (
                f"In {model}, probes beat the majority class and their control task on "
                f"{', '.join(found)}. They also beat the untrained model on "
                f"{', '.join(learnt) or 'none of these'}."
            )
        else:
            yield f"In {model}, no probe beats both the majority class and its control task."
        if rest := [task for task in tasks if task not in found]:
            yield f"The neurons ranked for {model} on {', '.join(rest)} therefore say nothing."


def verdict_table(results: Results) -> Iterator[Table]:
    rows = [
        [j.name, *j.figures(), j.change(j.effect), j.change(j.noise), p_value(j.p), j.outcome]
        for j in judge(results)
    ]
    if rows:
        header = (
            "measure",
            "good",
            "broken",
            "twin",
            "broken − good",
            "twin − good",
            "p",
            "verdict",
        )
        caption = (
            f"A measure has moved if broken differs from good at p < {ALPHA}, paired on the same items "
            f"and corrected for all these measures, and by more than {NOISE_FACTOR} times as much as "
            f"twin does. With no such difference, an interval that reaches past ±{MARGIN} is too "
            "little data. Intervals are 95%."
        )
        yield Table("effects", "Effect against noise", caption, header, rows)
