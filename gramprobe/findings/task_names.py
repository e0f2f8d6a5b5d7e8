"""A judged task in words: its name, its scores and a change in them."""

import math

from gramprobe.results.files import Row
from gramprobe.results.numbers import number, with_interval
from gramprobe.results.query import Results
from gramprobe.results.scales import Scale

PROBE = Scale("accuracy", "share", True)


def task_scale(results: Results, task: str) -> Scale:
    """Say how a measure's or a probe's figures are read."""
    return results.scales.get(task, PROBE)


def task_name(results: Results, task: str) -> str:
    """Give a task's name within a sentence."""
    kind = "probe" if task in results.probe_tasks else "test"
    return task_scale(results, task).description or f"the {task.removeprefix('pairs/')} {kind}"


def capitalised(text: str) -> str:
    """Give the text with its first letter a capital, and the rest as it is."""
    return text[:1].upper() + text[1:]


def score_text(scale: Scale, value: float | None) -> str:
    """Give a score as text."""
    return number(None if value is None else float(value), 1 if scale.kind == "log" else 3)


def size_text(scale: Scale, size: float | None) -> str:
    """Give the size of a change as text: one of logarithms as a percentage."""
    if size is not None and scale.kind == "log":
        return _percentage(size).lstrip("+")
    return number(None if size is None else float(size))


def change_text(scale: Scale, row: Row) -> str:
    """Give a difference and its interval as text: one of logarithms as a percentage."""
    if scale.kind != "log" or "value" not in row:
        return with_interval(row)
    value, *bounds = (_percentage(row[key]) for key in ("value", "low", "high") if key in row)
    return f"{value} [{', '.join(bounds)}]" if bounds else value


def _percentage(logarithm: float) -> str:
    """Give the change for which a difference of logarithms stands."""
    return f"{math.expm1(logarithm):+.1%}" if logarithm < 10 else "+∞"
