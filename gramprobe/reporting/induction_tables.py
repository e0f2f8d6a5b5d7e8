"""Induced trees' scores as tables, for the report and the terminal alike."""

from collections.abc import Iterator

from gramprobe.findings.induction import set_name
from gramprobe.reporting.parts import Table
from gramprobe.results.numbers import number, with_interval
from gramprobe.results.query import Results

_INTERVALS = "Intervals are 95%, from a bootstrap over sentences."
_DIRECTIONS = {
    "of_predecessor": "predecessor on word",
    "on_predecessor": "word on predecessor",
    "sum": "sum",
}
_LABELS_SHOWN = 8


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
    return [set_name(place["task"]), place["model"], *scores]


def _f1(results: Results) -> Table:
    """Tabulate each method's F1, and its lead over right-branching trees."""
    metrics = ("sentence_f1", "corpus_f1", "sentence_f1_above_right", "corpus_f1_above_right")
    return Table(
        "table1_induced_f1",
        "F1 of induced trees (the paper's Table 1)",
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
        "What MART's trees resemble (the paper's Table 2)",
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
            [set_name(row["task"]), row["model"], _DIRECTIONS[row["text"]], *cells, undefined]
        )
    return rows


def _correlations(results: Results) -> Table:
    """Tabulate the correlations of impact with RH distance."""
    return Table(
        "table3_correlations",
        "Impact against RH distance (the paper's Table 3)",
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
                [set_name(task), model, *(number((r or {}).get("value"), 1) for r in found)]
            )
        rows.append(
            [set_name(task), "(constituents)", *(number((r or {}).get("n")) for r in found)]
        )
    return Table(
        "recall_by_label",
        "Recall by constituent label",
        "The percentage of gold constituents found, for the commonest labels. results.csv has every "
        "label, with intervals.",
        ["set", "method", *labels],
        rows,
    )
