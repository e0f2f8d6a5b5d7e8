"""A study's arms side by side: each task against the dose, and every arm's figures."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gramprobe.reporting.comparisons import Comparisons, chosen_note, families, lacks_verdict
from gramprobe.reporting.corpus import rules
from gramprobe.reporting.drawing import (
    GREEN,
    GREY,
    add_legend,
    baseline,
    curve,
    look,
    panel_title,
    panels,
    points,
)
from gramprobe.reporting.parts import Figure, Table, number, with_interval
from gramprobe.reporting.task_names import (
    capitalised,
    change_text,
    score_name,
    task_name,
    task_scale,
)
from gramprobe.storage.query import Results
from gramprobe.storage.tables import Row
from gramprobe.storage.verdict_file import CONTROLS, RUN_SCORE

_MOST_PANELS = 12


def dose_parts(results: Results) -> Iterator[Figure | Table]:
    """Draw each rule that has several rates. Tabulate the arms that have no verdict."""
    rates: dict[str, dict[str, float]] = {}
    listed = {arm for arms in families(results).values() for arm in arms}
    for arm, rule in rules(results).items():
        if (
            arm not in listed
            and (rate := results.value("rate", task="corpus", model=arm)) is not None
        ):
            rates.setdefault(rule["text"], {})[arm] = rate
    dosed = {rule: arms for rule, arms in rates.items() if len(set(arms.values())) > 1}
    if dosed and (tasks := _tasks(results, [arm for arms in dosed.values() for arm in arms])):
        yield _against_rate(results, dosed, tasks)
    if lacks_verdict(results) or (rules(results) and not Comparisons.of(results).rows):
        yield _table(results)


def dose_curves(results: Results) -> Iterator[Figure | Table]:
    """Draw each family's scores against its doses, and tabulate the doses that were really read."""
    comparisons, dosed = Comparisons.of(results), families(results)
    every = [task for task in comparisons.tasks if results.select(RUN_SCORE, task=task)]
    tasks = comparisons.most_telling(every, _MOST_PANELS)
    for place, family in enumerate(comparisons.trends if tasks else (), 1):
        figure, all_axes = panels(len(tasks), 2.6, 2 if len(tasks) == 4 else 3)
        for axes, task in zip(all_axes, tasks, strict=True):
            _draw_doses(axes, results, task, family)
            title = capitalised(task_name(results, task))
            axes.set_title(panel_title(title, 2 if len(tasks) == 4 else len(tasks)))
        add_legend(figure)
        caption = (
            "Doses stand in their order, at equal steps, as the trend takes them. A small point is "
            "one run. A whisker is the interval that decided the dose's outcome: for a finding, it "
            "misses the short grey line, which is the mean of the unchanged runs or of the dose's "
            "control. The dashed line is the measure's baseline for good."
        )
        name = "dose_curve" + f"_{place}" * (place > 1)
        yield Figure(name, f"The doses of {family}", caption + chosen_note(tasks, every), figure)
    rows = [
        [arm, _dose(results, arm), _dose(results, arm, "dose_read")]
        for arms in dosed.values()
        for arm in arms
        if results.select("dose_read", task="corpus", model=arm)
    ]
    if rows:
        caption = (
            "The copies of each added sentence in the arm's text, and how many a run had read by "
            "its last step, as a mean over sentences and seeds. Half a pass meets half of them."
        )
        yield Table("doses", "Nominal and true doses", caption, ("arm", "times", "read"), rows)


def _dose(results: Results, arm: str, metric: str = "dose") -> str:
    """Give an arm's nominal or true dose as text, or none if it has none."""
    dose = results.value(metric, task="corpus", model=arm)
    return "" if dose is None else f"{dose:,.0f}" if dose >= 100 else f"{dose:.3g}"


def _draw_doses(axes: Any, results: Results, task: str, family: str) -> None:
    """Draw every run of a family on one task, with the unchanged runs on the left."""
    comparisons, arms = Comparisons.of(results), families(results)[family]
    scale, rows = (
        task_scale(results, task),
        {r["model"]: r for r in comparisons.on(task) if "rival" not in r},
    )
    models = [*comparisons.arms, family]
    shown: Callable[[Any], Any] = _unlogged if scale.kind == "log" else float

    def runs(arm: str, place: float, **style: Any) -> float:
        """Draw an arm's runs, and give their mean in the units of an effect."""
        values = [row["value"] for row in results.select(RUN_SCORE, model=arm, task=task)]
        axes.plot([place] * len(values), values, **style | {"markersize": 3, "linestyle": "none"})
        return float(np.mean(np.log(values) if scale.kind == "log" else values))

    sides = zip(CONTROLS, (-0.08, 0.08), strict=True)
    origin = np.mean([runs(arm, at, label=arm, **look(arm, models)) for arm, at in sides])
    colour, means, whiskers = look(family, models)["color"], [], []
    for place, arm in enumerate(arms, 1):
        means.append(mean := runs(arm, place + 0.12, color=colour, marker="o", alpha=0.5))
        row = rows[arm]
        # A whisker keeps its place against the level at which the effect would be zero.
        level = mean - row["value"]
        ends: Row = {end: shown(level + row[end]) for end in ("low", "high") if end in row}
        whiskers.append({"value": shown(mean), **ends})
        axes.hlines(shown(level), place - 0.25, place + 0.25, color=GREY, linewidth=1)
        if control := row.get("other"):
            runs(control, place - 0.12, label="control", color=GREY, marker="o")
    line = [origin, *means][-rows[family]["doses"] :]  # The unchanged text may be no dose of it.
    places = range(len(arms) + 1)
    axes.plot(places[-len(line) :], list(map(shown, line)), color=colour, label=family)
    baseline(axes, results.value("baseline", task=task, model=CONTROLS[0]), "baseline")
    low, high = axes.get_ylim()  # With few seeds, a whole whisker could dwarf all else.
    points(axes, whiskers, places[1:], color=colour, marker="D")
    lowest, highest = axes.get_ylim()
    low, high = (-0.02, 1.02) if scale.is_share else (2 * low - high, 2 * high - low)
    axes.set_ylim(max(lowest, low), min(highest, high))
    read = [_dose(results, arm, "dose_read") for arm in arms]
    ticks = [_dose(results, arm) + f"\n({r})" * bool(r) for arm, r in zip(arms, read, strict=True)]
    axes.set_xticks(places, ["0" if len(line) > len(arms) else "good", *ticks])
    key = results.select("family", task="about", model=arms[0])[0].get("detail", "dose")
    axes.set(xlabel=key + " (copies read)" * any(read), ylabel=score_name(scale))
    axes.grid(axis="x", visible=False)


def _unlogged(logarithm: float) -> float:
    """Undo a logarithm, of which a very wide interval's end could overflow."""
    return float(np.exp(min(logarithm, 50)))


def _score(results: Results, arm: str, task: str) -> Row | None:
    """Give a finished arm's figure on a measure or a probe."""
    return results.last(task_scale(results, task).metric, model=arm, task=task)


def _tasks(results: Results, arms: list[str]) -> list[str]:
    """List the measures and probes on which all these arms have a figure, the primary ones first."""
    tasks = dict.fromkeys([*Comparisons.of(results).tasks, *results.scales, *results.probe_tasks])
    return [task for task in tasks if all(_score(results, arm, task) for arm in arms)]


def _against_rate(results: Results, dosed: dict[str, dict[str, float]], every: list[str]) -> Figure:
    """Draw a panel for each task, with a curve for each rule."""
    tasks = Comparisons.of(results).most_telling(every, _MOST_PANELS)
    figure, axes = panels(len(tasks))
    for task, panel in zip(tasks, axes, strict=True):
        for rule, arms in dosed.items():
            rates = {"good": 0, **arms}.items()
            rows = [{**(_score(results, arm, task) or {}), "rate": rate} for arm, rate in rates]
            curve(panel, rows, "rate", rule, **look(rule, list(dosed)))
        if twin := (_score(results, "twin", task) or {}).get("value"):
            panel.axhline(twin, color=GREEN, linewidth=1, label="twin")
        baseline(panel, results.value("baseline", task=task, model="good"), "baseline")
        ticks = sorted({0, *(rate for arms in dosed.values() for rate in arms.values())})
        title = panel_title(capitalised(task_name(results, task)), len(tasks))
        panel.set(title=title, xlabel="rate", xticks=ticks)
        panel.xaxis.set_major_formatter("{x:.2g}")
    add_legend(figure)
    caption = (
        "Rate 0 is the good model, and its distance from twin shows what chance does. With k "
        "values, a random rule erases the category at (k − 1)/k, so 2/3 for three genders; above "
        "that the agreeing form is the rarest, which can be learnt too. Bands are 95% intervals."
    )
    return Figure("dose_response", "Dose and response", caption + chosen_note(tasks, every), figure)


def _table(results: Results) -> Table:
    """List every arm's figure on every task, and its difference from good."""
    rows, arm_rules = [], rules(results)
    for task in _tasks(results, ["good"]):
        scale = task_scale(results, task)
        for arm in results.distinct("model", scale.metric, task=task):
            change = results.last(scale.difference, task=task, model=arm, other="good")
            rate = results.value("rate", task="corpus", model=arm)
            rows.append(
                [
                    *(task_name(results, task), arm, arm_rules.get(arm, {}).get("text", "")),
                    "" if rate is None else number(float(rate), 2),
                    with_interval(_score(results, arm, task), 1 if scale.kind == "log" else 3),
                    change_text(scale, change or {}),
                ]
            )
    caption = (
        "Every arm on every task, with its paired difference from good. Twin's difference is the "
        "noise. Two rules dissociate if each harms its own agreement beyond that and spares the "
        "other's. Intervals are 95% and uncorrected, so only a verdict says what was found."
    )
    header = ["measure", "model", "rule", "rate", "score", "minus good"]
    return Table("arms", "All the arms", caption, header, rows)
