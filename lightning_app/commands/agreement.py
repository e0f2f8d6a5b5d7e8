"""Test whether a model prefers the agreeing form, beside a scorer that is blind to context."""

from argparse import ArgumentParser, Namespace
from random import Random
from typing import Any

from gramprobe.corpus.synthetic.files import synthetic_treebank
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.rules import find_rule
from gramprobe.measures.balanced import balanced_pairs
from gramprobe.measures.pairs import read_pairs
from gramprobe.measures.target import Target
from gramprobe.reporting.numbers import number, with_interval
from gramprobe.text.files import find_files
from gramprobe.treebanks.ud import read_treebank
from lightning_app.commands.options import (
    MODEL_HELP,
    add_device,
    add_encoding,
    add_paradigms,
    positive,
)
from lightning_app.output import note_if_synthetic, print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help=MODEL_HELP)
    test = parser.add_mutually_exclusive_group()
    test.add_argument("--treebank", help="a UD treebank (default: a synthetic one)")
    test.add_argument("--pairs", help="minimal pairs, such as a RuBLiMP file")
    parser.add_argument(
        "--sample", type=positive, metavar="N", help="N pairs, or N contexts of each value"
    )
    parser.add_argument("--rule", help="test the feature of this rule (default: adj-gender)")
    parser.add_argument("--agreement", metavar="UPOS_Feature", help="or name it, as in ADJ_Number")
    add_paradigms(parser)
    add_encoding(parser)
    add_device(parser)


def run(options: Namespace) -> dict[str, Any]:
    if options.pairs:
        if options.rule or options.agreement or options.paradigms:
            raise UserError(
                "--pairs is a test as it stands: it takes no rule, agreement or paradigms."
            )
        test = "agreement"
        pairs, synthetic = read_pairs(find_files([options.pairs]), options.encoding), False
        if options.sample and options.sample < len(pairs):
            pairs = Random(0).sample(pairs, options.sample)
    else:
        treebank = read_treebank(options.treebank or synthetic_treebank(), options.encoding)
        rule = find_rule(options.rule, options.encoding) if options.rule else None
        target = Target.named(options.agreement) if options.agreement else Target.of(rule)
        pairs = balanced_pairs(treebank, options.sample, target, options.paradigms)
        synthetic, test = treebank.synthetic, target.description

    from gramprobe.measures.preferences import pair_outcomes, summarise
    from gramprobe.models.loading import load_model

    model = load_model(options.model, options.device)
    result = summarise(model, pairs, pair_outcomes(model, pairs, progress=True))
    return {
        "model": options.model,
        "test": test,
        "accuracy": result.accuracy.value,
        "low": result.accuracy.low,
        "high": result.accuracy.high,
        "baseline": result.baseline,
        "baseline_counts": "training text" if model.token_counts else "test sentences",
        "sentences": result.accuracy.n,
        "pairs": result.pairs,
        "left_out": result.left_out,
        "synthetic": synthetic or model.synthetic,
    }


def show(result: dict[str, Any]) -> None:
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
    if result["left_out"]:
        print(f"Left out as too long for the model: {result['left_out']:,} of the pairs.")
    note_if_synthetic(result)
