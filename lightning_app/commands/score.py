"""Give the pseudo-log-likelihood of each line, and the pseudo-perplexity of them all."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from random import Random
from typing import Any

from gramprobe.errors import UserError
from gramprobe.messages import announce
from gramprobe.reporting.numbers import number, with_interval
from gramprobe.text.files import find_files
from gramprobe.text.senteval import read_sentences
from lightning_app.commands.options import MODEL_HELP, add_device, add_encoding, positive
from lightning_app.output import note_if_synthetic, print_table


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="a sentence a line, or a SentEval file")
    add("--model", required=True, help=MODEL_HELP)
    add("--within-word", action="store_true", help="also mask the later pieces of the same word")
    add("--sample", type=positive, metavar="N", help="score N lines drawn at random")
    add("--seed", type=int, default=0, help="picks the sample (default: %(default)s)")
    add_encoding(parser)
    add_device(parser)


def run(options: Namespace) -> dict[str, Any]:
    files = find_files([options.file])
    lines = [(file, *line) for file in files for line in read_sentences(file, options.encoding)]
    if not lines:
        raise UserError(f"{options.file} is empty: it has no lines to score.")
    if options.sample and options.sample < len(lines):
        drawn = Random(options.seed).sample(range(len(lines)), options.sample)
        lines = [lines[at] for at in sorted(drawn)]

    from gramprobe.measures.likelihood import pseudo_perplexities, score_sentences
    from gramprobe.models.loading import load_model

    model = load_model(options.model, options.device)
    scores = score_sentences(model, [text for *_, text in lines], options.within_word, True)
    sentences = []
    for (file, line, _), score in zip(lines, scores, strict=True):
        sentences.append({"line": line, **asdict(score)})
        if score.pll is None:
            announce(
                f"{file}:{line}: left out as too long. It has {score.subwords:,} subwords, and "
                f"the model takes {model.max_length} tokens, special ones included."
            )
    result: dict[str, Any] = {"model": options.model, "within_word": options.within_word}
    for name, estimate in pseudo_perplexities(scores).items():
        result |= {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
    scored = [score for score in scores if score.pll is not None]
    totals = {key: sum(getattr(s, key) for s in scored) for key in ("subwords", "words", "unknown")}
    result |= {**totals, "too_long": len(scores) - len(scored), "synthetic": model.synthetic}
    return {**result, "sentences": sentences}


def show(result: dict[str, Any]) -> None:
    print_table(
        f"Pseudo-log-likelihood under {result['model']}",
        ("line", "pll", "subwords", "sentence"),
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
        print(f"Pseudo-perplexity per {unit}: {estimate} over {result[f'{unit}s']:,} {unit}s")
    if result["unknown"]:
        print(f"{result['unknown']:,} subwords are unknown to the model, and scored as such.")
    if result["too_long"]:
        print(f"Left out as too long for the model: {result['too_long']:,} of the lines.")
    note_if_synthetic(result)
