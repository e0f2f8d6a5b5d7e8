"""Write a corpus with one grammatical category spoiled, a line for each line read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gramprobe.corpus.sources import find_sources
from gramprobe.corpus.spoiled_file import spoil_corpus
from gramprobe.corpus.synthetic.files import synthetic_corpus
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.rules import PAPER_RULE
from gramprobe.interventions.inflect.settings import Spoiling
from gramprobe.languages.analyser import ANALYSERS
from lightning_app.commands import spoil_rules
from lightning_app.commands.options import add_encoding, add_paradigms, positive
from lightning_app.output import note_if_synthetic, print_table


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "corpus",
        nargs="*",
        help="text or CoNLL-U: files, folders, globs, hf:NAME (default: synthetic)",
    )
    job = parser.add_mutually_exclusive_group(required=True).add_argument
    job("--out", type=Path, help="the file to write, in UTF-8")
    job("--list", action="store_true", help="show the shipped rules, with examples")
    job("--audit", metavar="TREEBANK", help="the rule's precision and recall on a Russian treebank")
    add("--rule", default=PAPER_RULE, help="a shipped rule or a YAML file (default: %(default)s)")
    add("--rate", type=float, help="share of eligible words (default: the rule's)")
    add("--seed", type=int, default=0, help="picks the words (default: %(default)s)")
    add("--analyser", choices=ANALYSERS, default=ANALYSERS[0], help="(default: %(default)s)")
    add("--workers", type=positive, help="processes (default: one for each core)")
    add_paradigms(parser)
    add_encoding(parser)


def run(options: Namespace) -> dict[str, Any]:
    if not options.out:
        if options.corpus:
            raise UserError("--list and --audit read no corpus. To spoil one, give --out.")
        return spoil_rules.listing(options) if options.list else spoil_rules.audit(options)
    sources = find_sources(options.corpus or [str(synthetic_corpus())], options.encoding)
    spoiling = Spoiling.of(
        options.rule,
        options.rate,
        options.seed,
        options.analyser,
        options.paradigms,
        options.encoding,
    )
    census = spoil_corpus(sources, options.out, spoiling, options.workers)
    return {
        **census.summary(),
        **spoiling.settings(),
        "out": str(options.out),
        "synthetic": not options.corpus,
    }


def show(result: dict[str, Any]) -> None:
    if "out" not in result:
        (spoil_rules.show_listing if "rules" in result else spoil_rules.show_audit)(result)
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
    print(f"Changed {result['changed']:,} of {result['eligible']:,} eligible words{achieved}.")
    print(f"Wrote {result['out']}")
    note_if_synthetic(result)
