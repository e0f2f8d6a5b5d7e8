"""The RH Probe paper's Tables 1 to 3 on perturbed masking, with controls. Run it again to continue."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gramprobe.messages import announce
from gramprobe.reporting.induction_tables import induction_tables
from gramprobe.results.files import Row
from gramprobe.results.query import Results
from gramprobe.syntax.induction import rows as to_rows
from gramprobe.syntax.induction.sample import Sample, choose
from gramprobe.treebanks.constituency import read_trees
from lightning_app.induction.folder import Folder
from lightning_app.induction.model_choice import add_shared_arguments, open_model
from lightning_app.output import print_analysis

_SHORT_WORDS = 10
_SETS = {
    "short": lambda entry: len(entry.parse.words) <= _SHORT_WORDS,
    "test": lambda entry: entry.split == "te",
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--treebank", help="bracketed trees: a file, a folder or an archive (default: synthetic)")
    add("--out", type=Path, required=True, help="the folder to write to")
    add(
        "--sets",
        nargs="+",
        choices=_SETS,
        default=list(_SETS),
        help=f"all sentences of up to {_SHORT_WORDS} words, and the test split (default: both)",
    )
    add(
        "--untrained",
        nargs="*",
        choices=_SETS,
        default=list(_SETS),
        help="the sets on which an untrained model runs too, which doubles their time (default: both)",
    )
    add_shared_arguments(parser)


def run(options: Namespace) -> dict[str, Any]:
    collection = read_trees(options.treebank, options.encoding)
    model = open_model(options.model, options.layer, options.device)
    samples = {
        name: choose(list(filter(_SETS[name], collection.entries)), options.max_words, model)
        for name in options.sets
    }
    first = next(iter(samples.values()))
    pictured = to_rows.pictured_sentence(first, options.picture)
    settings = {name: getattr(options, name) for name in ("layer", "max_words", "seed")}
    folder = Folder(options.out, {"method": "all", **settings}, collection.entries, model)

    rows: list[Row] = []
    notes = collection.notes()
    for name, sample in samples.items():
        announce(f"[{name}] {len(sample.entries):,} sentences")
        own = _rows(sample, model, name in options.untrained, options)
        rows += ({"task": f"induce/{name}", **row} for row in own)
        notes += (f"Of the {name} set: {note}" for note in sample.notes())
    synthetic = collection.synthetic or model.synthetic
    rows = [{**row, "synthetic": synthetic} for row in rows]
    one = Sample([first.entries[pictured]], {})
    impacts = one.impacts(model)
    drawn = {name: one.induced(impacts, options.layer, name)[0] for name in ("mart", "symmetric")}
    picture = to_rows.picture_rows(one, 0, impacts[0][options.layer], drawn)
    report = folder.write([*rows, *picture], notes)
    places = {"out": str(options.out), "report": str(report)}
    return {**places, "results": rows, "notes": notes, "synthetic": synthetic}


def _rows(sample: Sample, model: Any, with_untrained: bool, options: Namespace) -> Iterator[Row]:
    from gramprobe.models.loading import untrained_like

    for method in ("right", "left", "rh", "random"):
        yield from to_rows.score_rows(sample, method, sample.baseline(method, seed=options.seed))
    yield from to_rows.score_rows(sample, "mart, constant", sample.baseline("constant"))
    encoders = {"": model} | ({", untrained": untrained_like(model)} if with_untrained else {})
    for subject, encoder in encoders.items():
        impacts = sample.impacts(encoder)
        yield from to_rows.correlation_rows(sample, f"mart{subject}", impacts, options.layer)
        for splitter in ("mart", "symmetric"):
            name = f"mart{', symmetric' * (splitter != 'mart')}{subject}"
            trees = sample.induced(impacts, options.layer, splitter)
            yield from to_rows.score_rows(sample, name, trees)
            yield from to_rows.layer_rows(sample, name, impacts, splitter)


def show(result: dict[str, Any]) -> None:
    print_analysis(induction_tables(Results(result["results"])), result)
