"""Find where grammatical categories live in one or more models, with a control for each result."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.probing.collection import collect_tasks
from gramprobe.reporting.probe_tables import probe_tables
from gramprobe.results.query import Results, load_results
from lightning_app.commands import options as shared
from lightning_app.output import print_analysis


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", nargs="+", action="extend", required=True, help=shared.MODEL_HELP)
    add("--treebank", help="a UD treebank (default: a synthetic one, unless --tasks is given)")
    add("--tasks", nargs="+", default=[], metavar="FILE", help="SentEval files, or folders of them")
    add("--out", type=Path, required=True, help="the folder to write to")
    shared.add_task_choice(parser)
    add("--mass", type=float, default=0.2, help="weight mass of a top set (default: %(default)s)")
    add("--seeds", type=shared.positive, help="probe seeds (default: 5)")
    add("--all-checkpoints", action="store_true", help="also probe each checkpoint of a run folder")
    shared.add_config(parser, "probe/neurons")
    shared.add_encoding(parser)
    shared.add_device(parser)


def run(options: Namespace) -> dict[str, Any]:
    if not 0 < options.mass <= 1:
        raise UserError(f"--mass is a share above 0 and up to 1, not {options.mass}.")
    tasks = collect_tasks(
        options.treebank, options.categories, options.tasks, options.min_class, options.encoding
    )

    from gramprobe.probing.neuron_analysis.analysis import Analysis, run_analysis
    from gramprobe.probing.neuron_analysis.subjects import short_names
    from gramprobe.reporting.page import write_report
    from lightning_app.stack_trainer import StackTrainer

    seeds = [{"data.seeds": options.seeds}] if options.seeds else []
    trainer = StackTrainer([*seeds, *shared.config_of(options)], options.device)
    models = short_names(options.model)
    analysis = Analysis(
        models, tasks, trainer, options.mass, options.all_checkpoints, options.device
    )
    run_analysis(analysis, options.out)
    results = load_results([options.out])
    return {
        "out": str(options.out),
        "report": str(write_report(results, options.out)),
        "skipped": tasks.skipped,
        **results.for_json(),
    }


def show(result: dict[str, Any]) -> None:
    print_analysis(probe_tables(Results(result["results"])), result)
