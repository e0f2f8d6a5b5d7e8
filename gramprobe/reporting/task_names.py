"""A judged task in words: its name, its scores and a change in them."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, geometric_mean

from gramprobe.reporting.parts import number, with_interval
from gramprobe.storage.query import Results
from gramprobe.storage.scales import ACCURACY, MARGINS, Scale
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import RUN_SCORE

# The tasks of perplexity: on the unchanged held-out text, and on each arm's own version of it.
UNCHANGED_TEXT, OWN_TEXT = "held_out", "own_held_out"
HELD_OUT_TEXTS = {
    UNCHANGED_TEXT: "the unchanged held-out text",
    OWN_TEXT: "its own version of the held-out text, changed as its training text was",
}

_KINDS = {"pairs": "pair set", "suite": "test"}
_MARGINS = {
    "share": "±{} for an accuracy",
    "nats": "±{} nats for a difference of log-likelihoods",
    "nats_per_token": "±{} nats a token for SLOR",
    "bits": "±{} bits for surprisal",
    "log": "about ±{:.0%} for a perplexity",
    "plain": "±{:.0%} of the unchanged score for any other measure",
}


def task_scale(results: Results, task: str) -> Scale:
    """Say how a measure's or a probe's figures are read."""
    return results.scales.get(task, ACCURACY)


def whole_task(results: Results, task: str) -> str | None:
    """Give the task of which this one is a condition or a contrast, if it is one."""
    ends = [at for at, letter in enumerate(task) if letter == "/"][1:]
    return next((task[:end] for end in ends if task[:end] in results.scales), None)


def score_name(scale: Scale) -> str:
    """Name a score with its unit, as an axis or a column does."""
    names = {"nats": f"{scale.metric} in nats", "nats_per_token": f"{scale.metric} in nats a token"}
    return "perplexity" if scale.metric == "pppl" else names.get(scale.kind, scale.metric)


def mean_margin(row: Row | None) -> str:
    """Give the mean margin that stands beside an accuracy, with its interval."""
    keys = {"value": "mean_margin", "low": "mean_margin_low", "high": "mean_margin_high"}
    return with_interval({name: (row or {}).get(key) for name, key in keys.items()}, 2)


def task_name(results: Results, task: str) -> str:
    """Give a task's name within a sentence. A user's own name is quoted, so that any reads well."""
    scale, (kind, _, name) = task_scale(results, task), task.partition("/")
    if whole := whole_task(results, task):
        part, link = ("contrast", "in") if scale.contrast else ("condition", "of")
        # Where only one test has parts, its name would be repeated for nothing.
        is_unclear = any(whole_task(results, each) not in (None, whole) for each in results.scales)
        whose = f" {link} {task_name(results, whole)}" * is_unclear
        return f"the {part} {quoted(task[len(whole) + 1 :])}{whose}"
    if scale.kind == "bits" and kind == "surprisal" and name:
        return f"the surprisal of {quoted(name)}"
    if description := scale.description:
        is_unchanged = task == UNCHANGED_TEXT and description.endswith("perplexity")
        return description + " of the unchanged text" * is_unchanged
    if name and kind in _KINDS:
        return f"the {_KINDS[kind]} {quoted(name)}"
    return f"the {'probe' if task in results.probe_tasks else 'measure'} {quoted(task)}"


def quoted(name: str) -> str:
    """Put a user's name for an arm or a test in quotation marks."""
    return f"“{name}”"


def arm_names(arms: Sequence[str], most: int | None = None) -> str:
    """Name one arm or several within a sentence."""
    return f"the arm{'s' * bool(arms[1:])} {listed(list(map(quoted, arms)), most)}"


def counted(count: int, noun: str) -> str:
    """Give a number with its noun, as in `1 seed` and `1,000 steps`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def capitalised(text: str) -> str:
    """Give the text with its first letter a capital, and the rest as it is."""
    return text[:1].upper() + text[1:]


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Join names as a sentence does, and only count those past `most`."""
    if most and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else "".join(names)


def margins_text(scales: Iterable[Scale]) -> str:
    """Say how large a change counts as none, for each kind among these scores."""
    kinds = {scale.kind for scale in scales}
    return listed([text.format(MARGINS[kind]) for kind, text in _MARGINS.items() if kind in kinds])


def arm_score(results: Results, task: str, *arms: str) -> str:
    """Give these arms' mean over their seeds as text, on the sentences that the verdict used."""
    scale = task_scale(results, task)
    values = [r["value"] for arm in arms for r in results.select(RUN_SCORE, model=arm, task=task)]
    mean = geometric_mean if scale.kind == "log" else fmean
    return number(mean(values) if values else None, 1 if scale.kind == "log" else 3)


def size_text(scale: Scale, size: float | None) -> str:
    """Give the size of a change as text: one of logarithms as a percentage."""
    return number(None) if size is None else _signed(size, scale.kind == "log", 3).lstrip("+")


def change_text(scale: Scale, row: Row, digits: int = 3) -> str:
    """Give a difference and its interval as text: one of logarithms as a percentage.

    An interval that misses zero gets as many digits as it takes to show that.
    """
    value, *ends = (row.get(key, math.nan) for key in ("value", "low", "high"))
    if math.isnan(value):
        return number(None)
    while ends[0] * ends[1] > 0 and min(map(abs, ends)) < 10**-digits:
        digits += 1
    shown, low, high = (_signed(each, scale.kind == "log", digits) for each in (value, *ends))
    return shown if math.isnan(ends[0]) else f"{shown} [{low}, {high}]"


def _signed(change: float, is_log: bool, digits: int) -> str:
    """Write a change with its sign. One that rounds to zero has none."""
    if is_log and change >= 10:
        return "+∞"
    text = f"{math.expm1(change):+,.{digits - 2}%}" if is_log else f"{change:+,.{digits}f}"
    return text if text.strip("+-0.%") else "0" + "%" * is_log
