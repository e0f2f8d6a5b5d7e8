"""Induced trees and perturbed masking: their sentences, tables and figures."""

import math
from collections.abc import Iterator
from typing import Any

from gramprobe.reporting.drawing import (
    BLUE,
    GREY,
    ORANGE,
    add_legend,
    baseline,
    blank_figure,
    curve,
    panels,
)
from gramprobe.reporting.parts import Figure, Table, number, with_interval
from gramprobe.storage.query import Results

_INTERVALS = "Intervals are 95%, from a bootstrap over sentences."
_DIRECTIONS = {
    "of_predecessor": "predecessor on word",
    "on_predecessor": "word on predecessor",
    "sum": "sum",
}
_LABELS_SHOWN = 8
_FOUND, _MISSED = BLUE, ORANGE


def _set_name(task: str) -> str:
    """Give the name of the set of sentences that a task such as `induce/short` stands for."""
    return task.removeprefix("induce/")


def induction_verdict(results: Results) -> Iterator[str]:
    """Say, for each set of sentences, where MART's F1 stands against right-branching trees'."""
    for row in results.select("sentence_f1_above_right", model="mart"):
        low, high = row.get("low", 0), row.get("high", 0)
        side = "above" if low > 0 else "below" if high < 0 else "not clear of"
        yield (
            f"On the {row['n']:,} sentences of the set “{_set_name(row['task'])}”, MART's sentence F1 "
            f"is {side} that of right-branching trees: the difference is {with_interval(row, 2)} points."
        )


def induction_tables(results: Results) -> Iterator[Table]:
    """Yield the tables of induced trees, but for those with no rows."""
    if results.select("sentence_f1"):
        makers = (_f1, _against_right, _correlations, _distance_correlations, _recall)
        yield from (table for make in makers if (table := make(results)).rows)


def _places(results: Results, metric: str) -> list[dict[str, str]]:
    """List the sets and methods that have a metric."""
    pairs = dict.fromkeys((row["task"], row["model"]) for row in results.select(metric))
    return [{"task": task, "model": model} for task, model in pairs]


def _cells(results: Results, place: dict[str, str], *metrics: str) -> list[str]:
    """Give the row of one set and method, with a cell for each metric."""
    scores = [with_interval(results.last(metric, **place), 2) for metric in metrics]
    return [_set_name(place["task"]), place["model"], *scores]


def _f1(results: Results) -> Table:
    """Tabulate each method's F1, and its lead over right-branching trees."""
    metrics = ("sentence_f1", "corpus_f1", "sentence_f1_above_right", "corpus_f1_above_right")
    return Table(
        "table1_induced_f1",
        "F1 of induced trees",
        "Unlabelled F1 against the unbinarised gold trees, and its paired difference from right-"
        "branching trees. The untrained and constant rows show what the splitter scores with no "
        f"knowledge. {_INTERVALS}",
        ["set", "method", "sentence F1", "corpus F1", "sentence F1 − right", "corpus F1 − right"],
        [_cells(results, place, *metrics) for place in _places(results, "sentence_f1")],
    )


def _against_right(results: Results) -> Table:
    """Tabulate how far MART's trees resemble the gold ones and right-branching ones."""
    places = [p for p in _places(results, "sentence_f1") if p["model"].startswith("mart")]
    return Table(
        "table2_against_right",
        "What MART's trees resemble",
        f"Sentence F1 with the gold trees and with right-branching ones as the reference. {_INTERVALS}",
        ["set", "method", "against gold", "against right-branching"],
        [_cells(results, place, "sentence_f1", "sentence_f1_against_right") for place in places],
    )


def _correlation_rows(results: Results, prefix: str) -> list[list[str]]:
    """Give a row for each set, method and direction, from the metrics with this prefix."""
    rows = []
    for row in results.select(f"{prefix}undefined_r"):
        place = {name: row[name] for name in ("task", "model", "text")}
        metrics = (f"{prefix}{kind}_r" for kind in ("mean", "median", "pooled"))
        cells = [with_interval(results.last(metric, **place)) for metric in metrics]
        undefined = f"{row['value']:,} of {row['n']:,}"
        rows.append(
            [_set_name(row["task"]), row["model"], _DIRECTIONS[row["text"]], *cells, undefined]
        )
    return rows


def _correlations(results: Results) -> Table:
    """Tabulate the correlations of impact with RH distance."""
    return Table(
        "table3_correlations",
        "Impact against RH distance",
        "Pearson's r over neighbouring words. If impact marked constituents, it would be negative. A "
        "sentence of under three words, or with constant values, has no r of its own: it is counted, "
        f"and enters only the pooled r. {_INTERVALS}",
        ["set", "method", "impact of", "mean r", "median r", "pooled r", "undefined"],
        _correlation_rows(results, ""),
    )


def _distance_correlations(results: Results) -> Table:
    """Tabulate the correlations of MART's distances with RH distance."""
    return Table(
        "distance_correlations",
        "MART's distance against RH distance",
        "The table above, with 1 − the softmax of the impacts in their place. A large impact is a small "
        f"distance, so if impact marked constituents, r would here be positive. {_INTERVALS}",
        ["set", "method", "from the impact of", "mean r", "median r", "pooled r", "undefined"],
        _correlation_rows(results, "distance_"),
    )


def _recall(results: Results) -> Table:
    """Tabulate each method's recall of the commonest labels."""
    labels = results.distinct("text", "label_recall")[:_LABELS_SHOWN]
    rows = []
    for task in results.distinct("task", "label_recall"):
        for model in results.distinct("model", "label_recall", task=task):
            found = [results.last("label_recall", task=task, model=model, text=x) for x in labels]
            rows.append(
                [_set_name(task), model, *(number((r or {}).get("value"), 1) for r in found)]
            )
        rows.append(
            [_set_name(task), "(constituents)", *(number((r or {}).get("n")) for r in found)]
        )
    return Table(
        "recall_by_label",
        "Recall by constituent label",
        "The percentage of gold constituents found, for the commonest labels. results.csv has every "
        "label, with intervals.",
        ["set", "method", *labels],
        rows,
    )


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
        panel.set(title=_set_name(task), xlabel="layer", ylabel="sentence F1")
    add_legend(figure)
    caption = (
        "Trees induced from each layer's impacts. Bands are 95% intervals over sentences, and the "
        "dashed line is the right-branching baseline."
    )
    return Figure("induced_layers", "Induced trees by layer", caption, figure)


def _picture(results: Results) -> Figure:
    """Draw one sentence's impact matrix beside its gold and induced trees."""
    words = [row["text"] for row in results.select("word")]
    matrix = [[math.nan] * len(words) for _ in words]
    for row in results.select("impact"):
        if row["first"] != row["second"]:
            matrix[row["first"]][row["second"]] = row["value"]
    names = results.distinct("model", "span")
    figure = blank_figure(8, 4.6)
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
