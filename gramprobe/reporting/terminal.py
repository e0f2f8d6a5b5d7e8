"""What each command prints for a person to read.

A command needs nothing here: without an entry in `_LAYOUTS` it prints its result's table. The
report's modules load scipy, so each is imported only by the layout that needs it.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gramprobe.reporting.parts import SYNTHETIC_NOTE, number, p_value, with_interval
from gramprobe.storage.query import Results
from gramprobe.storage.result import Result

_ARM_COUNTS = ("sentences", "rewritten", "removed", "added")
_ARM_EXAMPLES = 4
_NEW_WORDS = 8


def show(function: str, result: Result) -> None:
    """Print the result of the public function that has this name."""
    if function in _LAYOUTS:
        _LAYOUTS[function](result.details)
        return
    print(result)
    note_if_synthetic(result.details)
    if result.details.get("report"):
        print(f"Report: {result.details['report']}")
    elif result.folder:
        print(f"Saved in {result.folder}")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a table under its title."""
    # As Text, or rich would read "[MASK]" and the like as markup.
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    print(title)
    Console(width=None if sys.stdout.isatty() else 200).print(table)
    print()


def print_analysis(tables: Iterable[Any], result: Mapping[str, Any]) -> None:
    """Print an analysis's tables, its notes and its report's path."""
    for table in tables:
        print_table(table.title, table.header, table.rows)
    for note in result["notes"]:
        print(note)
    note_if_synthetic(result)
    print(f"Report, with figures and captions: {result['report']}")


def note_if_synthetic(result: Mapping[str, Any]) -> None:
    """Say so if the result rests on synthetic data."""
    if result.get("synthetic"):
        print(SYNTHETIC_NOTE)


def _verdict(result: dict[str, Any]) -> None:
    """Print the verdict and the report's path."""
    if "verdict" in result:
        print("\n".join(result["verdict"]))
        note_if_synthetic(result)
    if "report" in result:
        print(f"Report: {result['report']}")


def _preview(result: dict[str, Any]) -> None:
    """Print the counts, and each arm's examples side by side."""
    counts = [
        [
            arm["name"],
            *(f"{'about ' * (arm['estimated'] and arm[n] > 0)}{arm[n]:,}" for n in _ARM_COUNTS),
        ]
        for arm in result["arms"]
    ]
    print_table("What each arm does", ["arm", *_ARM_COUNTS], counts)
    for arm in result["arms"][1:]:
        rows = [(e["before"] or "(added)", e["after"] or "(removed)") for e in arm["examples"]]
        title = f"{arm['name']}: {arm['description']}{_reach(arm['words'])}"
        print_table(title, ["before", "after"], rows[:_ARM_EXAMPLES])
        if new := arm["new_words"]:
            cut = sum(len(each["pieces"]) > 1 for each in new)
            title = f"{arm['name']}: {len(new):,} new words, {cut:,} of them cut into pieces"
            rows = [(each["word"], " ".join(each["pieces"])) for each in new[:_NEW_WORDS]]
            print_table(title, ["word", "tokens"], rows)
    if result["out"]:
        print(f"Each arm's text is in {result['out']}.")


def _exposure(result: dict[str, Any]) -> None:
    """Print how often each arm had read each match in the end."""
    last = {(row["match"], row["model"], row["seed"]): row["count"] for row in result["counts"]}
    counts: dict[str, dict[str, list[int]]] = {}
    for (match, model, _), count in last.items():
        counts.setdefault(match, {}).setdefault(model, []).append(count)
    print_table(
        "Times read by the last checkpoint, as a mean over the seeds",
        ["match", *dict.fromkeys(model for _, model, _ in last)],
        ([match, *(f"{fmean(c):,.1f}" for c in own.values())] for match, own in counts.items()),
    )
    where = f"is in {result['file']}" if result["file"] else "is saved by --out"
    print(f"Each run's count at every checkpoint {where}.")


def _history(result: dict[str, Any]) -> None:
    """Say where the file is."""
    print(f"Every item's score at every checkpoint is in {result['file']}.")


def _reach(words: dict[str, int] | None) -> str:
    """Say what share of its target words an inflecting arm can change, and what share it does."""
    if not words or not words["targets"]:
        return ""
    can, does = (words[name] / words["targets"] for name in ("eligible", "changed"))
    return f". It can change {can:.0%} of its target words, and does change {does:.0%}."


def _spoil(result: dict[str, Any]) -> None:
    """Print the counts and some changed lines, or the list or the audit."""
    if "out" not in result:
        (_spoil_listing if "rules" in result else _spoil_audit)(result)
        return
    counts = {**result["adjectives"], "total": sum(result["adjectives"].values())}
    if counts["total"]:
        print_table(
            f"Full (ADJF) and short (ADJS) adjectives among {result['words']:,} words",
            ("kind", "words", "share"),
            ((kind, f"{n:,}", f"{n / result['words']:.2%}") for kind, n in counts.items()),
        )
    if result["examples"]:
        print_table("Changed lines", ("before", "after"), map(dict.values, result["examples"]))  # type: ignore[arg-type]
    achieved = f" ({result['achieved_rate']:.1%})" if result["eligible"] else ""
    if result["targets"]:
        print(
            f"The rule can change {result['eligible']:,} of the {result['targets']:,} words of its "
            f"kind ({result['reach']:.1%}). The others have no known form that is spelled otherwise."
        )
    print(f"Changed {result['changed']:,} of {result['eligible']:,} eligible words{achieved}.")
    print(f"Wrote {result['out']}")
    note_if_synthetic(result)


def _spoil_listing(result: dict[str, Any]) -> None:
    """Print the shipped rules with their examples."""
    print_table(
        "Shipped rules, each example spoiled at rate 1",
        ("rule", "changes", "rate", "example", "spoiled"),
        (
            [
                *(rule[key] for key in ("name", "description", "rate", "example")),
                rule.get("spoiled", "–"),
            ]
            for rule in result["rules"]
        ),
    )
    print(*(rule["refused"] for rule in result["rules"] if "refused" in rule), sep="\n")


def _spoil_audit(result: dict[str, Any]) -> None:
    """Print a rule's precision and recall, and the words that it gets wrong."""
    meanings = {
        "precision": "words that it can change whose gold part of speech is the rule's",
        "recall": "gold words of its kind, with another form, that it can change",
        "reach": "gold words of its kind that it can change",
        "misread": "those last whose present value it gets wrong",
    }
    print_table(
        f"The rule {result['rule']} against gold annotation",
        ("measure", "share [95% interval]", "of", "meaning"),
        ((m, with_interval(s), f"{s['n']:,}", meanings[m]) for m, s in result["intervals"].items()),
    )
    for key, title in (("chosen", "Chosen"), ("wrongly_chosen", "Wrongly"), ("missed", "Missed")):
        print(f"{title}: " + (", ".join(f"{x} {n:,}" for x, n in result[key].items()) or "none"))
    note_if_synthetic(result)


def _score(result: dict[str, Any]) -> None:
    """Print each line's score, and the perplexity of them all."""
    is_masked = result["objective"] == "masked"
    likelihood = "Pseudo-log-likelihood" if is_masked else "Log-likelihood"
    perplexity = "Pseudo-perplexity" if is_masked else "Perplexity"
    print_table(
        f"{likelihood} under {result['model']}",
        ("line", "pll" if is_masked else "log p", "subwords", "sentence"),
        (
            (
                s["line"],
                "too long" if s["pll"] is None else number(s["pll"]),
                s["subwords"],
                s["text"],
            )
            for s in result["sentences"]
        ),
    )
    for name, unit in (("pppl", "subword"), ("pppl_per_word", "word")):
        low, high = result[f"{name}_interval"]
        estimate = with_interval({"value": result[name], "low": low, "high": high}, 2)
        print(f"{perplexity} per {unit}: {estimate} over {result[f'{unit}s']:,} {unit}s")
    if result["unknown"]:
        print(f"{result['unknown']:,} subwords are unknown to the model, and scored as such.")
    if result["too_long"]:
        print(f"Left out as too long for the model: {result['too_long']:,} of the lines.")
    note_if_synthetic(result)


def _fill_mask(result: dict[str, Any]) -> None:
    """Print each mask's guesses, a column for each model."""
    names = [model["model"] for model in result["models"]]
    masks = list(zip(*(model["masks"] for model in result["models"]), strict=False))
    for mask, columns in enumerate(masks, 1):
        cells = [[f"{g['probability']:.3f}  {g['token']}" for g in column] for column in columns]
        which = f" (mask {mask})" if len(masks) > 1 else ""
        print_table(result["text"] + which, names, zip(*cells, strict=False))
    note_if_synthetic(result)


def _agreement(result: dict[str, Any]) -> None:
    """Print the accuracy beside its baseline, and then each file's."""
    print_table(
        f"{result['test'].capitalize()} on {result['pairs']:,} pairs "
        f"from {result['sentences']:,} sentences",
        ("scorer", "accuracy [95% interval]"),
        [
            (result["model"], with_interval({**result, "value": result["accuracy"]})),
            (
                f"baseline: subword frequencies of the {result['baseline_counts']}",
                number(result["baseline"]),
            ),
        ],
    )
    if result["files"]:
        print_table(
            "Each file by itself",
            ("file", "accuracy [95% interval]", "baseline", "pairs"),
            (
                (
                    file["name"],
                    with_interval({**file, "value": file["accuracy"]}),
                    number(file["baseline"]),
                    number(file["pairs"]),
                )
                for file in result["files"]
            ),
        )
    for reason, count in result["left_out_because"].items():
        print(f"Left out, {reason}: {count:,} of the pairs.")
    note_if_synthetic(result)


def _surprisal(result: dict[str, Any]) -> None:
    """Print a row for each word and a column for each model, and then each model's mean."""
    names, words = [model["model"] for model in result["models"]], result["words"]
    labels = [name for name in ("condition", "region") if name in words[0]]
    columns = ["line", *(["item", *labels] if labels else []), "word"]
    by_model = [[word for word in words if word["model"] == name] for name in names]
    print_table(
        "Surprisal in bits",
        [*columns, *names],
        (
            [*(row[0].get(name) for name in columns), *(number(w["surprisal"], 2) for w in row)]
            for row in zip(*by_model, strict=True)
        ),
    )
    for name in names if result["tokens"] else ():
        print_table(
            f"Tokens of {name}, with no correction",
            ("line", "word", "token", "bits"),
            (
                (token["line"], token["word"], token["token"], number(token["surprisal"], 2))
                for token in result["tokens"]
                if token["model"] == name
            ),
        )
    if contrasts := result["contrasts"]:
        print_table(
            "Contrasts, within items",
            ("model", "contrast", "region", "bits [95% interval]", "items"),
            (
                (r["model"], r["contrast"], r["region"], with_interval(r, 2), r["n"])
                for r in contrasts
            ),
        )
    for model in result["models"]:
        mean = with_interval({**model, "value": model["bits_per_word"]}, 2)
        print(f"{model['model']}: {mean} bits a word, {model['method']}.")
    note_if_synthetic(result)
    if result["report"]:
        print(f"Report, with the profile: {result['report']}")


def _evaluate(result: dict[str, Any]) -> None:
    """Print paradigms, phenomena and the whole against the models, and then the differences."""
    models, score = result["models"], result["score"]
    for level, key in (
        ("paradigm", "paradigms"),
        ("phenomenon", "phenomena"),
        ("condition", "conditions"),
        ("contrast", "contrasts"),
    ):
        if result[key]:
            _print_figures(level, score, models, [model[key] for model in models])
    wholes = [[*model["suites"], {**model, "name": "overall"}] for model in models]
    _print_figures("suite", score, models, wholes)
    if differences := [row for row in result["differences"] if row["level"] != "paradigm"]:
        print_table(
            f"Paired differences from {result['model']}",
            ("model", "on", "difference [95% interval]", "p (Holm)"),
            (
                (
                    row["model"],
                    row["name"],
                    with_interval({**row, "value": row["difference"]}),
                    p_value(row["p_holm"]),
                )
                for row in differences
            ),
        )
    print(f"Every paradigm weighs the same{', and a tie counts one half' * (score == 'accuracy')}.")
    for model in models:
        print(
            f"{model['model']} is scored by {model['method']}, and its baseline by the token "
            f"frequencies of the {model['baseline_counts']}."
        )
        if abs(model["pooled"] - model[score]) >= 0.0005:
            print(f"  With every item weighing the same, its {score} is {model['pooled']:.3f}.")
        for reason, count in model["left_out_because"].items():
            print(f"  Left out, {reason}: {count:,} of the items.")
    note_if_synthetic(result)
    if result["report"]:
        print(f"Report: {result['report']}")


def _print_figures(level: str, score: str, models: list[dict], figures: list[list[dict]]) -> None:
    """Print a table with a row for each of a level's figures, and a few columns for each model."""
    beside = ["baseline", "items", *["margin"] * (score == "accuracy")]
    print_table(
        f"{score.capitalize()} by {level} [95% interval]",
        [level, *(name for model in models for name in (model["model"], *beside))],
        (
            [row[0]["name"], *(cell for own in row for cell in _cells(own, score))]
            for row in zip(*figures, strict=True)
        ),
    )


def _cells(figure: dict[str, Any], score: str) -> list[str]:
    """Write a figure's score, its baseline, its number of items and an accuracy's mean margin."""
    cells = [with_interval({**figure, "value": figure[score]}), number(figure["baseline"])]
    return [
        *cells,
        number(figure["n"]),
        *[number(figure.get("mean_margin"), 2)] * (score == "accuracy"),
    ]


def _tasks(result: dict[str, Any]) -> None:
    """Print the sentences in each class and split, and what was left out."""
    rows = []
    for task in result["tasks"]:
        counts = {label: list(splits.values()) for label, splits in task["classes"].items()}
        rows.append((task["task"], "all", *map(sum, zip(*counts.values(), strict=True))))
        rows += [("", label, *splits) for label, splits in counts.items()]
    print_table(
        "Sentences in each class", ("task", "class", "training", "validation", "test"), rows
    )
    for task in result["tasks"]:
        for note in task["notes"]:
            print(f"{task['task']}: {note}.")
    print(f"Wrote {len(result['tasks'])} tasks to {result['out']}")
    note_if_synthetic(result)


def _neurons(result: dict[str, Any]) -> None:
    """Print the tables, the notes and the report's path."""
    from gramprobe.reporting.probe_tables import probe_tables

    print_analysis(probe_tables(Results(result["results"])), result)


def _causal(result: dict[str, Any]) -> None:
    """Print the tables, the notes and the report's path."""
    from gramprobe.reporting.causal import causal_tables

    print_analysis(causal_tables(Results(result["results"])), result)


def _trees(result: dict[str, Any]) -> None:
    """Print each tree with its distances, and the treebank's counts."""
    for tree in result["trees"]:
        distances = " ".join(f"{w}/{d:.2f}" for w, d in zip(tree["words"], tree["rh"], strict=True))
        print(tree["source"], distances, tree.get("drawing", tree["target"]), "", sep="\n")
    splits = result["splits"]
    counts = " / ".join(f"{splits.get(split, 0):,}" for split in ("tr", "va", "te"))
    print(
        f"{sum(splits.values()):,} trees of {result['words']:,} words "
        f"(training / validation / test: {counts})"
    )
    for note in result["notes"]:
        print(note)
    note_if_synthetic(result)


def _rh(result: dict[str, Any]) -> None:
    """Print the grid's tables."""
    from gramprobe.reporting.rh import rh_tables

    print_analysis(rh_tables(Results(result["results"])), result)


def _induce(result: dict[str, Any]) -> None:
    """Print the trees of plain text, or the tables of scores."""
    from gramprobe.reporting.induction import induction_tables

    for tree in result.get("trees", []):
        print(tree["tree"])
    for table in induction_tables(Results(result["results"])):
        print_table(table.title, table.header, table.rows)
    print(f"{result['sentences']:,} sentences", *result["notes"], sep="\n")
    note_if_synthetic(result)
    if "report" in result:
        print(f"Report: {result['report']}")


def _reappraise(result: dict[str, Any]) -> None:
    """Print the tables, the notes and the report's path."""
    from gramprobe.reporting.induction import induction_tables

    print_analysis(induction_tables(Results(result["results"])), result)


def _tune(result: dict[str, Any]) -> None:
    """Print the best trial, and how to train it."""
    best = result["best"]
    title = f"The best {result['metric']} is {best['value']:.4f}, in trial {best['trial']}"
    print_table(title, ("key", "value"), best["keys"].items())
    print(
        "Trials: " + ", ".join(f"{count} {outcome}" for outcome, count in result["trials"].items())
    )
    print(f"To train it: lightning fit --config {best['config']} --out DIR")


def _dashboard(result: dict[str, Any]) -> None:
    """Say where the workspace was saved, and how to send it."""
    print(
        f"Validated a workspace of {result['panels']} panels, and saved it to {result['definition']}"
    )
    if result["url"]:
        print(f"Published: {result['url']}")
    else:
        print("Nothing was sent. To create it: `wandb login`, then this command with --publish.")
    print(f"To send the offline runs: {result['sync'] or 'wandb sync RUN/wandb/offline-run-*'}")


def _fetch(result: dict[str, Any]) -> None:
    """Print the data sets with their licences."""
    print_table(
        f"Public data in {result['folder']}",
        ("name", "present", "content", "licence and credit"),
        (
            (s["name"], "yes" if s["present"] else "no", s["content"], s["licence"])
            for s in result["data_sets"]
        ),
    )


def _run(result: dict[str, Any]) -> None:
    """Print the last step's figures, and what became of the corpus."""
    if rows := result["results"]:
        print_table(
            f"{rows[0]['model']} at step {rows[0].get('step', 0):,}",
            ("task", "measure", "value [95% interval]", "data"),
            (
                (
                    row.get("text", row["task"]),
                    row.get("guess", row["metric"]),
                    with_interval(row),
                    "synthetic" if row.get("synthetic") else "real",
                )
                for row in rows
            ),
        )
    for note in result["notes"]:
        print(note)
    if corpus := result["corpus"]:
        print(
            f"Training text: {corpus['sentences']:,} sentences and {corpus['tokens']:,} tokens; "
            f"{corpus['truncated']:,} sentences were cut to data.max_length."
        )
        if spoiled := corpus["spoiling"]:
            print(f"Spoiled {spoiled['changed']:,} of {spoiled['eligible']:,} eligible words.")
    print(f"Saved in {result['out']}")
    if all(row.get("synthetic") for row in rows):
        note_if_synthetic(result)
    elif result["synthetic"]:
        print(
            "Agreement was tested on a synthetic treebank. TREEBANK= or --treebank gives a real one."
        )


_LAYOUTS: dict[str, Callable[[dict[str, Any]], None]] = {
    "study": _verdict,
    "trace": _verdict,
    "preview": _preview,
    "exposure": _exposure,
    "history": _history,
    "spoil": _spoil,
    "score": _score,
    "fill_mask": _fill_mask,
    "agreement": _agreement,
    "surprisal": _surprisal,
    "evaluate": _evaluate,
    "tasks": _tasks,
    "neurons": _neurons,
    "causal": _causal,
    "trees": _trees,
    "rh": _rh,
    "induce": _induce,
    "reappraise": _reappraise,
    "tune": _tune,
    "report": _verdict,
    "dashboard": _dashboard,
    "fetch": _fetch,
    **dict.fromkeys(("fit", "validate", "test", "predict"), _run),
}
