"""The probes' results as figures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gramprobe.reporting.drawing import (
    add_legend,
    baseline,
    baselines,
    curve,
    look,
    panels,
    points_by_model,
)
from gramprobe.reporting.parts import Figure
from gramprobe.reporting.probe_tables import INTERVALS, overlap_pairs
from gramprobe.storage.query import Results


def _task_panels(results: Results, across: str, up: str) -> tuple[Any, dict[str, Any]]:
    """Make a figure with an empty panel for each task."""
    figure, axes = panels(len(results.probe_tasks))
    for task, panel in zip(results.probe_tasks, axes, strict=True):
        panel.set(title=task, xlabel=across)
    figure.supylabel(up, fontsize="medium")
    return figure, dict(zip(results.probe_tasks, axes, strict=True))


def _compared(results: Results, metrics: Mapping[str, str], up: str) -> Any:
    """Draw a panel for each task, with a tick for each metric and a point for each model."""
    figure, axes = _task_panels(results, "", up)
    models = results.probed_models
    for task, panel in axes.items():
        rows = {m: [results.last(x, model=m, task=task) for x in metrics.values()] for m in models}
        points_by_model(panel, rows)
        panel.set_xticks(range(len(metrics)), list(metrics), fontsize="small")
        panel.set_xlim(-0.5, len(metrics) - 0.5)
        baseline(panel, results.value("majority", task=task), "majority class")
    add_legend(figure)
    return figure


def accuracy(results: Results) -> Figure:
    """Draw each model's probe accuracy on each task."""
    figure, (axes,) = panels(1, height=3, wide=True)
    tasks, models = results.probe_tasks, results.probed_models
    rows = {m: [results.last("accuracy", model=m, task=task) for task in tasks] for m in models}
    points_by_model(axes, rows)
    baselines(axes, [results.value("majority", task=task) for task in tasks], "majority class")
    slant = {"rotation": 45, "ha": "right"} if len(tasks) > 6 else {}
    axes.set_xticks(range(len(tasks)), tasks, **slant)
    axes.set_ylabel("test accuracy")
    add_legend(figure)
    caption = (
        "A linear probe on all layers, for each category. It has found something only above the "
        "dashed majority baseline, and pre-training gets the credit only for the margin over the "
        f"untrained model. {INTERVALS}"
    )
    return Figure("fig2_accuracy", "Probe accuracy", caption, figure)


def control(results: Results) -> Figure:
    """Draw each probe's accuracy beside its control task's."""
    metrics = {"true labels": "accuracy", "shuffled labels": "control_accuracy"}
    caption = (
        "The gap between a probe and its control task is its selectivity. With shuffled labels a "
        f"probe can do no better than the dashed majority baseline. {INTERVALS}"
    )
    drawing = _compared(results, metrics, "test accuracy")
    return Figure("fig3_control", "Probe against control task", caption, drawing)


def _curves(results: Results, metric: str, along: str, up: str) -> tuple[Any, dict[str, Any]]:
    """Draw a panel for each task, with a curve of the metric for each model."""
    figure, axes = _task_panels(results, along, up)
    models = results.probed_models
    for task, panel in axes.items():
        for model in models:
            rows = results.select(metric, model=model, task=task)
            if len(rows) > 1:
                curve(panel, rows, along, model, **look(model, models))
    return figure, axes


def _accuracy_curves(results: Results, metric: str, along: str) -> Any:
    """Draw curves of accuracy, over the majority baseline."""
    figure, axes = _curves(results, metric, along, "test accuracy")
    for task, panel in axes.items():
        baseline(panel, results.value("majority", task=task), "majority class")
    add_legend(figure)
    return figure


def over_training(results: Results) -> Iterator[Figure]:
    """Yield the figure of accuracy by step, if checkpoints were probed."""
    probed = ((task, model) for task in results.probe_tasks for model in results.probed_on(task))
    if any(len(results.select("accuracy", model=model, task=task)) > 1 for task, model in probed):
        caption = (
            "A new probe at each permanent checkpoint. Step 0 is before any training, and the dashed "
            f"baseline is the majority class. {INTERVALS}"
        )
        drawing = _accuracy_curves(results, "accuracy", "step")
        yield Figure("probes_over_training", "Probe accuracy over training", caption, drawing)


def top_by_layer(results: Results) -> Figure:
    """Draw how many of the top neurons lie in each layer."""
    figure, axes = _curves(results, "layer_top_size", "layer", "top neurons")
    for task, panel in axes.items():
        first = results.probed_on(task)[0]
        rows = results.select("layer_control_top_size", model=first, task=task)
        curve(panel, rows, "layer", f"{first}, shuffled labels", color="black", linestyle="--")
    add_legend(figure)
    caption = (
        "Where the top neurons lie; layer 0 is the embeddings. The dashed baseline is a probe with "
        "shuffled labels, and a peak that it shares says nothing about grammar. The interval is the "
        "range over seeds."
    )
    return Figure("fig5_top_by_layer", "Top neurons per layer", caption, figure)


def accuracy_by_layer(results: Results) -> Figure:
    """Draw the accuracy of a probe on each layer."""
    caption = (
        "A probe on one layer at a time; layer 0 is the embeddings. The dashed baseline is the "
        f"majority class. {INTERVALS}"
    )
    drawing = _accuracy_curves(results, "layer_accuracy", "layer")
    return Figure("fig6_accuracy_by_layer", "Accuracy per layer", caption, drawing)


def overlap_heatmaps(results: Results, pairs: Mapping[str, dict[str, Any]]) -> Any:
    """Draw, for each pair of models, the overlap of every two tasks' top neurons."""
    tasks = results.probe_tasks
    large = len(tasks) > 8
    figure, axes = panels(len(pairs), height=6 if large else 3.3, most_columns=1 if large else 2)
    for (title, pair), panel in zip(pairs.items(), axes, strict=True):
        # Tasks that were probed in separate analyses have no overlap.
        cells = defaultdict(lambda: np.nan) | {
            (metric, row["task"], row["other_task"]): 100 * row["value"]
            for metric in ("overlap", "overlap_chance", "overlap_ceiling")
            for row in results.select(metric, **pair)
        }
        grid = [
            [cells["overlap", t, u] for u in tasks] + [cells["overlap_ceiling", t, t]]
            for t in tasks
        ]
        grid.append([cells["overlap_chance", u, u] for u in tasks] + [np.nan])
        panel.imshow(grid, cmap="Purples", vmin=0, vmax=100, aspect="auto")
        for (row, column), value in np.ndenumerate(np.array(grid)):
            if not np.isnan(value):
                ink = "white" if value > 55 else "black"
                panel.text(
                    column, row, f"{value:.0f}", ha="center", va="center", c=ink, size="small"
                )
        panel.axhline(len(tasks) - 0.5, color="black", linewidth=0.8)
        panel.axvline(len(tasks) - 0.5, color="black", linewidth=0.8)
        ticks = range(len(tasks) + 1)
        panel.set_xticks(ticks, [*tasks, "ceiling"], rotation=40, ha="right", fontsize="small")
        panel.set_yticks(ticks, [*tasks, "chance"], fontsize="small")
        panel.set_title(title)
        panel.grid(visible=False)
    return figure


def overlap(results: Results) -> Figure:
    """Draw the overlaps between models or, for a lone model, with itself."""
    pairs = overlap_pairs(results)
    between = {
        title: pair for title, pair in pairs.items() if not title.endswith(" against itself")
    }
    caption = (
        "The percentage of a row's top neurons, in the first model, that are among a column's in the "
        "second. Read the diagonal between its baseline, chance (last row), and its ceiling (last "
        "column): the first model against itself with another probe seed. Cells are means over pairs "
        "of seeds, and results.csv has each one's interval."
    )
    drawing = overlap_heatmaps(results, between or pairs)
    return Figure("fig4_overlap", "Overlap of top neurons", caption, drawing)
