"""What a set of results shows, in plain sentences."""

from collections.abc import Iterator

from gramprobe.findings.causal import causal_verdict
from gramprobe.findings.effects import NOISE_FACTOR, Judgement, judge
from gramprobe.findings.induction import induction_verdict
from gramprobe.findings.rh import rh_verdict
from gramprobe.results.query import Results
from gramprobe.stats.repeats import ALPHA


def verdict(results: Results) -> list[str]:
    """Give the sentences with which a report opens."""
    judgements = judge(results)
    sentences = [*_what_was_spoiled(results), *_effects(judgements)]
    if not judgements:
        sentences += _probe_findings(results)
    return [*sentences, *causal_verdict(results), *rh_verdict(results), *induction_verdict(results)]


def _what_was_spoiled(results: Results) -> Iterator[str]:
    """Say how much of the text the broken arm's rule changed."""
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
    """Say which measures moved, and group the others by why they didn't."""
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
    """Say on which tasks each model's probes beat their controls."""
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
