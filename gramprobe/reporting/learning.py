"""How the models learnt: each measure over training, and the loss."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from gramprobe.reporting.comparisons import Comparisons, chosen_note, families
from gramprobe.reporting.drawing import (
    add_legend,
    baseline,
    curve,
    look,
    panel_title,
    panels,
)
from gramprobe.reporting.parts import Figure
from gramprobe.reporting.task_names import (
    HELD_OUT_TEXTS,
    capitalised,
    score_name,
    task_name,
    whole_task,
)
from gramprobe.storage.query import Results
from gramprobe.storage.scales import Scale
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import CONTROLS

_PANELS_IN_A_FIGURE = 12
_MOST_ARMS_WITH_SEEDS, _ARMS_IN_A_PANEL = 6, 3
# Users' papers include these two figures by these names.
_FILE_NAMES = {"agreement": "agreement", "held_out": "pppl"}


def _curves_of(results: Results, task: str, metric: str) -> dict[str, list[Row]]:
    """Give each model's rows over training. A study keeps them apart from its final scores."""
    is_study = bool(results.select("loss", task="training/train"))
    rows = results.select(metric, task=f"training/{task}" if is_study else task)
    models = dict.fromkeys(row["model"] for row in rows if "step" in row)
    return {model: [row for row in rows if row["model"] == model] for model in models}


def _seeds_to_draw(results: Results, task: str, metric: str) -> dict[str, list[Row]]:
    """Give each model's rows by seed, unless so many lines would hide each other."""
    by_seed = _curves_of(results, task, f"{metric}_by_seed")
    return by_seed if len(by_seed) <= _MOST_ARMS_WITH_SEEDS else {}


def measure_curves(results: Results) -> Iterator[Figure]:
    """Draw a figure for each measure that was taken at several steps, with a panel for each task.

    A study has one figure for a measure, however many tasks that has.
    """
    comparisons = Comparisons.of(results)
    order = dict.fromkeys([*(comparisons.tasks or ["agreement"]), *results.scales])
    measures: dict[str, list[str]] = {}
    for task in (task for task in order if task in results.scales):
        if any(
            rows[1:] for rows in _curves_of(results, task, results.scales[task].metric).values()
        ):
            whole = whole_task(results, task) or task
            measure = whole.rpartition("/")[0] + "/" if "/" in whole else whole
            measures.setdefault(measure, []).append(task)
    size = max(_PANELS_IN_A_FIGURE // len(_arm_groups(results)), 1)
    taken: set[str] = set()
    for measure, every in measures.items():
        tasks = comparisons.most_telling(every, size) if comparisons.rows else every
        for start in range(0, len(tasks), size):
            name = (
                _FILE_NAMES.get(measure) or re.sub(r"[\W_]+", "_", measure).strip("_")[:60].lower()
            )
            while name in taken or (name in _FILE_NAMES.values() and measure not in _FILE_NAMES):
                name += "_more"
            taken.add(name)
            figure = _over_training(results, name, tasks[start : start + size])
            yield replace(figure, caption=figure.caption + chosen_note(tasks, every))


def _arm_groups(results: Results) -> list[list[str] | None]:
    """Share a study's many arms out among panels: each family of doses, and the rest in threes.

    An arm's control goes with it. A single None stands for all the models.
    """
    comparisons = Comparisons.of(results)
    if len(comparisons.arms) <= _MOST_ARMS_WITH_SEEDS:
        return [None]
    controls, groups = comparisons.controls, list(families(results).values())
    placed = {*CONTROLS, *controls.values(), *(arm for own in groups for arm in own)}
    rest = [arm for arm in comparisons.arms if arm not in placed]
    groups += (rest[at : at + _ARMS_IN_A_PANEL] for at in range(0, len(rest), _ARMS_IN_A_PANEL))
    return [[*CONTROLS, *own, *(controls[a] for a in own if a in controls)] for own in groups]


def _over_training(results: Results, name: str, tasks: list[str]) -> Figure:
    """Draw some tasks of one measure, with a panel for each task and each group of arms."""
    groups = _arm_groups(results)
    places = list(product(tasks, groups))
    columns = len(groups) if len(groups) in (2, 3) else 2 if len(places) == 4 else 3
    figure, all_axes = panels(len(places), 2.3 if places[1:] else 3, columns)
    has_baseline = []
    for axes, (task, arms) in zip(all_axes, places, strict=True):
        has_baseline.append(_draw(axes, results, task, arms))
        axes.set_title(panel_title(_title(results, task), min(len(places), columns)))
    for start in range(0, len(places), len(groups)):  # The panels of one task share their scale.
        limits = [axes.get_ylim() for axes in all_axes[start : start + len(groups)]]
        for axes in all_axes[start : start + len(groups)]:
            axes.set_ylim(np.min(limits), np.max(limits))
            _fit_scale(axes, results.scales[places[start][0]])
    add_legend(figure)
    scale = results.scales[tasks[0]]
    caption = ""
    if all(results.scales[task].has_pass_mark for task in tasks):
        caption += f"{'Higher' if scale.higher_is_better else 'Lower'} is better. "
    caption += "The arm good trained on the unchanged text. "
    caption += "The dashed line is the measure’s baseline. " * any(has_baseline)
    caption += (
        "Bands are 95% intervals over a fixed sample of items, which all models share, so a paired "
        "difference can be clear where the bands overlap."
    ) + " Step 0 is off the scale." * (scale.kind == "log")
    if any(len(arms or ()) > _MOST_ARMS_WITH_SEEDS for arms in groups):
        caption += " In a crowded panel, only good has its band."
    if _seeds_to_draw(results, tasks[0], scale.metric):
        caption += " Each thin line is one seed, and the bands cover the seeds too."
    elif _curves_of(results, tasks[0], f"{scale.metric}_by_seed"):
        caption += " The bands cover the seeds too."
    if tasks[0] in HELD_OUT_TEXTS:
        caption += f" Each model reads {HELD_OUT_TEXTS[tasks[0]]}."
    whole, *others = dict.fromkeys(whole_task(results, task) or task for task in tasks)
    title = capitalised(whole.rpartition("/")[0] if others else task_name(results, whole))
    return Figure(f"{name}_over_training", f"{title} over training", caption, figure)


def _draw(axes: Any, results: Results, task: str, arms: list[str] | None) -> bool:
    """Draw one task's curves, and tell whether it has a baseline."""
    scale = results.scales[task]
    _draw_models(axes, results, task, scale.metric, lambda _: int(scale.kind == "log"), arms)
    blind = next(iter(_curves_of(results, task, "baseline").values()), [{}])[-1].get("value")
    baseline(axes, blind, "baseline")
    label = "per subword" if scale.metric == "pppl" else score_name(scale)
    axes.set(xlabel="step", ylabel=label)
    _fit_limits(axes, scale)
    return blind is not None


def _draw_models(
    axes: Any,
    results: Results,
    task: str,
    metric: str,
    skipped: Callable[[int], int],
    arms: list[str] | None = None,
    **more: Any,
) -> None:
    """Draw each model's curve and its seeds'. `skipped` says how many of so many points to omit."""
    curves, by_seed = _curves_of(results, task, metric), _seeds_to_draw(results, task, metric)
    models = [*Comparisons.of(results).arms, *curves]
    curves = {model: rows for model, rows in curves.items() if not arms or model in arms}
    for model, rows in curves.items():
        shown, style = rows[skipped(len(rows)) :] or rows, look(model, models)
        has_band = model == CONTROLS[0] or len(curves) <= _MOST_ARMS_WITH_SEEDS
        curve(axes, shown, "step", model, has_band, **style | more)
        late = [row for row in by_seed.get(model, []) if row["step"] >= shown[0]["step"]]
        for seed in dict.fromkeys(row["seed"] for row in late):
            own = [row for row in late if row["seed"] == seed]
            steps, values = ([row.get(key) for row in own] for key in ("step", "value"))
            axes.plot(steps, values, color=style["color"], linewidth=0.5, alpha=0.7)


def _fit_limits(axes: Any, scale: Scale) -> None:
    """Fit the upright axis to its kind of score. A band over few seeds may reach past all sense."""
    low, high = axes.get_ylim()
    if scale.is_share:
        axes.set_ylim(max(low, -0.02), min(high, 1.02))
    values = [y for line in axes.lines for y in line.get_ydata() if y and 0 < y < math.inf]
    if scale.kind == "log" and values:
        axes.set_ylim(max(low, min(values) / 1.3), min(high, max(values) * 1.3))


def _fit_scale(axes: Any, scale: Scale) -> None:
    """Give a wide range of perplexities a log scale. Over a short one it has too few ticks."""
    low, high = axes.get_ylim()
    if scale.kind == "log" and high > 3 * low > 0:
        labelled = "2357" if high < 30 * low else "3" if high < 3000 * low else ""
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in labelled else "")


def _title(results: Results, task: str) -> str:
    """Give a task's name as a heading."""
    if results.scales[task].description:
        return capitalised(task_name(results, task))
    if whole := whole_task(results, task):
        return f"{whole.rpartition('/')[2]}: {task[len(whole) + 1 :]}"
    return task.rpartition("/")[2]


def loss_curves(results: Results) -> Iterator[Figure]:
    """Draw each model's training loss."""
    if not _curves_of(results, "train", "loss"):
        return
    figure, (whole, late) = panels(2, height=2.8)
    by_seed = _seeds_to_draw(results, "train", "loss")
    _draw_models(whole, results, "train", "loss", lambda _: 0, markevery=0.15)
    _draw_models(late, results, "train", "loss", lambda count: count // 2, markevery=0.15)
    whole.set(xlabel="step", ylabel="loss", title="The whole run")
    late.set(xlabel="step", title="Its second half")
    add_legend(figure)
    caption = (
        "Each model's loss on its own training text, averaged over short stretches. The arm good "
        "read the unchanged text. A changed arm has its batches as far as the change allows, so "
        "their bumps coincide, while twin has others. With several seeds, the band is a 95% "
        "interval over them"
        f"{', and each thin line is one of them' * bool(by_seed)}."
    )
    yield Figure("fig1_loss", "Training loss", caption, figure)
