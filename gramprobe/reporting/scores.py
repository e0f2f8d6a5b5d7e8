"""How the finished models behave: each measure's last figure, and their guesses at a mask."""

from collections.abc import Iterator

from gramprobe.reporting.parts import Table, number, with_interval
from gramprobe.reporting.task_names import (
    HELD_OUT_TEXTS,
    OWN_TEXT,
    capitalised,
    mean_margin,
    score_name,
    task_name,
)
from gramprobe.storage.query import Results

_PAIRS = (
    "Accuracy is the share of pairs in which the grammatical member scores higher, and the margin "
    "is by how much it does so. Intervals are 95%. A baseline knows only the frequencies of subwords."
)


def final_scores(results: Results) -> Iterator[Table]:
    """Give each measure's last figure: perplexity, then the tests of pairs, then any others."""
    scales = results.scales
    per_word = [t for t, s in scales.items() if results.select(f"{s.metric}_per_word", task=t)]
    tabled = [task for task in per_word if task in HELD_OUT_TEXTS] or per_word[:1]
    for task in tabled:
        yield _perplexity(results, task)
    # Suites have a section of their own.
    rest = [t for t in scales if t not in tabled and not t.startswith("suite/")]
    rest = [t for t in rest if "level" not in (results.last(scales[t].metric, task=t) or {})]
    for name, title in (("agreement", "Agreement"), ("pairs", "Minimal pairs")):
        if tests := [task for task in rest if task.partition("/")[0] == name]:
            rest = [task for task in rest if task not in tests]
            yield from _scores_table(results, name, title, tests, _PAIRS)
    caption = "Each measure's mean over its items, with a 95% interval, beside its baseline."
    yield from _scores_table(results, "measures", "Further measures", rest, caption)


def _perplexity(results: Results, task: str) -> Table:
    """Tabulate each model's perplexity per subword and per word."""
    scale = results.scales[task]
    metrics = (scale.metric, f"{scale.metric}_per_word")
    rows = [
        [model, *(with_interval(results.last(m, model=model, task=task), 2) for m in metrics)]
        for model in results.distinct("model", scale.metric, task=task)
    ]
    count = (results.last(scale.metric, task=task) or {}).get("n", 0)
    caption = f"On {count:,} sentences, with 95% intervals. Lower is better."
    if task in HELD_OUT_TEXTS:
        caption += f" Each model reads {HELD_OUT_TEXTS[task]}."
    name = "pseudo_" * (scale.description or "pseudo").startswith("pseudo") + "perplexity"
    name = "own_perplexity" if task == OWN_TEXT else name
    header = ["model", "per subword", "per word"]
    return Table(name, capitalised(task_name(results, task)), caption, header, rows)


def _scores_table(
    results: Results, name: str, title: str, tasks: list[str], caption: str
) -> Iterator[Table]:
    """Tabulate each model's last figure on each task, with its baseline, margin and count."""
    found = [
        (results.scales[task], row)
        for task in tasks
        for model in results.distinct("model", results.scales[task].metric, task=task)
        if (row := results.last(results.scales[task].metric, model=model, task=task))
    ]
    scores = list(dict.fromkeys(score_name(scale) for scale, _ in found))
    has_margins, is_own = any("mean_margin" in row for _, row in found), name == "measures"
    rows = [
        [
            (scale.description or row["task"])
            + f" ({score_name(scale)})" * (bool(scores[1:]) and scale.kind != "plain"),
            row["model"],
            with_interval(row),
            number(results.value("baseline", model=row["model"], task=row["task"])),
            number(row.get("n")),
            *[mean_margin(row), number(row.get("mean_margin_baseline"), 2)] * has_margins,
        ]
        for scale, row in found
    ]
    if rows:
        header = ["measure" if is_own else "test", "model"]
        header += ["score" if is_own or scores[1:] else scores[0], "baseline"]
        header += ["sentences" if name == "agreement" else "items"]
        header += ["margin in nats", "its baseline"] * has_margins
        yield Table(name, title, caption, header, rows)


def fill_mask_table(results: Results) -> Iterator[Table]:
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
        title = "Filling a mask"
        yield Table("table2_fill_mask", title, caption, ("sentence", *models), rows)
