"""Probe a category word by word, then ablate and erase it, to see whether the model uses it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gramprobe.corpus.synthetic.files import synthetic_treebank
from gramprobe.errors import UserError
from gramprobe.measures.target import Target
from gramprobe.reporting.causal_tables import causal_tables
from gramprobe.results.query import Results, load_results
from gramprobe.treebanks.ud import read_treebank
from lightning_app.commands import options as shared
from lightning_app.output import print_analysis

_SIZES = {
    "words": (4000, "the most labelled words to probe"),
    "sample": (100, "contexts of each value for agreement, and sentences for pseudo-perplexity"),
    "draws": (5, "random controls for each intervention"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", nargs="+", action="extend", required=True, help=shared.MODEL_HELP)
    add("--treebank", help="a UD treebank (default: a synthetic one)")
    add("--out", type=Path, required=True, help="the folder to write to")
    add("--category", default="ADJ_Gender", metavar="UPOS_Feature", help="(default: %(default)s)")
    add(
        "--agreement",
        metavar="UPOS_Feature",
        help="the agreement to test (default: the category's)",
    )
    add("--mass", type=float, default=0.2, help="weight mass to ablate (default: %(default)s)")
    for name, (default, meaning) in _SIZES.items():
        add(
            f"--{name}",
            type=shared.positive,
            default=default,
            help=f"{meaning} (default: {default})",
        )
    shared.add_paradigms(parser)
    shared.add_config(parser, "probe/neurons")
    shared.add_encoding(parser)
    shared.add_device(parser)


def run(options: Namespace) -> dict[str, Any]:
    if not 0 < options.mass <= 1 or options.draws < 2:
        raise UserError("--mass is a share above 0 and up to 1, and --draws is at least 2.")
    part, _, feature = options.category.partition("_")
    target = (
        Target.named(options.agreement) if options.agreement else Target.showing([part], feature)
    )
    treebank = read_treebank(options.treebank or synthetic_treebank(), options.encoding)

    from gramprobe.probing.causal_analysis.analysis import Causal, run_causal
    from gramprobe.probing.neuron_analysis.subjects import short_names
    from gramprobe.reporting.page import write_report
    from lightning_app.stack_trainer import StackTrainer

    models = {name: sources[0] for name, sources in short_names(options.model).items()}
    trainer = StackTrainer(shared.config_of(options), options.device)
    settings = {name: getattr(options, name) for name in (*_SIZES, "mass", "paradigms", "device")}
    causal = Causal(models, treebank, options.category, target, trainer, **settings)
    run_causal(causal, options.out)
    results = load_results([options.out])
    report = write_report(results, options.out)
    return {"out": str(options.out), "report": str(report), **results.for_json()}


def show(result: dict[str, Any]) -> None:
    print_analysis(causal_tables(Results(result["results"])), result)
