"""`gp.fit`, `gp.validate`, `gp.test` and `gp.predict`: launch one recipe, and read its folder."""

import inspect
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from gramprobe.corpus.in_memory import corpus_paths
from gramprobe.launching.early_checks import check_recipe, last_checkpoint
from gramprobe.launching.inputs import measure_specs, model_path
from gramprobe.launching.launcher import launch_alone
from gramprobe.models.opening import Model
from gramprobe.options import (
    Corpus,
    Flag,
    Layout,
    Objective,
    PythonOnly,
    Sets,
    checked_arguments,
    options_of,
)
from gramprobe.recipes.files import size_recipe
from gramprobe.recipes.pretraining import layered
from gramprobe.recipes.recipe import Config, Recipe, config_entries
from gramprobe.storage.manifest import read_manifest
from gramprobe.storage.result import Result, public
from gramprobe.storage.tables import Row, measured_rows


@public
def fit(
    config: Config,
    *,
    out: str | Path | None = None,
    recipe: str | Path | None = None,
    corpus: Annotated[Corpus, Sets("data.corpus")] = None,
    treebank: Annotated[str | Path | None, Sets("data.treebank")] = None,
    rule: Annotated[str | Path | None, Sets("data.rule")] = None,
    rate: Annotated[float | None, Sets("data.rate")] = None,
    paradigms: Annotated[str | Path | None, Sets("data.paradigms")] = None,
    objective: Annotated[Objective | None, Sets("data.objective")] = None,
    pretrained: Annotated[Model | None, Sets("model.pretrained"), Sets("data.tokenizer")] = None,
    measures: PythonOnly = None,
    steps: Annotated[int | None, Sets("trainer.max_steps")] = None,
    devices: Annotated[int | str | None, Sets("trainer.devices")] = None,
    ckpt_path: Annotated[str | Path | None, Flag("--ckpt_path", metavar="FILE")] = None,
    encoding: Annotated[str | None, Sets("data.encoding")] = None,
    layout: Annotated[Layout | None, Sets("data.layout")] = None,
) -> Result:
    """Train a recipe, or continue its run.

    The summary has each measure at each step that took it.

    Args:
        config: A shipped recipe such as `pretrain/broken`, or a YAML file. Of several the later
            wins, and the other options apply last. From Python, also a mapping of keys such as
            `{"model.layers": 4}`, or a list of those.
        out: The run folder. With none, `runs/NAME`.
        recipe: The size: `demo`, `laptop`, `desktop`, `tiny`, `tiny-modern`, `paper` or a YAML file.
        corpus: Paths, globs or `hf:NAME`. With none, a synthetic corpus. From Python, also
            sentences in a list or a DataFrame.
        treebank: A treebank, for the agreement test or for a probe.
        rule: A shipped spoiling rule or a YAML file. It never changes the text of good or twin.
        rate: The share of eligible words to spoil. With none, the rule's own.
        paradigms: A UniMorph table, for a CoNLL-U corpus.
        objective: `masked`, or `causal` for a left-to-right model.
        pretrained: A model to continue from.
        measures: Further measures to take in training, as a recipe's `measures` lists them.
        steps: Training steps. With none, the recipe's.
        devices: How many devices to train on.
        ckpt_path: The checkpoint to start from. With none, the run's last.
        encoding: The encoding of the files that are not Unicode. With none, it is guessed.
        layout: `wrapped` for hard-wrapped text, or `lines` where a line's end always ends a
            sentence. With none, it is decided for each file.

    Example:
        >>> small = {"data.held_out": 20, "wandb.mode": "disabled"}
        >>> result = gp.fit(["pretrain/good", small], steps=1, out="good")
        >>> result.summary.query("metric == 'pppl'")["step"].tolist()
        [0, 1]
    """
    return _launch("fit", **locals())


@public
def validate(
    config: Config = None,
    *,
    out: str | Path | None = None,
    ckpt_path: str | Path | None = None,
    measures: Any = None,
    **shortcuts: Any,
) -> Result:
    """Measure a run's checkpoint on its validation data, with the run's own model and data.

    Args:
        config: Changes to the run's recipe, as for `fit`.
        out: The run folder. With none, that of the checkpoint or of the recipe.
        ckpt_path: The checkpoint. With none, the run's last.
        measures: Further measures to take, as for `fit`.
        shortcuts: Any other argument of `fit`, such as another `treebank`.

    Example:
        >>> gp.validate(out=run).folder.parent.name
        'validate'
    """
    return _launch("validate", config, measures, out=out, ckpt_path=ckpt_path, **shortcuts)


@public
def test(
    config: Config = None,
    *,
    out: str | Path | None = None,
    ckpt_path: str | Path | None = None,
    measures: Any = None,
    **shortcuts: Any,
) -> Result:
    """Measure a run's checkpoint on its test data, with the run's own model and data.

    Args:
        config: Changes to the run's recipe, as for `fit`.
        out: The run folder. With none, that of the checkpoint or of the recipe.
        ckpt_path: The checkpoint. With none, the run's last.
        measures: Further measures to take, as for `fit`.
        shortcuts: Any other argument of `fit`, such as another `treebank`.

    Example:
        >>> sorted(set(gp.test(out=run).items["task"]))
        ['agreement', 'held_out']
    """
    return _launch("test", config, measures, out=out, ckpt_path=ckpt_path, **shortcuts)


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would run it wherever it is imported.


@public
def predict(
    config: Config = None,
    *,
    out: str | Path | None = None,
    ckpt_path: str | Path | None = None,
    **shortcuts: Any,
) -> Result:
    """Write a checkpoint's predictions into `predictions.jsonl`.

    They are also the result's items.

    Args:
        config: Changes to the run's recipe, as for `fit`.
        out: The run folder. With none, that of the checkpoint or of the recipe.
        ckpt_path: The checkpoint. With none, the run's last.
        shortcuts: Any other argument of `fit`, such as another `treebank`.

    Example:
        >>> {"token", "guess", "probability"} <= set(gp.predict(out=run).items)
        True
    """
    return _launch("predict", config, out=out, ckpt_path=ckpt_path, **shortcuts)


def _launch(command: str, config: Config, measures: Any = None, **given: Any) -> Result:
    """Run the subcommand as a process of its own, and read what it wrote.

    That leaves the caller's seeds, signal handlers and warnings alone.
    """
    inspect.signature(fit).bind(config, **given)  # `validate` and its like take any name.
    given = checked_arguments(fit, given)
    with model_path(given.get("pretrained")) as start:
        given |= {"corpus": corpus_paths(given.get("corpus")), "pretrained": start}
        recipe = training_recipe(command, config, given).changed(measure_specs(measures))
        require_runnable(command, recipe)
        details = launch_alone(recipe, command)
    if not details:  # Under srun or torchrun, only the first rank has a result.
        return Result([], [])
    folder = Path(details["out"])
    items = _predictions(folder, str(recipe.get("name") or "run")) if command == "predict" else None
    return Result(measured_rows(folder), items, details, details["notes"], folder.resolve())


def require_runnable(command: str, recipe: Recipe) -> None:
    """Refuse what needs no torch to see: a wrong key, a missing file, or no checkpoint to measure."""
    check_recipe(recipe, flags=options_of(fit))
    if command != "fit" and not recipe.get("ckpt_path"):
        last_checkpoint(recipe.folder)


def run_details(folder: Path) -> dict[str, Any]:
    """Give the object that `--json` prints of a run's folder, or of a checkpoint's test in it."""
    rows, manifest = measured_rows(folder), read_manifest(folder, "run") or {}
    last = [row for row in rows if row.get("step") == rows[-1].get("step")]
    return {
        "out": str(folder),
        "results": last,
        "synthetic": any(row.get("synthetic") for row in last),
        "corpus": manifest.get("corpus"),
        "notes": manifest.get("notes", []),
    }


def _predictions(folder: Path, model: str) -> list[Row]:
    """Read `predictions.jsonl` as items."""
    with (folder / "predictions.jsonl").open(encoding="utf-8") as lines:
        place = {"model": model, "task": "predict"}
        return [{**place, "item": n, **json.loads(line)} for n, line in enumerate(lines, 1)]


def shortcut_keys(given: Mapping[str, Any]) -> dict[str, Any]:
    """Give the recipe's keys that these arguments of `fit` set. None leaves a key as it is."""
    return {
        key: given[name]
        for name, option in options_of(fit).items()
        for key in option.recipe_keys
        if given.get(name) is not None
    }


def training_recipe(
    command: str, config: Config, given: Mapping[str, Any], flags: Sequence[Mapping[str, Any]] = ()
) -> Recipe:
    """Apply the size, the config, the other arguments of `fit` and the flags, in turn."""
    size, encoding = given.get("recipe"), given.get("encoding")
    sizes = [size_recipe(str(size))] if size else []
    places = {key: given[key] for key in ("out", "ckpt_path") if given.get(key)}
    last = [shortcut_keys(given), places, *flags]
    recipe = layered(sizes, config, last, encoding=encoding)
    run = _run_folder(recipe, given.get("ckpt_path"))
    if command == "fit" or not (run and (run / "config.yaml").exists()):
        return recipe
    # A checkpoint is measured with the model and the data of its own run, whatever a file says.
    entries = config_entries(config)
    keys = [entry for entry in entries if isinstance(entry, Mapping)]
    files = layered(sizes, [e for e in entries if not isinstance(e, Mapping)], encoding=encoding)
    stored = Recipe.load([str(run / "config.yaml")]).changed({"ckpt_path": None})
    own = {
        k: v for k, v in stored.values.items() if k in ("name", "seed_everything", "model", "data")
    }
    return Recipe({**stored.changed(files.values).values, **own}).changed(
        {"out": run}, *keys, *last
    )


def _run_folder(recipe: Recipe, checkpoint: str | Path | None) -> Path | None:
    """Find the run that a checkpoint belongs to, or else the one that the recipe names."""
    if checkpoint and Path(checkpoint).resolve().parent.name == "checkpoints":
        return Path(checkpoint).resolve().parent.parent
    if folder := recipe.get("out"):
        return Path(str(folder)).expanduser()
    return Path("runs") / str(recipe.get("name")) if recipe.get("name") else None
