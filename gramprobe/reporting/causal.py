"""Word-level probes, interventions and CKA: their sentences, tables and figures."""

import math
from collections.abc import Iterator
from typing import Any

from gramprobe.reporting.drawing import (
    add_legend,
    baseline,
    curve,
    look,
    panels,
    points,
)
from gramprobe.reporting.parts import Figure, Table, number, p_value, with_interval
from gramprobe.stats.intervals import ALPHA
from gramprobe.storage.query import Results

_LEVELS = {
    "sentence": "sentence",
    "word": "word",
    "lemma": "unseen lemma",
    "masked": "masked word",
}


def _intervention_name(task: str) -> str:
    """Put a task such as `causal/erasure/masked` into words."""
    _, kind, site = task.split("/")
    return f"{kind}, {_LEVELS[site]}"


def causal_verdict(results: Results) -> Iterator[str]:
    """Say, for each model but a twin, which interventions harm agreement."""
    test = dict(results.details("category"))
    for model in results.distinct("model", "agreement", task="causal/intact"):
        if model == "twin":
            continue
        intact = results.last("agreement", model=model, task="causal/intact") or {}
        harmful = [
            f"{_intervention_name(row['task'])} ({row['value']:+.3f})"
            for row in results.select("agreement_beyond_random", model=model)
            if row["p_holm"] < ALPHA and row["value"] < 0
        ]
        name = next(iter(test.values()), "agreement")
        if intact.get("low", 0) <= 0.5:
            yield f"In {model}, interventions say nothing: its {name} is not clear of chance."
        elif harmful:
            yield f"In {model}, these cost more {name} than their random controls: {'; '.join(harmful)}."
        else:
            yield f"In {model}, no intervention costs clearly more {name} than its random controls."


def causal_tables(results: Results) -> Iterator[Table]:
    """Yield the tables of a causal analysis, if the results hold one."""
    if results.select("level_accuracy"):
        yield from (_levels_table(results), _interventions_table(results))


def _levels_table(results: Results) -> Table:
    """Tabulate each model's probes at the four levels."""
    rows = []
    for row in results.select("level_accuracy"):
        place = {"task": row["task"], "model": row["model"]}
        plain = [number(results.value(m, **place)) for m in ("level_majority", "level_control")]
        paired = [
            with_interval(results.last(m, **place))
            for m in ("level_selectivity", "level_difference")
        ]
        level, code = _LEVELS[row["task"].partition("/")[2]], results.last("compression", **place)
        rows.append(
            [level, row["model"], with_interval(row), *plain, *paired, with_interval(code, 2)]
        )
    first = rows[0][1]
    return Table(
        "probe_levels",
        _title(results),
        "Behind a mask, only the context can supply the value. The control task gives each word type a "
        "random label, and shuffles the sentences' labels. Compression is the online code of the class "
        "frequencies over that of the probe: 1 is no information. Intervals are 95%, over test "
        "sentences and probe seeds; compression's is over the coded labels.",
        [
            "level",
            "model",
            "accuracy",
            "majority",
            "control",
            "selectivity",
            f"minus {first}",
            "compression",
        ],
        rows,
    )


def _title(results: Results) -> str:
    """Give the title of the levels' table, which names the category."""
    return f"{''.join(results.texts('category')[:1]) or 'The category'} in sentences, words and contexts"


def _interventions_table(results: Results) -> Table:
    """Tabulate agreement and perplexity under each intervention, beside its random controls."""
    rows = []
    for model in results.distinct("model", "agreement", task="causal/intact"):
        intact = {"model": model, "task": "causal/intact"}
        scores = (
            with_interval(results.last("agreement", **intact)),
            results.value("perplexity", **intact),
        )
        rows.append([model, "none", "", scores[0], "", "", "", number(float(scores[1]), 1), "", ""])
        for beyond in results.select("agreement_beyond_random", model=model):
            place = {"model": model, "task": beyond["task"]}
            logs = results.last("log_pppl_beyond_random", **place) or {}
            lost = [math.expm1(logs.get(key, math.nan)) for key in ("value", "low", "high")]
            rows.append(
                [
                    model,
                    _intervention_name(beyond["task"]),
                    number(results.value("size", **place)),
                    with_interval(results.last("agreement", **place)),
                    number(float(results.value("agreement_random", **place))),
                    with_interval(beyond),
                    p_value(beyond["p_holm"]),
                    *(
                        number(float(results.value(m, **place)), 1)
                        for m in ("perplexity", "perplexity_random")
                    ),
                    "{:+.0%} [{:+.0%}, {:+.0%}]".format(*lost),
                ]
            )
    all_masked = bool(results.select("level_accuracy", task="level/masked"))
    return Table(
        "interventions",
        "Ablation and erasure in the running model",
        "Ablation holds a probe's top neurons at their mean; erasure applies LEACE at every layer. "
        "The size is the neurons held, or the directions erased in a layer. The random controls "
        "have that size in each layer. Intervals are 95%, over sentences and random draws, and p "
        "is corrected for all rows.",
        [
            *("model", "intervention", "size", "agreement", "random", "beyond random", "p"),
            *("pseudo-" * all_masked + "perplexity", "random", "beyond random"),
        ],
        rows,
    )


def causal_figures(results: Results) -> Iterator[Figure]:
    """Yield the figures of a causal analysis, if the results hold one."""
    if results.select("level_accuracy"):
        yield _interventions_figure(results)
    if results.select("cka"):
        yield _cka_figure(results)


def _models(results: Results) -> list[str]:
    """List the probed models, the reference first."""
    return results.distinct("model", "level_accuracy")


def _interventions_figure(results: Results) -> Figure:
    """Draw each model's agreement under each intervention, beside its random controls."""
    models = results.distinct("model", "agreement_random")
    tasks = results.distinct("task", "agreement_random")
    figure, axes = panels(len(models), height=3.2, sharey=True)
    for model, panel in zip(models, axes, strict=True):
        style = look(model, _models(results))
        intact = results.last("agreement", model=model, task="causal/intact")
        for metric, shift, label, first, face in (
            ("agreement", -0.12, "targeted", intact, style["color"]),
            ("agreement_random", 0.12, "random, of the same size", None, "white"),
        ):
            rows = [first, *(results.last(metric, model=model, task=task) for task in tasks)]
            places, name = [at + shift for at in range(len(rows))], label * (model == models[0])
            marked: dict[str, Any] = style | {"markerfacecolor": face}
            points(panel, rows, places, name, **marked)
        panel.grid(axis="x", visible=False)
        baseline(panel, 0.5, "blind to context")
        names = ["none", *map(_intervention_name, tasks)]
        panel.set_xticks(range(len(names)), names, rotation=35, ha="right")
        panel.set_title(model)
    axes[0].set_ylabel("agreeing form preferred")
    add_legend(figure)
    caption = (
        "A model uses what was taken out if the filled point falls below the hollow one, its baseline. "
        "Whiskers are 95% intervals; the table has the paired differences."
    )
    return Figure("interventions_figure", "Agreement under intervention", caption, figure)


def _cka_figure(results: Results) -> Figure:
    """Draw CKA between the models, and between each run's checkpoints and its end."""
    models = _models(results)
    layers = results.distinct("layer", "cka", task="cka/checkpoints")
    shown = sorted({layers[0], layers[len(layers) // 2], layers[-1]}) if layers else []
    figure, (between, *in_time) = panels(1 + len(shown), height=2.6, most_columns=4, sharey=True)
    for model in models:
        style = look(model, models)
        curve(
            between, results.select("cka", task="cka/models", model=model), "layer", model, **style
        )
        for layer, panel in zip(shown, in_time, strict=True):
            rows = results.select("cka", task="cka/checkpoints", model=model, layer=layer)
            curve(panel, rows, "step", model, **style)
            panel.set(xlabel="step", title=f"Layer {layer} against its end")
    between.set(xlabel="layer", ylabel="CKA", title=f"Against {models[0]}")
    add_legend(figure)
    caption = (
        "Linear CKA of sentences' mean states, which no renumbering or rotation of neurons "
        "changes. In a study, read a changed arm against twin, which differs from good "
        "by chance alone. The arm shares good's batches and twin doesn't, so the arm may well be "
        "the closer. Bands are 95% jackknife intervals."
    )
    return Figure("cka", "How alike the representations are", caption, figure)
