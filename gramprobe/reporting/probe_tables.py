"""The probes' results as tables, for the report and the terminal alike."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gramprobe.reporting.parts import Table, number, p_value, with_interval
from gramprobe.stats.intervals import ALPHA
from gramprobe.storage.query import Results

INTERVALS = "Intervals are 95% and uncorrected, over test sentences and seeds."
_Cell = Callable[[Mapping[str, Any]], str]


def probe_tables(results: Results) -> Iterator[Table]:
    """Yield the tables of a neuron analysis, but for those with no rows."""
    if results.probe_tasks:
        makers = (accuracy, control, differences, subsets, sizes, overlaps, layers)
        yield from (table for make in makers if (table := make(results)).rows)


def _plain(row: Mapping[str, Any]) -> str:
    """Show a row's value without its interval."""
    return number(float(row["value"]))


def _count(row: Mapping[str, Any]) -> str:
    """Show a mean count, with its range where the seeds differ."""
    low, high = row.get("low"), row.get("high")
    return f"{row['value']:,.0f}" + (f" ({low:,.0f}–{high:,.0f})" if low != high else "")


def _tested(row: Mapping[str, Any]) -> str:
    """Show a difference with its interval, and a star if it is significant."""
    return with_interval(row) + (" *" if row["p_holm"] < ALPHA else "")


def _by_task_and_model(
    results: Results, columns: Mapping[str, tuple[str, _Cell]]
) -> tuple[list[str], list[list[str]]]:
    """Give a header, and a row for each task and model.

    `columns` maps each heading to its metric and to the way of showing that.
    """
    rows = []
    for task in results.probe_tasks:
        for model in results.probed_on(task):
            found = [
                (results.last(m, model=model, task=task), show) for m, show in columns.values()
            ]
            rows.append([task, model, *(show(row) if row else "–" for row, show in found)])
    return ["task", "model", *columns], rows


def accuracy(results: Results) -> Table:
    """Tabulate each probe's accuracy beside its baselines."""
    columns: dict[str, tuple[str, _Cell]] = {
        "accuracy": ("accuracy", with_interval),
        "majority": ("majority", _plain),
        "macro F1": ("macro_f1", _plain),
        "above untrained": ("above_untrained", _tested),
        "finding": ("finding", lambda row: "yes" if row["value"] else "no"),
    }
    caption = (
        "A finding is a probe that beats both the majority class and its control task. Only the "
        "margin over the untrained model was learnt in pre-training. A star marks p < 0.05 after "
        f"Holm's correction for the number of tasks. {INTERVALS}"
    )
    return Table("probe_accuracy", "Probe accuracy", caption, *_by_task_and_model(results, columns))


def control(results: Results) -> Table:
    """Tabulate the control task's accuracy, and the probe's lead over it."""
    columns: dict[str, tuple[str, _Cell]] = {
        "control": ("control_accuracy", with_interval),
        "selectivity": ("selectivity", _tested),
        "McNemar's p": ("mcnemar_p", lambda row: p_value(row["value"])),
    }
    caption = (
        "The control task has the same sentences with shuffled labels, and selectivity is accuracy "
        "minus control. McNemar's test has one seed, and no correction for the number of "
        f"tasks. A star marks p < 0.05 with that correction. {INTERVALS}"
    )
    title = "Control task and selectivity"
    return Table("selectivity", title, caption, *_by_task_and_model(results, columns))


def differences(results: Results) -> Table:
    """Tabulate the differences in accuracy between models."""
    rows = [
        [task, f"{row['model']} − {row['other']}", with_interval(row), p_value(row["p_holm"])]
        for task in results.probe_tasks
        for row in results.select("accuracy_difference", task=task)
        if "p_holm" in row  # Arms outside the neuron analysis are tested only in the verdict.
    ]
    caption = f"Paired on the same test sentences; p is corrected for the tasks. {INTERVALS}"
    header = ("task", "models", "difference", "p")
    return Table("probe_differences", "Probe accuracy between models", caption, header, rows)


def subsets(results: Results) -> Table:
    """Tabulate the accuracy of probes on each set of neurons."""
    columns: dict[str, tuple[str, _Cell]] = {
        "all": ("accuracy", _plain),
        "top": ("top_accuracy", _plain),
        "bottom": ("bottom_accuracy", _plain),
        "bottom, same size": ("bottom_same_size_accuracy", _plain),
        "random, same size": ("random_same_size_accuracy", _plain),
        "top − random": ("top_minus_random_same_size", _tested),
    }
    mass = f"{results.value('mass'):.0%}"
    caption = (
        f"Accuracy of probes trained again on the neurons that hold the top or the bottom {mass} of "
        "the weight mass. That bottom set is most of the model, so the fair rivals are the two sets "
        f"of the top set's size. A star marks a corrected p < 0.05. {INTERVALS}"
    )
    title = f"All, top-{mass} and bottom-{mass} neurons"
    return Table("table3_subsets", title, caption, *_by_task_and_model(results, columns))


def sizes(results: Results) -> Table:
    """Tabulate the sizes of the sets of neurons."""
    columns: dict[str, tuple[str, _Cell]] = {
        "classes": ("classes", _count),
        "top set": ("top_size", _count),
        "with shuffled labels": ("control_top_size", _count),
        "bottom set": ("bottom_size", _count),
        "all neurons": ("neurons", _count),
    }
    caption = (
        "The mean number of neurons, and its range over seeds. The top set is a union over classes, "
        "so it grows with their number even on pure noise. Its size means something only where it "
        "differs from the size with shuffled labels."
    )
    title = "Sizes of the neuron sets"
    return Table("table4_sizes", title, caption, *_by_task_and_model(results, columns))


def overlap_pairs(results: Results) -> dict[str, dict[str, Any]]:
    """Give a title for each pair of models or checkpoints, and the columns that select its rows."""
    pairs = {}
    for row in results.select("overlap"):
        pair = {key: row.get(key) for key in ("model", "step", "other", "other_step")}
        if row["model"] != row["other"]:
            other = row["other"]
        else:
            other = (
                "itself" if pair["step"] == pair["other_step"] else f"step {row['other_step']:,}"
            )
        pairs[f"{row['model']} against {other}"] = pair
    return pairs


def overlaps(results: Results) -> Table:
    """Tabulate the overlap of each task's top neurons, between chance and its ceiling."""
    metrics = ("overlap", "overlap_chance", "overlap_ceiling", "overlap_same_seed")
    rows = [
        [
            title,
            task,
            *(f"{results.value(m, task=task, other_task=task, **pair):.0%}" for m in metrics),
        ]
        for title, pair in overlap_pairs(results).items()
        if not title.endswith(" against itself") or len(overlap_pairs(results)) == 1
        for task in results.distinct("task", "overlap", **pair)
    ]
    caption = (
        "The share of a task's top neurons that are on top in the other model too, between probes "
        "of different seeds. Chance is what a random set would get; the ceiling is the first model "
        "against itself. In the last column the two probes share a seed."
    )
    header = ("models", "task", "overlap", "chance", "ceiling", "same seed")
    return Table("overlap", "Overlap of top neurons", caption, header, rows)


def layers(results: Results) -> Table:
    """Tabulate accuracy and top neurons by layer."""
    rows = []
    for task in results.probe_tasks:
        for model in results.probed_on(task):
            scores = results.select("layer_accuracy", model=model, task=task)
            counts = results.select("layer_top_size", model=model, task=task)
            best = number(results.value("best_layer", model=model, task=task))
            by_layer = " ".join(f"{row['value']:.2f}" for row in scores)
            rows.append(
                [task, model, by_layer, " ".join(f"{r['value']:.0f}" for r in counts), best]
            )
    caption = "From layer 0, the embeddings, upwards. The best layer is chosen on validation data."
    header = ("task", "model", "accuracy by layer", "top neurons by layer", "best layer")
    return Table("layers", "Layers", caption, header, rows)
