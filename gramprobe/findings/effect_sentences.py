"""A study's judged effects, in plain sentences."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean, geometric_mean

from gramprobe.findings.effects import CONTROLS, MARGIN, PRIMARY, SHAM
from gramprobe.findings.task_names import (
    capitalised,
    change_text,
    score_text,
    size_text,
    task_name,
    task_scale,
)
from gramprobe.results.files import Row
from gramprobe.results.query import Results
from gramprobe.results.verdict_file import IN_CORPUS, RUN_SCORE, judged
from gramprobe.stats.contrast import MOST_SEEDS, POWER
from gramprobe.stats.repeats import ALPHA

_MOVED = {"worse": "damaged", "better": "improved"}
_UNMOVED = {
    "no effect": f"No effect on these, whose intervals lie within a margin of {MARGIN:.0%}",
    "can't tell": "The study can't tell whether these moved",
    "too little data": "These had too little data to say",
    "not learnt": "These say nothing, since the unchanged models don't clearly beat their baseline",
}


def effect_sentences(results: Results) -> Iterator[str]:
    """Say what each arm did, what the study could have found, and by which rule it was judged."""
    rows = judged(results.rows)
    arms = {arm: [r for r in rows if r["model"] == arm] for arm in (r["model"] for r in rows)}
    main, sham = arms.pop(PRIMARY[0], []), arms.pop(SHAM, [])
    yield from (_moved(results, row) for row in main if row["outcome"] in _MOVED)
    for outcome, opening in _UNMOVED.items():
        if names := _names(results, main, outcome):
            yield f"{opening}: {names}."
    yield from (_further_arm(results, arm, own) for arm, own in arms.items())
    if sham:
        yield _sham(results, sham)
    yield from _leaks(results)
    yield _rule(rows)
    if telling := [row for row in main if "low" in row and row["outcome"] != "not learnt"]:
        yield _sensitivity(results, telling[0])


def arm_score(results: Results, arm: str, task: str) -> str:
    """Give an arm's mean over its seeds as text, on the sentences that the verdict used."""
    scale = task_scale(results, task)
    values = [row["value"] for row in results.select(RUN_SCORE, model=arm, task=task)]
    mean = geometric_mean if scale.kind == "log" else fmean
    return score_text(scale, mean(values) if values else None)


def _names(results: Results, rows: list[Row], *outcomes: str) -> str:
    """List the tasks that have one of these outcomes."""
    return ", ".join(task_name(results, r["task"]) for r in rows if r["outcome"] in outcomes)


def _moved(results: Results, row: Row) -> str:
    """Give one finding with its figures."""
    task, arm = row["task"], row["model"]
    good, twin, own = (arm_score(results, each, task) for each in (*CONTROLS, arm))
    is_small = max(-row["low"], row["high"]) < row["margin"]
    return (
        f"{capitalised(task_name(results, task))} is {_MOVED[row['outcome']]}: {good} for good and "
        f"{twin} for twin, but {own} for {arm}. The effect is "
        f"{change_text(task_scale(results, task), row)}{', which is within the margin' * is_small}."
    )


def _further_arm(results: Results, arm: str, rows: list[Row]) -> str:
    """Name what a further arm moved."""
    found = [
        f"{state}: {names}"
        for outcome, state in _MOVED.items()
        if (names := _names(results, rows, outcome))
    ]
    if not found:
        counts = Counter(row["outcome"] for row in rows).items()
        listed = ", ".join(f"“{outcome}” on {count}" for outcome, count in counts)
        return f"The arm {arm} gives no finding on any task: {listed}."
    return f"In the arm {arm}, these are {'; and these are '.join(found)}."


def _sham(results: Results, rows: list[Row]) -> str:
    """Say how the arm with no signal fared."""
    if names := _names(results, rows, *_MOVED):
        return (
            f"The sham arm has no signal, and yet gives a finding on {names}. That should happen in "
            f"under {ALPHA:.0%} of studies, so add seeds before you trust this one."
        )
    bounded = [row for row in rows if "low" in row]
    missed = sum(not row["low"] <= 0 <= row["high"] for row in bounded)
    return (
        f"The sham arm, which only reads the text in another order, gives no finding in {len(rows)} "
        f"comparisons. Zero lies outside {missed} of its {len(bounded)} intervals."
    )


def _leaks(results: Results) -> Iterator[str]:
    """Count the test sentences that were trained on."""
    counts = [
        f"{row['value']:,} of {task_name(results, row['task'])}"
        for row in results.select(IN_CORPUS)
        if "value" in row
    ]
    if counts:
        yield (
            f"The training corpus has test sentences: {', '.join(counts)}. The verdict leaves them "
            "out; the other figures have them."
        )


def _rule(rows: list[Row]) -> str:
    """Name the rule, and warn of a single seed."""
    if (seeds := rows[0]["seeds"]) == 1:
        return (
            "The verdict is over seeds and test sentences, and with one seed it can show only very "
            "large effects. Its intervals are too narrow if broken varies more between seeds than "
            "good does. Run the command again with --seeds 3, which reuses these runs."
        )
    return (
        f"The verdict is over {seeds} seeds and the test sentences together. Its {len(rows)} "
        f"comparisons share a {ALPHA:.0%} chance of a false finding."
    )


def _sensitivity(results: Results, row: Row) -> str:
    """Say what the study could have found on a task, and what a smaller effect takes."""
    scale, seeds = task_scale(results, row["task"]), row.get("seeds_needed")
    size, margin = (size_text(scale, row.get(key)) for key in ("detectable", "margin"))
    found = f"would find an effect of about {size} in {POWER:.0%} of tries"
    if row.get("detectable") is None:
        found = "can't be relied on to find an effect of any size"
    if seeds is None:
        smaller = f"An effect of {margin} needs more test sentences, or over {MOST_SEEDS} seeds."
    elif seeds > row["seeds"]:
        smaller = f"An effect of {margin} needs about {seeds} seeds."
    else:
        smaller = f"That is within the margin of {margin}."
    return f"On {task_name(results, row['task'])}, a study like this {found}. {smaller}"
