"""How the models learnt, and how they behave."""

from collections.abc import Iterator

from gramprobe.reporting.drawing import add_legend, curve, look, panels, seed_curves
from gramprobe.reporting.measures import curves_of, final_scores, measure_curves
from gramprobe.reporting.parts import Figure, Table
from gramprobe.results.query import Results


def behaviour_parts(results: Results) -> Iterator[Figure | Table]:
    """Give the loss, each measure over training and at its end, and the fill-mask examples."""
    yield from _loss(results)
    yield from measure_curves(results)
    yield from final_scores(results)
    yield from _fill_mask(results)


def _loss(results: Results) -> Iterator[Figure]:
    """Draw each model's training loss."""
    if not (curves := curves_of(results, "train", "loss")):
        return
    figure, (whole, late) = panels(2, height=2.8)
    for model, rows in curves.items():
        style = look(model, list(curves)) | {"markevery": 0.15}
        curve(whole, rows, "step", model, **style)
        curve(late, rows[len(rows) // 2 :], "step", model, **style)
        by_seed = curves_of(results, "train", "loss_by_seed").get(model, [])
        seed_curves(late, by_seed, style["color"], rows[len(rows) // 2]["step"])
    whole.set(xlabel="step", ylabel="loss", title="The whole run")
    late.set(xlabel="step", title="Its second half")
    add_legend(figure)
    caption = (
        "Each model's loss on its own training text, averaged over short stretches. "
        "Good is the baseline: broken has its batches, so their bumps coincide and the gap is the "
        "spoiling, while twin has others. With several seeds, the band is a 95% interval over them, "
        "and each thin line is one of them."
    )
    yield Figure("fig1_loss", "Training loss (the paper's Fig. 1)", caption, figure)


def _fill_mask(results: Results) -> Iterator[Table]:
    """Set the models' last guesses side by side."""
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
