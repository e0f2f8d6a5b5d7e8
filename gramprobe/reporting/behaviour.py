"""How the models learnt, and how they behave."""

from collections.abc import Iterator

from gramprobe.reporting.drawing import add_legend, baseline, curve, look, panels
from gramprobe.reporting.parts import Figure, Table
from gramprobe.results.files import Row
from gramprobe.results.numbers import number, with_interval
from gramprobe.results.query import Results


def behaviour_parts(results: Results) -> Iterator[Figure | Table]:
    yield from _loss(results)
    yield from _over_training(results)
    yield from _final_scores(results)
    yield from _fill_mask(results)


def _curves(results: Results, task: str, metric: str) -> dict[str, list[Row]]:
    """A study keeps its curves under `training/`, apart from its final scores on more data."""
    rows = results.select(metric, task=f"training/{task}") or results.select(metric, task=task)
    models = dict.fromkeys(row["model"] for row in rows)
    return {model: [row for row in rows if row["model"] == model] for model in models}


def _loss(results: Results) -> Iterator[Figure]:
    if not (curves := _curves(results, "train", "loss")):
        return
    figure, (whole, late) = panels(2, height=2.8)
    for model, rows in curves.items():
        style = look(model, list(curves)) | {"markevery": 0.15}
        curve(whole, rows, "step", model, **style)
        curve(late, rows[len(rows) // 2 :], "step", model, **style)
    whole.set(xlabel="step", ylabel="loss", title="The whole run")
    late.set(xlabel="step", title="Its second half")
    add_legend(figure)
    caption = (
        "Each model's masked-token loss on its own training text, averaged over short stretches. "
        "Good is the baseline: broken has its batches, so their bumps coincide and the gap is the "
        "spoiling, while twin has others. With several seeds, the band is a 95% interval over them."
    )
    yield Figure("fig1_loss", "Training loss (the paper's Fig. 1)", caption, figure)


def _over_training(results: Results) -> Iterator[Figure]:
    if curves := _curves(results, "agreement", "accuracy"):
        figure, (axes,) = panels(1, height=3)
        for model, rows in curves.items():
            curve(axes, rows, "step", model, **look(model, list(curves)))
        baseline(axes, 0.5, "blind to context")
        axes.set(
            xlabel="step",
            ylabel="agreeing form preferred",
            title=results.test_names["agreement"].capitalize(),
        )
        add_legend(figure)
        caption = (
            "How often a model prefers the form that agrees with its noun. The test is "
            "balanced, so the baseline of any scorer blind to context is 0.5. Bands are 95% "
            "intervals, on a fixed sample of the treebank's sentences."
        )
        yield Figure("agreement_over_training", "Agreement over training", caption, figure)
    if curves := _curves(results, "held_out", "pppl"):
        figure, (axes,) = panels(1, height=3)
        for model, rows in curves.items():
            curve(axes, rows[1:] or rows, "step", model, **look(model, list(curves)))
        axes.set(xlabel="step", ylabel="pseudo-perplexity per subword", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "2357" else "")
        add_legend(figure)
        caption = (
            "On a fixed sample of unspoiled held-out sentences; lower is better, and good is the "
            "baseline. Bands are 95% intervals over those sentences, which all models share, so a "
            "paired difference can be clear where the bands overlap. Step 0 is off the scale."
        )
        yield Figure("pppl_over_training", "Pseudo-perplexity over training", caption, figure)


def _final_scores(results: Results) -> Iterator[Table]:
    if models := results.distinct("model", "pppl", task="held_out"):
        metrics = ("pppl", "pppl_per_word")
        rows = [
            [
                model,
                *(with_interval(results.last(m, model=model, task="held_out"), 2) for m in metrics),
            ]
            for model in models
        ]
        count = (results.last("pppl", task="held_out") or {}).get("n", 0)
        caption = f"On {count:,} unspoiled held-out sentences, with 95% intervals. Lower is better."
        header = ["model", "per subword", "per word"]
        yield Table("pseudo_perplexity", "Pseudo-perplexity", caption, header, rows)
    tests = [
        task
        for task in results.distinct("task", "baseline", level=None)  # Suites have their own part.
        if not task.startswith(("training/", "suite/"))
    ]
    if tests:
        rows = [
            [
                results.test_names.get(test, test),
                model,
                with_interval(row),
                number(blind),
                number(row.get("n")),
            ]
            for test in tests
            for model in results.distinct("model", "baseline", task=test)
            if (row := results.last("accuracy", model=model, task=test))
            for blind in [results.value("baseline", model=model, task=test)]
        ]
        caption = (
            "The share of pairs in which the grammatical member scores higher, with 95% intervals. "
            "The baseline knows only the frequencies of subwords in that model's training text."
        )
        header = ["test", "model", "accuracy", "baseline", "sentences"]
        yield Table("agreement", "Agreement", caption, header, rows)


def _fill_mask(results: Results) -> Iterator[Table]:
    models = results.distinct("model", "probability", task="fill_mask")
    rows = [
        [
            text if rank == 1 else "",
            *(f"{g['guess']} {g['value']:.3f}" if g else "–" for g in guesses),
        ]
        for text in results.distinct("text", "probability", task="fill_mask")
        for rank in results.distinct("rank", "probability", text=text)
        for guesses in [
            [results.last("probability", model=m, text=text, rank=rank) for m in models]
        ]
    ]
    if rows:
        caption = (
            "Each model's best guesses and their probabilities. These are examples, not a test."
        )
        title = "Filling a mask (the paper's Table 2)"
        yield Table("table2_fill_mask", title, caption, ("sentence", *models), rows)
