"""Train RH Probe on each combination of sources, attack it, and report. Run it again to continue."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.messages import announce
from gramprobe.recipes import load_recipes
from gramprobe.reporting.rh_tables import rh_tables
from gramprobe.results.query import Results, load_results
from gramprobe.syntax.sources import BERT, BERT_TINY, PAPER_GRID, WORD2VEC_HINT, Sources
from lightning_app.commands import options as shared
from lightning_app.output import print_analysis

_DATA_OPTIONS = ("treebank", "encoding", "model", "tiny_model", "layer", "word2vec")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--treebank", help="bracketed trees: a file, a folder or an archive (default: synthetic)")
    add("--out", type=Path, required=True, help="the folder to write to")
    add("--decoder", choices=("gru", "chart"), help="(default: gru, the paper's)")
    add("--sources", nargs="+", help="such as rh bert bert+rh+pos (default: the paper's 15)")
    add("--model", help=f"the encoder that `bert` stands for (default: {BERT})")
    add("--tiny-model", help=f"the encoder that `bert-tiny` stands for (default: {BERT_TINY})")
    add("--layer", type=int, help="the encoders' layer; 0 is the embeddings (default: the last)")
    add(
        "--layers",
        type=int,
        nargs="*",
        metavar="N",
        help="also sweep these layers of `bert`, or all",
    )
    add("--word2vec", metavar="FILE", help="word2vec vectors, text or binary")
    add("--steps", type=shared.positive, help="stop each probe after this many steps")
    add("--devices", type=shared.positive, help="GPUs to use; on a CPU, probes to train at once")
    shared.add_config(parser, "rh/sample or rh/chart")
    shared.add_encoding(parser)


def run(options: Namespace) -> dict[str, Any]:
    names, notes = _sources(options)
    arguments = _fit_arguments(options)

    from gramprobe.reporting.page import write_report
    from lightning_app.rh.ablation import Ablation
    from lightning_app.rh.grid import run_grid

    ablations = [Ablation(name, None, options.out, arguments) for name in names]
    ablations += [Ablation("bert", n, options.out, arguments) for n in _layers(options, arguments)]
    run_grid(ablations, options.devices, notes)
    results = load_results([options.out])
    report = write_report(results, options.out)
    return {"out": str(options.out), "report": str(report), **results.for_json()}


def _sources(options: Namespace) -> tuple[list[str], list[str]]:
    grid, notes = [Sources.named(name) for name in options.sources or []] or PAPER_GRID, []
    if not options.sources and not options.word2vec:
        left_out = [sources.name for sources in grid if sources.embedding == "word2vec"]
        notes.append(
            f"With no word2vec file, these rows were not run: {', '.join(left_out)}. {WORD2VEC_HINT}"
        )
        announce(notes[0])
        grid = [sources for sources in grid if sources.embedding != "word2vec"]
    names = [sources.name for sources in grid]
    # The probe learns much by itself, so BERT never stands without its control.
    return list(dict.fromkeys([*names, *["untrained"] * ("bert" in names)])), notes


def _fit_arguments(options: Namespace) -> tuple[str, ...]:
    names_a_model = any(
        "class_path" in (r.get("model") or {})
        for r in load_recipes(options.config, options.encoding)
    )
    default = "rh/chart" if options.decoder == "chart" else "rh/sample"
    given = {f"data.{name}": getattr(options, name) for name in _DATA_OPTIONS}
    given |= {"model.decoder": options.decoder, "trainer.max_steps": options.steps}
    return (
        *([] if names_a_model else [f"--config={default}"]),
        *shared.recipe_arguments(options),
        *(f"--{key}={value}" for key, value in given.items() if value is not None),
    )


def _layers(options: Namespace, arguments: tuple[str, ...]) -> list[int]:
    if options.layers is None:
        return []

    from gramprobe.models.loading import load_encoder
    from gramprobe.syntax.encoder_features import layer_count
    from lightning_app.training.command import parse

    count = layer_count(
        load_encoder(parse("fit", [*arguments, "--data.sources=bert"]).datamodule.model)
    )
    if not set(options.layers) <= set(range(count)):
        raise UserError(f"--layers: the encoder has layers 0 to {count - 1}.")
    return sorted(set(options.layers or range(count)))


def show(result: dict[str, Any]) -> None:
    print_analysis(rh_tables(Results(result["results"])), result)
