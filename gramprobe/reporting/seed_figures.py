"""Every run's score on every task that the verdict judges."""

from collections.abc import Iterator
from textwrap import wrap
from typing import Any

from gramprobe.findings.effects import CONTROLS
from gramprobe.findings.task_names import capitalised, task_name, task_scale
from gramprobe.reporting.drawing import add_legend, baseline, look, panels, shifts
from gramprobe.reporting.parts import Figure
from gramprobe.results.query import Results
from gramprobe.results.verdict_file import RUN_SCORE, judged

_PANELS_IN_A_FIGURE = 12


def seed_figures(results: Results) -> Iterator[Figure]:
    """Draw a panel for each task, with a point for each arm and seed."""
    tasks = list(dict.fromkeys(row["task"] for row in judged(results.rows) if "value" in row))
    caption = (
        "Each point is one run, and an arm's seeds stand from left to right. Good and twin are the "
        "baseline for an effect, and a dashed line is the measure's own. Under each other arm stands "
        "its verdict, whose interval is in the table."
    )
    for number, start in enumerate(range(0, len(tasks), _PANELS_IN_A_FIGURE), 1):
        own = tasks[start : start + _PANELS_IN_A_FIGURE]
        columns = 3 if len(results.distinct("model", RUN_SCORE)) <= 4 else 2
        figure, all_axes = panels(len(own), height=2.2, most_columns=columns)
        for axes, task in zip(all_axes, own, strict=True):
            _draw(axes, results, task)
        add_legend(figure)
        yield Figure(f"seeds_{number}" if start else "seeds", "Every run", caption, figure)


def _draw(axes: Any, results: Results, task: str) -> None:
    """Draw one task's runs."""
    outcomes = {row["model"]: row["outcome"] for row in judged(results.rows) if row["task"] == task}
    arms = [*CONTROLS, *outcomes]
    for place, arm in enumerate(arms):
        values = [row["value"] for row in results.select(RUN_SCORE, model=arm, task=task)]
        places = [place + shift for shift in shifts(len(values))]
        axes.plot(places, values, linestyle="none", markersize=4.5, label=arm, **look(arm, arms))
    metric = "majority" if task in results.probe_tasks else "baseline"
    baseline(axes, results.value(metric, model="good", task=task), "baseline")
    labels = ["\n".join([arm, *wrap(outcomes.get(arm, ""), 8)]) for arm in arms]
    axes.set_xticks(range(len(arms)), labels, fontsize="small")
    axes.set(title=capitalised(task_name(results, task)), ylabel=task_scale(results, task).metric)
    axes.set_xlim(-0.5, len(arms) - 0.5)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(axis="x", visible=False)
