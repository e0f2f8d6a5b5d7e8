"""Train good, broken and twin siblings, compare them, and write the report. Run it again to continue."""

from argparse import ArgumentParser, Namespace
from pathlib import Path, PurePath
from typing import Any

from gramprobe.corpus.sources import find_sources
from gramprobe.downloads.folder import data_folder, installed
from gramprobe.errors import UserError
from gramprobe.measures.pairs import read_pairs
from gramprobe.messages import announce
from gramprobe.recipes import load_recipes, size_recipe
from gramprobe.storage.hashing import file_hash
from gramprobe.text.files import find_files
from lightning_app.commands import options as shared
from lightning_app.output import note_if_synthetic

_REAL_CORPORA = {
    **dict.fromkeys(("tiny", "tiny-modern"), ("ruslit", "dialogues")),
    "paper": ("opensubtitles",),
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the folder to write to")
    add("--recipe", default="demo", help="demo (default), tiny, tiny-modern, paper or a YAML file")
    add("--corpus", nargs="+", action="extend", help="files, folders, globs or hf:NAME")
    add("--treebank", help="a UD treebank, for agreement and the probes")
    add("--pairs", nargs="+", default=[], help="further tests: files of minimal pairs")
    add("--rule", help="a shipped spoiling rule or a YAML file (default: adj-gender)")
    add("--rate", type=float, help="share of eligible words to spoil (default: the rule's)")
    add("--rates", type=float, nargs="+", default=[], help="a broken arm for each of these rates")
    add("--also", nargs="+", default=[], metavar="RULE", help="a broken arm for each further rule")
    add("--pretrained", metavar="MODEL", help="continue the siblings from this model")
    add("--seeds", type=shared.positive, default=1, metavar="N", help="repeat the set N times")
    add("--steps", type=shared.positive, help="training steps (default: the recipe's)")
    add("--devices", type=shared.positive, help="GPUs to use; on a CPU, runs to train at once")
    add("--plan", action="store_true", help="show the plan and stop")
    shared.add_paradigms(parser)
    shared.add_config(parser, "pre-training")
    shared.add_encoding(parser)


def run(options: Namespace) -> dict[str, Any]:
    _use_fetched_data(options)
    find_sources(options.corpus or [])
    files = [file for path in options.pairs for file in find_files([path])]
    pairs = {
        f"pairs/{PurePath(file.name).stem}": read_pairs([file], options.encoding) for file in files
    }
    if len(pairs) < len(files):
        raise UserError("Two files of pairs have the same name. Rename one.")
    arguments = [f"--corpus={entry}" for entry in options.corpus or []]
    for name in ("recipe", "treebank", "rate", "steps", "encoding", "pretrained", "paradigms"):
        if getattr(options, name) is not None:
            arguments.append(f"--{name}={getattr(options, name)}")

    from gramprobe.reporting.verdict import judge, verdict
    from gramprobe.results.query import load_results
    from lightning_app.study.conduct import conduct
    from lightning_app.study.design import Study, design_runs

    arguments += shared.recipe_arguments(options)
    runs = design_runs(
        options.out, arguments, options.rule, options.seeds, options.rates, options.also
    )
    hashes = [[file.name, file_hash(file.path)] for file in files]
    conduct(Study(options.out, runs, pairs, hashes, options.devices), options.plan)
    if options.plan:
        return {"out": str(options.out), "runs": [str(run.folder) for run in runs]}
    results = load_results([options.out])
    return {
        "out": str(options.out),
        "runs": [str(run.folder) for run in runs],
        "report": str(options.out / "report.html"),
        "verdict": verdict(results),
        "outcomes": {judgement.task: judgement.outcome for judgement in judge(results)},
        "synthetic": results.synthetic,
    }


def _use_fetched_data(options: Namespace) -> None:
    """The real sizes take fetched data unasked, and never fall back on synthetic text."""
    recipes = load_recipes([*options.config, size_recipe(options.recipe)], options.encoding)
    if options.recipe not in _REAL_CORPORA:
        return
    data = [recipe.get("data") or {} for recipe in recipes]
    settings = {key for part in data for key in part.get("init_args", part)}
    settings |= {key.partition("=")[0].rpartition(".")[2] for key in options.recipe_keys}
    needs = {"corpus": _REAL_CORPORA[options.recipe], "treebank": ("taiga",)}
    needs = {
        k: names for k, names in needs.items() if not getattr(options, k) and k not in settings
    }
    if missing := [name for names in needs.values() for name in names if not installed(name)]:
        raise UserError(
            f"The {options.recipe} recipe needs real data, and {data_folder()} lacks it. Get it with\n"
            f"  gramprobe fetch {' '.join(missing)}\n"
            "or set GRAMPROBE_DATA to a folder that has it, or give your own "
            f"{' and '.join(f'--{key} ({key.upper()}= for make)' for key in needs)}."
        )
    for key, names in needs.items():
        paths = [str(data_folder() / name) for name in names]
        setattr(options, key, paths if key == "corpus" else paths[0])
        announce(f"Using {' and '.join(paths)} as the {key}.")


def show(result: dict[str, Any]) -> None:
    if "report" in result:
        print("\n".join(result["verdict"]))
        note_if_synthetic(result)
        print(f"Report: {result['report']}")
