"""Induce trees without supervision, and score them against the gold and against right-branching."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.reporting.induction_tables import induction_tables
from gramprobe.results.files import Row
from gramprobe.results.query import Results
from gramprobe.storage.atomic import write_text
from gramprobe.syntax.induction import rows as to_rows
from gramprobe.syntax.induction.sample import bracketed, choose
from gramprobe.text.files import find_files
from gramprobe.treebanks.constituency import TreeCollection, read_trees
from gramprobe.treebanks.plain_text import holds_trees, read_plain_text
from lightning_app.induction.folder import Folder
from lightning_app.induction.model_choice import add_shared_arguments, open_model
from lightning_app.output import note_if_synthetic, print_table

_SPLITS = {"train": "tr", "validation": "va", "test": "te"}
_SETTINGS = ("method", "splitter", "split", "layer", "max_words", "seed")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="?", help="bracketed trees, or a sentence a line (default: synthetic trees)")
    add("--method", required=True, choices=("right", "left", "random", "rh", "mart"))
    add(
        "--splitter",
        choices=("mart", "symmetric"),
        default="mart",
        help="for random, rh and mart (default: MART's, which leans to the right)",
    )
    add("--split", choices=_SPLITS, help="one split of the treebank (default: all of it)")
    add("--text", action="store_true", help="read PATH as plain text, whatever it looks like")
    add("--trees", type=Path, metavar="FILE", help="write the induced trees in brackets")
    add("--out", type=Path, help="a folder for results.csv and the report, with its pictures")
    add_shared_arguments(parser)


def _read(options: Namespace) -> tuple[TreeCollection, bool]:
    """The sentences, and whether they have gold trees."""
    path = options.path
    if path and options.trees and options.trees.exists():
        read = (file.path for file in find_files([path], quietly=True))
        if any(map(options.trees.samefile, read)):
            raise UserError(
                f"{options.trees} is part of the input. Write the trees somewhere else."
            )
    if not path or (not options.text and holds_trees(path, options.encoding)):
        return read_trees(path, options.encoding), True
    if options.method == "rh" or options.split or (options.out and options.method != "mart"):
        raise UserError(
            f"{path} is plain text. --method rh, --split and a baseline's report need gold trees."
        )
    return read_plain_text(path, options.encoding), False


def run(options: Namespace) -> dict[str, Any]:
    collection, has_gold = _read(options)
    method, splitter, layer = options.method, options.splitter, options.layer
    if options.picture and not (options.out and method == "mart"):
        raise UserError("--picture draws impacts into the report: give --method mart and --out.")
    model = None
    if method == "mart" or options.model:
        model = open_model(options.model, layer, options.device)
    entries = [e for e in collection.entries if e.split == _SPLITS.get(options.split, e.split)]
    sample = choose(entries, options.max_words, model)
    pictured = to_rows.pictured_sentence(sample, options.picture)
    settings = {name: getattr(options, name) for name in _SETTINGS}
    folder = options.out and Folder(options.out, settings, entries, model)

    impacts = sample.impacts(model) if method == "mart" else None
    if impacts:
        trees = sample.induced(impacts, layer, splitter)
    else:
        trees = sample.baseline(method, splitter, options.seed)
    name = method if splitter == "mart" or method in ("right", "left") else f"{method}, symmetric"
    rows: list[Row] = []
    for each, made in {name: trees, "right": sample.baseline("right")}.items() if has_gold else ():
        rows += to_rows.score_rows(sample, each, made)
    if has_gold and impacts and folder:
        rows += to_rows.layer_rows(sample, name, impacts, splitter)
        rows += to_rows.correlation_rows(sample, name, impacts, layer)
    synthetic = collection.synthetic or bool(model and model.synthetic)
    rows = [{"task": f"induce/{options.split or 'all'}", "synthetic": synthetic, **r} for r in rows]

    brackets = list(map(bracketed, sample.parses, trees))
    notes, scores = [*collection.notes(), *sample.notes()], Results(rows)
    result = {
        "method": name,
        "sentences": len(trees),
        "sentence_f1": scores.value("sentence_f1", model=name),
        "corpus_f1": scores.value("corpus_f1", model=name),
        "left_out": sum(map(len, sample.left_out.values())),
        "results": rows,
        "notes": notes,
        "synthetic": synthetic,
    }
    if options.trees:
        write_text(options.trees, "".join(f"{tree}\n" for tree in brackets))
    elif not has_gold:
        places = (entry.where for entry in sample.entries)
        result["trees"] = [
            {"source": at, "tree": t} for at, t in zip(places, brackets, strict=True)
        ]
    if folder:
        if impacts:
            matrix, drawn = impacts[pictured][layer], {name: trees[pictured]}
            rows = [*rows, *to_rows.picture_rows(sample, pictured, matrix, drawn)]
        result["report"] = str(folder.write(rows, notes))
    return result


def show(result: dict[str, Any]) -> None:
    for tree in result.get("trees", []):
        print(tree["tree"])
    for table in induction_tables(Results(result["results"])):
        print_table(table.title, table.header, table.rows)
    print(f"{result['sentences']:,} sentences", *result["notes"], sep="\n")
    note_if_synthetic(result)
    if "report" in result:
        print(f"Report: {result['report']}")
