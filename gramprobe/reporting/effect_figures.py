"""The verdict's figures: each arm's effect, with which a study's page opens, and every run."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from matplotlib.ticker import MaxNLocator

from gramprobe.reporting.comparisons import (
    Comparisons,
    chosen_note,
    compared,
    interval_note,
    is_trend,
    reading_notes,
)
from gramprobe.reporting.drawing import (
    baseline,
    blank_figure,
    look,
    panel_title,
    panels,
    points,
    shifts,
    short_names,
    shortened,
)
from gramprobe.reporting.parts import Figure
from gramprobe.reporting.task_names import capitalised, score_name, task_name, task_scale
from gramprobe.storage.query import Results
from gramprobe.storage.scales import Scale
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import FINDINGS, RUN_SCORE

_LINES_IN_THE_FIRST, _LINES_IN_A_FURTHER, _MOST_FIGURES = 24, 96, 4
_LINE_INCHES, _AXIS_INCHES = 0.185, 0.55
_LONGEST_HEADING = 60
# An interval is cut off where it is so many times as long as all else on its axis.
_LONGEST_INTERVAL = 3
_ARROWS = ("<", ">")
_MOST_PANELS = 12


def opening_figure(results: Results) -> Iterator[Figure]:
    """Draw the primary measure, and as many further tasks as fit on a screen."""
    comparisons = Comparisons.of(results)
    for tasks in _pages(comparisons)[:1]:
        yield _figure(results, comparisons, "effects_plot", tasks)


def further_figures(results: Results) -> Iterator[Figure]:
    """Draw the tasks for which the opening figure has no room."""
    comparisons = Comparisons.of(results)
    for number, tasks in enumerate(_pages(comparisons)[1:_MOST_FIGURES], 2):
        yield _figure(results, comparisons, f"effects_plot_{number}", tasks)


def _pages(comparisons: Comparisons) -> list[list[str]]:
    """Share the tasks out among figures. A task takes a line for its name and one for each arm."""
    tasks, lines = comparisons.tasks, len(set(map(compared, comparisons.rows))) + 1
    first, further = (max(n // lines, 1) for n in (_LINES_IN_THE_FIRST, _LINES_IN_A_FURTHER))
    pages = [tasks[:first], *(tasks[at : at + further] for at in range(first, len(tasks), further))]
    return [page for page in pages if page]


def _figure(results: Results, comparisons: Comparisons, name: str, tasks: list[str]) -> Figure:
    """Draw some tasks, one below another. Neighbours that have one unit share an axis."""

    def unit(task: str) -> object:
        """Give what tasks on one axis have in common."""
        scale = task_scale(results, task)
        is_alone = scale.kind == "plain" or task == comparisons.tasks[0]
        return (
            task
            if is_alone
            else replace(scale, description=None, contrast=scale.contrast and "any")
        )

    groups = [list(own) for _, own in groupby(tasks, unit)]
    lines = [sum(len(comparisons.on(task)) + 1 for task in group) for group in groups]
    height = _LINE_INCHES * sum(lines) + _AXIS_INCHES * len(groups) + 0.2
    drawing = blank_figure(4.8, height)
    column = drawing.subplots(len(groups), squeeze=False, height_ratios=lines)[:, 0]
    for axes, group in zip(column, groups, strict=True):
        _draw_effects(axes, results, comparisons, group)
    caption = (
        "Each point is an arm's change from the unchanged arms, and the grey band about zero is the "
        f"margin of changes too small to count. {interval_note(comparisons)}"
    ) + " An arm marked † is set against its own control." * bool(comparisons.controls)
    if any(row.get("trained_on") for row in comparisons.rows):
        caption += " An arm marked ‡ trained on some of that task's items."
    if any(line.get_marker() in _ARROWS for axes in column for line in axes.lines):
        caption += " An arrowhead marks an interval that goes on past the axis."
    caption += reading_notes(results, comparisons)
    if len(tasks) < len(comparisons.tasks):
        caption += (
            f" This shows {len(tasks):,} of the {len(comparisons.tasks):,} tasks, and the table "
            "“Effects” has them all."
        )
    title = "Each arm's effect" + ", continued" * (tasks[0] != comparisons.tasks[0])
    return Figure(name, title, caption, drawing)


def _draw_effects(axes: Any, results: Results, comparisons: Comparisons, tasks: list[str]) -> None:
    """Draw a heading for each task, and under it a line for each arm, with its outcome."""
    lines: dict[int, Row] = {}
    for at, task in enumerate(tasks):
        top, rows = len(lines) + at, comparisons.on(task)
        name = shortened(capitalised(task_name(results, task)), _LONGEST_HEADING)
        # From the figure's left edge, so that a long name has the whole width.
        edge = {"xycoords": ("figure fraction", "data"), "annotation_clip": False}
        heading = axes.annotate(name, (0.01, top), va="center", **edge)
        heading.set(weight="bold", size=8, in_layout=False)
        heading.set_bbox({"color": "white", "pad": 1})
        lines |= dict(enumerate(rows, top + 1))
    models = [*comparisons.arms, *comparisons.trends]
    axes.set_xlim(_limits(list(lines.values())))
    for place, row in lines.items():
        _point(axes, place, row, look(row["model"], models)["color"])
        band = (-row["margin"], 2 * row["margin"])  # A trend's is narrower than an arm's.
        axes.broken_barh([band], (place - 0.5, 1), color="#e2e2e2", linewidth=0, zorder=0)
    axes.vlines(0, 0.5, max(lines) + 0.7, color="black", linewidth=0.8, zorder=1)
    whole = list(dict.fromkeys(map(compared, comparisons.rows)))
    short = dict(zip(whole, short_names(whole), strict=True))
    names = [
        short[compared(row)]
        + " †" * bool(row.get("other") and "rival" not in row)
        + " ‡" * bool(row.get("trained_on"))
        for row in lines.values()
    ]
    axes.set_yticks(list(lines), names)
    axes.set_ylim(max(lines) + 0.7, -0.5)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.grid(visible=False)
    axes.spines["left"].set_visible(False)
    _label_axis(axes, task_scale(results, tasks[0]))


def _limits(rows: list[Row]) -> tuple[float, float]:
    """Give the ends of an axis. With few seeds, a whole interval could dwarf all else."""
    values = [row["value"] for row in rows if math.isfinite(row.get("value", math.nan))]
    needed = [*values, *(side * row["margin"] for row in rows for side in (-1, 1))]
    room = _LONGEST_INTERVAL * max(map(abs, needed)) or 1
    shown = [*needed, *(row[end] for row in rows for end in ("low", "high") if end in row)]
    low, high = max(min(shown), -room), min(max(shown), room)
    gap = 0.04 * (high - low) or 1
    return low - gap, high + gap


def _point(axes: Any, place: int, row: Row, colour: str) -> None:
    """Draw one effect with its interval, and write its outcome at the right."""
    is_finding = row["outcome"] in FINDINGS
    style = {"color": colour, "markerfacecolor": colour if is_finding else "white"}
    style["marker"] = "D" if is_trend(row) else "o"
    points(axes, [row], [place], None, True, linewidth=2, markersize=5.5, **style)
    for end, edge, side, arrow in zip(
        ("low", "high"), axes.get_xlim(), (-1, 1), _ARROWS, strict=True
    ):
        if side * (row.get(end, 0) - edge) > 0:
            axes.plot(edge, place, arrow, color=colour, markersize=5, clip_on=False)
    ink = {"weight": "bold"} if is_finding else {"color": "#555555"}
    axes.text(1.04, place, row["outcome"], va="center", transform=axes.get_yaxis_transform(), **ink)


def _label_axis(axes: Any, scale: Scale) -> None:
    """Say what the effects measure. Differences of logarithms are marked as the changes they mean."""
    direction = f" ({'higher' if scale.higher_is_better else 'lower'} is better)"
    what = "the contrast of " * bool(scale.contrast) + shortened(score_name(scale))
    axes.set_xlabel(f"change in {what}{direction * scale.has_pass_mark}", size=8)
    if scale.kind != "log":
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        return
    low, high = axes.get_xlim()
    if high - low < 1.5:
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(math.expm1(low), math.expm1(high))
        marks = {math.log1p(tick): f"{100 * tick:+.3g}%" for tick in ticks if tick > -1}
    else:
        base = 2 if high - low < 5 else 10
        powers = MaxNLocator(5, integer=True).tick_values(
            low / math.log(base), high / math.log(base)
        )
        marks = {n * math.log(base): _factor(base, int(n)) for n in powers}
    shown = {at: text if abs(at) > 1e-9 else "0" for at, text in marks.items() if low <= at <= high}
    axes.set_xticks(list(shown), [text.replace("-", "−") for text in shown.values()])


def _factor(base: int, power: int) -> str:
    """Write a power as what it multiplies or divides by."""
    size = f"{base ** abs(power):,}" if base == 2 or abs(power) < 5 else f"1e{abs(power)}"
    return f"{'×' if power > 0 else '÷'}{size}"


def seed_figures(results: Results) -> Iterator[Figure]:
    """Draw a panel for each task, with a point for each arm and seed."""
    comparisons = Comparisons.of(results)
    scored = [task for task in comparisons.tasks if results.select(RUN_SCORE, task=task)]
    if not scored:
        return
    tasks, arms = comparisons.most_telling(scored, _MOST_PANELS), comparisons.arms
    names = short_names(arms)
    columns = min(len(tasks), 3 if max(map(len, names)) <= 14 else 2)
    figure, all_axes = panels(len(tasks), 0.9 + 0.2 * len(arms), columns, sharey=True)
    for axes, task in zip(all_axes, tasks, strict=True):
        _draw_runs(axes, results, task, arms)
        axes.set_title(panel_title(capitalised(task_name(results, task)), columns))
    all_axes[0].set_yticks(range(len(arms)), names)
    all_axes[0].set_ylim(len(arms) - 0.5, -0.5)
    caption = (
        "Each point is one run, and an arm's seeds stand from top to bottom. Good and twin read "
        "the unchanged text, and a dashed line is the measure's baseline. The table “Effects” has "
        "the intervals."
    )
    yield Figure("seeds", "Every run", caption + chosen_note(tasks, scored), figure)


def _draw_runs(axes: Any, results: Results, task: str, arms: list[str]) -> None:
    """Draw one task's runs."""
    for place, arm in enumerate(arms):
        rows = results.select(RUN_SCORE, model=arm, task=task)
        places = [place + shift for shift in shifts(len(rows))]
        points(axes, rows, places, horizontal=True, **look(arm, arms))
    metric = "majority" if task in results.probe_tasks else "baseline"
    baseline(axes, results.value(metric, model="good", task=task), None, horizontal=True)
    axes.set_xlabel(shortened(score_name(task_scale(results, task))))
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.ticklabel_format(axis="x", useOffset=False)
