"""`gp.study`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gramprobe.api.checks import as_strings, require_counts
from gramprobe.api.in_memory import corpus_paths, measure_specs, model_path, pair_paths
from gramprobe.api.jobs import carry_out
from gramprobe.api.models import Model
from gramprobe.api.public import public
from gramprobe.corpus.sources import find_sources
from gramprobe.downloads.folder import data_folder, installed
from gramprobe.errors import UserError
from gramprobe.measures.specs import build_measures
from gramprobe.messages import announce
from gramprobe.recipes.files import size_recipe
from gramprobe.recipes.pretraining import Shortcuts
from gramprobe.recipes.recipe import Config, Recipe, files_and_changes
from gramprobe.results.result import Result

_REAL_CORPORA = {
    **dict.fromkeys(("laptop", "tiny", "tiny-modern"), ("ruslit", "dialogues")),
    "paper": ("opensubtitles",),
}


@dataclass(frozen=True)
class StudyOrder:
    """The job of a study. `recipe` is the broken arm's, from which the others follow.

    `seeds` and `sham` are None where the study is to choose them.
    """

    out: Path
    recipe: Recipe
    seeds: int | None = None
    rates: Sequence[float] = ()
    further_rules: Sequence[str] = ()
    pairs: Sequence[str] = ()
    devices: int | None = None
    plan_only: bool = False
    sham: bool | None = None
    is_demo: bool = False


@public
def study(
    *,
    out: str | Path,
    recipe: str | Path = "demo",
    corpus: Any = None,
    treebank: str | Path | None = None,
    pairs: Any = None,
    measures: Any = None,
    rule: str | Path | None = None,
    rate: float | None = None,
    rates: Sequence[float] = (),
    also: Sequence[str | Path] | str | Path = (),
    paradigms: str | Path | None = None,
    objective: str | None = None,
    pretrained: Model | None = None,
    seeds: int | None = None,
    sham: bool | None = None,
    steps: int | None = None,
    devices: int | None = None,
    config: Config = None,
    plan: bool = False,
    encoding: str | None = None,
) -> Result:
    """Train good, broken and twin siblings, compare them, and write the report.

    The same call continues a study that was stopped. The result's `verdict` is the table of
    effects, `details["verdict"]` has its sentences, and `details["report"]` is the page's path.

    Args:
        out: The folder to write to.
        recipe: The size: `demo`, `laptop`, `tiny`, `tiny-modern`, `paper` or a YAML file.
        corpus: Paths, or sentences in a list or a DataFrame. With none, the demo takes a synthetic
            corpus, and the other sizes take fetched data.
        treebank: A UD treebank, for agreement and the probes.
        pairs: Further tests of the finished models: files of minimal pairs, or a list or a
            DataFrame of (good, bad) sentences.
        measures: Further measures, for training and the verdict, as a recipe's `measures` lists them.
        rule: A shipped spoiling rule or a YAML file. With none, `adj-gender`.
        rate: The share of eligible words to spoil. With none, the rule's own.
        rates: A further broken arm for each of these rates.
        also: A further broken arm for each of these rules.
        paradigms: A UniMorph table, for a CoNLL-U corpus.
        objective: `masked`, or `causal` for left-to-right models.
        pretrained: A model to continue the siblings from.
        seeds: How many times to repeat the set of siblings. With none, as often as `out` has it
            already; in a new folder three times, or once for the demo on synthetic text.
        sham: Whether to add an arm that reads the unchanged text in a third order, and so should
            show no effect. With none, as `out` has it already; in a new folder yes, but for that demo.
        steps: Training steps. With none, the recipe's.
        devices: GPUs to use; on a CPU, runs to train at once.
        config: Changes to the pre-training recipe: a YAML file, a mapping of keys such as
            `{"model.layers": 4}`, or a list of those.
        plan: Check the study and estimate its time, without running it.
        encoding: That of the files which are not Unicode, where the guess is wrong.

    Example:
        >>> gp.study(out="siblings", steps=500, plan=True).details["runs"][1].endswith("broken")
        True
    """
    require_counts(seeds=seeds, steps=steps, devices=devices)
    files, changes = files_and_changes(config)
    chosen = Recipe.load(["pretrain/broken", *files, size_recipe(str(recipe))], encoding)
    with model_path(pretrained) as start:
        shortcuts = Shortcuts(
            corpus_paths(corpus), treebank, encoding, None, rate, paradigms, objective, start, steps
        )
        chosen = shortcuts.over(chosen).changed(*changes, measure_specs(measures))
        chosen = _with_fetched_data(chosen.given({"data.rule": rule}), str(recipe))
        find_sources(as_strings(chosen.get("data.corpus")))
        build_measures(chosen.get("measures") or [])
        order = StudyOrder(
            Path(out).expanduser(),
            chosen,
            seeds and int(seeds),
            [float(each) for each in rates],
            as_strings(also),
            pair_paths(pairs),
            devices,
            plan,
            sham,
            str(recipe) == "demo" and not chosen.get("data.corpus"),
        )
        return carry_out("study", order)


def _with_fetched_data(recipe: Recipe, size: str) -> Recipe:
    """Give a real size the fetched data, so that it never falls back on synthetic text."""
    if size not in _REAL_CORPORA:
        return recipe
    needs = {"corpus": _REAL_CORPORA[size], "treebank": ("taiga",)}
    needs = {key: names for key, names in needs.items() if not recipe.get(f"data.{key}")}
    if missing := [name for names in needs.values() for name in names if not installed(name)]:
        raise UserError(
            f"The {size} recipe needs real data, and {data_folder()} lacks it. Get it with\n"
            f"  gramprobe fetch {' '.join(missing)}\n"
            "or set GRAMPROBE_DATA to a folder that has it, or give your own "
            f"{' and '.join(f'--{key} ({key.upper()}= for make)' for key in needs)}."
        )
    for key, names in needs.items():
        paths = [str(data_folder() / name) for name in names]
        recipe = recipe.changed({f"data.{key}": paths if key == "corpus" else paths[0]})
        announce(f"Using {' and '.join(paths)} as the {key}.")
    return recipe
