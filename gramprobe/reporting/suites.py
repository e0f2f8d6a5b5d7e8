"""Test suites: paradigms and phenomena against models."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gramprobe.reporting.comparisons import Comparisons
from gramprobe.reporting.drawing import add_legend, blank_figure, look, points, shifts
from gramprobe.reporting.parts import Figure, Table, number, p_value, with_interval
from gramprobe.reporting.task_names import capitalised, mean_margin, score_name
from gramprobe.storage.query import Results
from gramprobe.storage.scales import ACCURACY, Scale
from gramprobe.storage.tables import Row

_WHOLES = ("overall", "suite", "phenomenon")
_CAPTIONS = {
    "accuracy": "The share of items passed, with a 95% interval. A tie counts one half. The margin "
    "is the grammatical sentence's log-likelihood minus the other's.",
    "margin": "The grammatical sentence's log-likelihood minus the other's, with a 95% interval.",
    "slor": "The grammatical sentence's SLOR minus the other's, with a 95% interval.",
}
_MOST_ROWS_DRAWN = 120
_MOST_POINTS_OF_A_STUDY = 300


def suite_parts(results: Results) -> Iterator[Figure | Table]:
    """Give the parts of each score that suites were taken with, and then the differences."""
    scales = {s.metric: s for task, s in results.scales.items() if task.startswith("suite/")}
    for metric in dict.fromkeys(["accuracy", *scales]):
        for part in _parts(results, metric, score_name(scales.get(metric, ACCURACY))):
            is_first = metric == next(iter(scales), metric)
            yield part if is_first else replace(part, name=f"{part.name}_{metric}")
    yield from _differences(results, list(scales) or ["accuracy"])


def _parts(results: Results, metric: str, score: str) -> Iterator[Figure | Table]:
    """Yield a figure and a table for the phenomena and for the paradigms, then the contrasts."""
    rows = results.select(metric)
    contrasts = {r["task"]: r for r in rows if "contrast" in r and r["task"].startswith("suite/")}
    rows = [row for row in rows if "contrast" not in row]
    wholes = {row["task"]: row for row in rows if row.get("level") in _WHOLES}
    paradigms = {row["task"]: row for row in rows if row["task"].startswith("suite/")}
    models = list(dict.fromkeys(row["model"] for row in rows if row["task"] in paradigms))
    if not models:
        return
    sources = _sources(results, metric, models)
    if wholes:
        title = f"{capitalised(score)} overall and by phenomenon"
        caption = f"Each figure is the mean of its paradigms, with a 95% interval. {sources}"
        if len(wholes) > 1:
            drawing = _drawing(results, list(wholes.values()), models)
            yield Figure("suite_phenomena_plot", title, f"Bars mark baselines. {caption}", drawing)
        yield _table(results, "suite_phenomena", title, caption, list(wholes.values()), models)
    in_order = sorted(paradigms.values(), key=_heading)
    title = f"{capitalised(score)} by paradigm"
    caption = f"{_CAPTIONS.get(metric, '')} {sources}"
    # A study has drawn its effects already, and many arms on many paradigms would be a wall of dots.
    is_crowded = (
        Comparisons.of(results).rows and len(in_order) * len(models) > _MOST_POINTS_OF_A_STUDY
    )
    for start in range(0, 0 if is_crowded else len(in_order), _MOST_ROWS_DRAWN):
        drawing = _drawing(results, in_order[start : start + _MOST_ROWS_DRAWN], models)
        name = "suite_paradigms_plot" + f"_{start // _MOST_ROWS_DRAWN + 1}" * bool(start)
        yield Figure(name, title, f"Bars mark baselines. {caption}", drawing)
    yield _table(results, "suite_paradigms", title, caption, in_order, models)
    if contrasts:
        caption = f"Differences in {score}, taken within items, with 95% intervals. {sources}"
        yield _table(
            results, "suite_contrasts", "Contrasts", caption, [*contrasts.values()], models
        )


def _name(row: Row) -> str:
    """Give the name of the paradigm or the phenomenon that a row is about."""
    return str(row.get("name") or row["task"].removeprefix("suite/"))


def _heading(row: Row) -> tuple[str, str]:
    """Give the suite and the phenomenon under which a paradigm is listed."""
    return row.get("suite", ""), row.get("phenomenon", "")


def _sources(results: Results, metric: str, models: Sequence[str]) -> str:
    """Say how each model was scored, and where its baseline's frequencies came from."""
    said = ["The baseline is blind to context: it knows only how frequent each token is."]
    for model in models:
        row = results.last(metric, model=model, task="overall") or {}
        method, counts = row.get("method"), row.get("baseline_counts")
        if method and counts:
            said.append(f"{model} is scored by {method}, and its baseline counts the {counts}.")
    return " ".join(said)


def _drawing(results: Results, places: Sequence[Row], models: Sequence[str]) -> Any:
    """Draw a line for each place, with each model's accuracy, interval and baseline on it."""
    height = len(places) * (0.11 + 0.07 * len(models)) + 1.2
    drawing = blank_figure(8, height)
    axes = drawing.subplots()
    for model, shift in zip(models, shifts(len(models)), strict=True):
        style = look(model, [*Comparisons.of(results).arms, *models])
        lines = [at + shift for at in range(len(places))]
        rows = [results.last(place["metric"], model=model, task=place["task"]) for place in places]
        points(axes, rows, lines, model, horizontal=True, **style)
        blind = [results.value("baseline", model=model, task=place["task"]) for place in places]
        if any(value is not None for value in blind):
            axes.plot(blind, lines, "k|", markersize=5, label="baseline")
    for at, place in enumerate(places):
        if place.get("phenomenon") and (not at or _heading(place) != _heading(places[at - 1])):
            axes.axhline(at - 0.5, color="#999999", linewidth=0.6)
            label = axes.text(1.01, at, place["phenomenon"], color="#555555", va="center", size=7.5)
            label.set_transform(axes.get_yaxis_transform())
    axes.set_yticks(range(len(places)), map(_name, places), size=7.5)
    scale = Scale.of_row(places[0]) or ACCURACY
    axes.set(ylim=(len(places) - 0.5, -0.5), xlabel=score_name(scale))
    if scale.is_share:
        axes.set_xlim(-0.02, 1.02)
    axes.tick_params(axis="x", labeltop=len(places) > 30)
    add_legend(drawing)
    return drawing


def _table(
    results: Results, name: str, title: str, caption: str, places: list[Row], models: list[str]
) -> Table:
    """Give a row for each place and model, with its score, baseline and number of items."""
    rows, has_margins = [], any("mean_margin" in place for place in places)
    for place in places:
        for model in models:
            row = results.last(place["metric"], model=model, task=place["task"]) or {}
            blind = results.value("baseline", model=model, task=place["task"])
            count = number(row.get("n"))
            if row.get("left_out"):
                count += f" ({row['left_out']:,} left out)"
            cells = [with_interval(row), number(blind if blind is None else float(blind)), count]
            rows.append([_name(place), model, *cells, *[mean_margin(row)] * has_margins])
    beside = ["baseline", "items", *["margin in nats"] * has_margins]
    header = ["test", "model", places[0]["metric"], *beside]
    return Table(name, title, caption, header, rows)


def _differences(results: Results, metrics: Sequence[str]) -> Iterator[Table]:
    """Yield the table of paired differences, if two models were evaluated together."""
    rows = [
        [
            f"{row['model']} − {row['other']}",
            _name(row),
            with_interval(row),
            p_value(row.get("p_holm")),
        ]
        for metric in metrics
        for row in results.select(f"{metric}_difference")
        if "level" in row
    ]
    if rows:
        caption = (
            "On the items that both models scored, with 95% intervals. Holm's correction is made "
            "over the paradigms, and apart from that over the phenomena."
        )
        header = ["models", "test", "difference", "p (Holm)"]
        yield Table("suite_differences", "Paired differences", caption, header, rows)
