"""Word-level probes, interventions and CKA as figures."""

from collections.abc import Iterator

from gramprobe.findings.causal import LEVELS, intervention_name
from gramprobe.reporting.drawing import add_legend, baseline, curve, dots, look, panels, shifts
from gramprobe.reporting.parts import Figure
from gramprobe.results.query import Results


def causal_figures(results: Results) -> Iterator[Figure]:
    """Yield the figures of a causal analysis, if the results hold one."""
    if results.select("level_accuracy"):
        yield from (_levels(results), _interventions(results))
    if results.select("cka"):
        yield _likeness(results)


def _models(results: Results) -> list[str]:
    """List the probed models, the reference first."""
    return results.distinct("model", "level_accuracy")


def _levels(results: Results) -> Figure:
    """Draw accuracy and compression at each level that was probed."""
    models, tasks = _models(results), results.distinct("task", "level_accuracy")
    names = [LEVELS[task.removeprefix("level/")] for task in tasks]
    figure, axes = panels(2, height=3)
    for panel, metric, title in zip(
        axes, ("level_accuracy", "compression"), ("Probe accuracy", "Compression"), strict=True
    ):
        for model, shift in zip(models, shifts(len(models)), strict=True):
            rows = [results.last(metric, model=model, task=task) for task in tasks]
            dots(panel, rows, shift, model, **look(model, models))
        panel.set_xticks(range(len(tasks)), [name.replace(" ", "\n") for name in names])
        panel.set_title(title)
    majority = [results.value("level_majority", task=task) for task in tasks]
    edges = [[at + side for at in range(len(tasks))] for side in (-0.4, 0.4)]
    axes[0].hlines(majority, *edges, color="black", linestyle="--", linewidth=0.9)
    baseline(axes[1], 1, "class frequencies alone")
    add_legend(figure)
    caption = (
        "A word's ending shows its value to any model, trained or not. A masked word's value can "
        "come only from agreement with its context. Whiskers are 95% intervals, and the dashed "
        "baselines know only the classes' frequencies."
    )
    return Figure("probe_levels_figure", "Where the category can be read", caption, figure)


def _interventions(results: Results) -> Figure:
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
            dots(
                panel,
                rows,
                shift,
                label if model == models[0] else None,
                markerfacecolor=face,
                **style,
            )
        baseline(panel, 0.5, "blind to context")
        names = ["none", *map(intervention_name, tasks)]
        panel.set_xticks(range(len(names)), names, rotation=35, ha="right")
        panel.set_title(model)
    axes[0].set_ylabel("agreeing form preferred")
    add_legend(figure)
    caption = (
        "A model uses what was taken out if the filled point falls below the hollow one, its baseline. "
        "Whiskers are 95% intervals; the table has the paired differences."
    )
    return Figure("interventions_figure", "Agreement under intervention", caption, figure)


def _likeness(results: Results) -> Figure:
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
        "changes. Read broken against twin, its baseline, which differs from good by chance alone. "
        "Broken shares good's batches and twin doesn't, so broken may well be the closer. Bands "
        "are 95% jackknife intervals."
    )
    return Figure("cka", "How alike the representations are", caption, figure)
