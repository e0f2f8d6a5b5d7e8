"""Show a treebank's trees cleaned and binarised, with their RH distances and the probe's targets."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import Any

from gramprobe.errors import UserError
from gramprobe.syntax.rh_distance import rh_distances
from gramprobe.treebanks.cleaning import binarise
from gramprobe.treebanks.constituency import read_trees
from gramprobe.treebanks.parse import Parse
from lightning_app.commands.options import add_encoding, positive
from lightning_app.output import note_if_synthetic

_SHOWN = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "path",
        nargs="?",
        help="bracketed trees: a file, a folder or an archive (default: synthetic)",
    )
    add("--keep-unaries", action="store_true", help="leave unary chains in")
    add(
        "--first", type=positive, metavar="N", help=f"show N trees (default: {_SHOWN}; all in JSON)"
    )
    add("--draw", type=positive, metavar="N", help="draw tree number N")
    add_encoding(parser)


def run(options: Namespace) -> dict[str, Any]:
    collection = read_trees(options.path, options.encoding)
    entries = collection.entries
    if options.draw and options.draw > len(entries):
        raise UserError(f"There is no tree {options.draw}: the treebank has {len(entries):,}.")
    chosen = entries[: options.first or (None if options.json else _SHOWN)]
    trees = []
    for entry in [entries[options.draw - 1]] if options.draw else chosen:
        parse = binarise(entry.parse, options.keep_unaries)
        trees.append(
            {
                "words": list(parse.words),
                "tags": list(parse.tags),
                "rh": rh_distances(parse),
                "target": "".join(parse.symbols()),
                "split": entry.split,
                "source": entry.where,
                **({"drawing": _drawing(parse)} if options.draw else {}),
            }
        )
    return {
        "trees": trees,
        "splits": dict(Counter(entry.split for entry in entries)),
        "words": sum(len(entry.parse.words) for entry in entries),
        "skipped": collection.emptied,
        "notes": collection.notes(),
        "synthetic": collection.synthetic,
    }


def _drawing(parse: Parse) -> str:
    from nltk.tree import Tree, TreePrettyPrinter

    try:
        return str(TreePrettyPrinter(Tree.fromstring(parse.bracketed())).text(unicodelines=True))
    except (RecursionError, ValueError):
        raise UserError(
            "This tree is too deep to draw. Leave out --draw to see its brackets."
        ) from None


def show(result: dict[str, Any]) -> None:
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
