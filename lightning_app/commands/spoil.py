"""Write a corpus with one grammatical category spoiled, a line for each line read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from datamodules.corpus.sources import find_sources
from datamodules.spoiling.analyser import ANALYSERS
from datamodules.spoiling.corpus import spoil_corpus
from datamodules.spoiling.rules import RULES
from datamodules.synthetic.files import synthetic_corpus
from lightning_app.commands.options import add_encoding, positive
from lightning_app.output import note_if_synthetic, print_table


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", nargs="*", help="files, folders, globs or hf:NAME (default: synthetic text)")
    add("--out", type=Path, required=True, help="the file to write, in UTF-8")
    add("--rule", default="adj-gender", help=f"one of {', '.join(RULES)} (default: %(default)s)")
    add("--rate", type=float, default=0.6, help="share of eligible words (default: %(default)s)")
    add("--seed", type=int, default=0, help="picks the words (default: %(default)s)")
    add("--analyser", choices=ANALYSERS, default=ANALYSERS[0], help="(default: %(default)s)")
    add("--workers", type=positive, help="processes (default: one for each core)")
    add_encoding(parser)


def run(options: Namespace) -> dict[str, Any]:
    sources = find_sources(options.corpus or [str(synthetic_corpus())], options.encoding)
    settings = {name: getattr(options, name) for name in ("rule", "rate", "seed", "analyser")}
    census = spoil_corpus(sources, options.out, settings, options.workers)
    return {
        **census.summary(),
        **settings,
        "out": str(options.out),
        "synthetic": not options.corpus,
    }


def show(result: dict[str, Any]) -> None:
    counts = {**result["adjectives"], "total": sum(result["adjectives"].values())}
    print_table(
        f"Full (ADJF) and short (ADJS) adjectives among {result['words']:,} words",
        ("kind", "words", "share"),
        ((kind, f"{n:,}", f"{n / result['words']:.2%}") for kind, n in counts.items()),
    )
    if result["examples"]:
        print_table("Changed lines", ("before", "after"), map(dict.values, result["examples"]))  # type: ignore[arg-type]
    achieved = f" ({result['achieved_rate']:.1%})" if result["eligible"] else ""
    print(f"Changed {result['changed']:,} of {result['eligible']:,} eligible words{achieved}.")
    print(f"Wrote {result['out']}")
    note_if_synthetic(result)
