"""Perturbed masking as figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure as Drawing

from gramprobe.findings.induction import set_name
from gramprobe.reporting.colours import ARM_COLOURS, GREY
from gramprobe.reporting.drawing import add_legend, baseline, curve, panels
from gramprobe.reporting.parts import Figure
from gramprobe.results.query import Results

_FOUND, _MISSED = ARM_COLOURS["good"], ARM_COLOURS["broken"]


def induction_figures(results: Results) -> Iterator[Figure]:
    """Yield the figures that the results have rows for."""
    if results.select("layer_sentence_f1"):
        yield _layers(results)
    if results.select("impact"):
        yield _picture(results)


def _layers(results: Results) -> Figure:
    """Draw the F1 of the trees induced from each layer."""
    tasks = results.distinct("task", "layer_sentence_f1")
    figure, axes = panels(len(tasks), height=3)
    for task, panel in zip(tasks, axes, strict=True):
        for model in results.distinct("model", "layer_sentence_f1", task=task):
            is_symmetric = "symmetric" in model
            colour = GREY if "untrained" in model else _MISSED if is_symmetric else _FOUND
            rows = results.select("layer_sentence_f1", task=task, model=model)
            curve(panel, rows, "layer", model, color=colour, marker="s" if is_symmetric else "o")
        baseline(panel, results.value("sentence_f1", task=task, model="right"), "right-branching")
        panel.set(title=set_name(task), xlabel="layer", ylabel="sentence F1")
    add_legend(figure)
    caption = (
        "Trees induced from each layer's impacts. Bands are 95% intervals over sentences, and the "
        "dashed line is the right-branching baseline."
    )
    return Figure("induced_layers", "Induced trees by layer", caption, figure)


def _picture(results: Results) -> Figure:
    """Draw one sentence's impact matrix beside its gold and induced trees."""
    words = [row["text"] for row in results.select("word")]
    matrix = np.full((len(words), len(words)), np.nan)
    for row in results.select("impact"):
        if row["first"] != row["second"]:
            matrix[row["first"], row["second"]] = row["value"]
    names = results.distinct("model", "span")
    figure = Drawing(figsize=(8, 4.6), layout="constrained")
    grid = figure.add_gridspec(max(len(names), 1), 2)
    heat = figure.add_subplot(grid[:, 0])
    figure.colorbar(heat.imshow(matrix, cmap="Blues"), ax=heat, shrink=0.5, label="impact")
    heat.set_xticks(range(len(words)), words, rotation=60, ha="right", rotation_mode="anchor")
    heat.set_yticks(range(len(words)), words)
    heat.set(xlabel="masking this word…", ylabel="…moves this word's state")
    heat.grid(False)
    spans = {
        name: {(r["first"], r["second"]): r.get("text", "") for r in reversed(rows)}
        for name in names
        if (rows := results.select("span", model=name))
    }
    for at, name in enumerate(names):
        panel = figure.add_subplot(grid[at, 1], title=name)
        _draw_tree(panel, spans[name], len(words), spans.get("gold") if name != "gold" else None)
        labels = words if name == names[-1] else []
        panel.set_xticks(
            range(len(labels)), labels, rotation=60, ha="right", rotation_mode="anchor"
        )
    caption = (
        "One sentence, as an illustration and with no interval. Where there is a gold tree to serve as "
        "the baseline, an induced constituent that it has is blue, and one that it lacks is dashed."
    )
    return Figure("impact_picture", "A sentence's impacts and trees", caption, figure)


def _draw_tree(axes: Any, spans: dict[tuple[int, int], str], words: int, gold: Any) -> None:
    """Draw labelled spans as a tree, dashing those that the gold tree lacks."""
    tops = {word: (float(word), 0) for word in range(words)}  # By first word: (place, height).
    for start, stop in sorted(spans, key=lambda span: span[1] - span[0]):
        children = [tops.pop(word) for word in range(start, stop) if word in tops]
        places, heights = zip(*children, strict=True)
        tops[start] = middle, height = (places[0] + places[-1]) / 2, max(heights) + 1
        is_missed = gold is not None and (start, stop) not in gold
        colour = "black" if gold is None else _MISSED if is_missed else _FOUND
        style = {"color": colour, "linewidth": 1.1, "linestyle": "--" if is_missed else "-"}
        axes.hlines(height, places[0], places[-1], **style)
        axes.vlines(places, heights, height, **style)
        axes.annotate(
            spans[start, stop], (middle, height), (2, 1), textcoords="offset points", size=7
        )
    axes.set(xlim=(-0.5, words - 0.5), yticks=[])
    axes.margins(y=0.15)
    axes.grid(False)
    axes.spines[:].set_visible(False)
