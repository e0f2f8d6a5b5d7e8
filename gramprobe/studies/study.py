"""`gp.study`: read the experiment, then plan, prepare, train, measure, judge and report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from gramprobe.arguments import as_strings
from gramprobe.corpus.in_memory import corpus_paths
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.rules import PAPER_RULE, find_rule
from gramprobe.launching.inputs import measure_specs, model_path, pair_paths
from gramprobe.launching.starter import start_early
from gramprobe.measures.target import Target
from gramprobe.models.opening import Model
from gramprobe.options import (
    SEVERAL,
    Corpus,
    Count,
    Flag,
    Layout,
    Objective,
    PythonOnly,
)
from gramprobe.recipes.files import size_recipe
from gramprobe.recipes.pretraining import layered
from gramprobe.recipes.recipe import Config, config_entries
from gramprobe.storage.manifest import read_manifest
from gramprobe.storage.old_recipes import is_earlier_demo
from gramprobe.storage.result import Result, public
from gramprobe.studies.arms import spoiling_arms
from gramprobe.studies.experiment import read_experiment
from gramprobe.studies.experiment_file import DEMO, SIBLINGS
from gramprobe.user_code import one_command


@public
def study(
    experiment: Annotated[str | Path | Mapping[str, Any] | None, Flag("FILE")] = None,
    *,
    out: str | Path,
    recipe: str | Path | None = None,
    corpus: Corpus = None,
    treebank: str | Path | None = None,
    pairs: Annotated[Any, SEVERAL] = None,
    measures: PythonOnly = None,
    rule: str | Path | None = None,
    rate: float | None = None,
    rates: Sequence[float] = (),
    also: Annotated[Sequence[str | Path] | str | Path, Flag(metavar="RULE")] = (),
    paradigms: str | Path | None = None,
    objective: Objective | None = None,
    pretrained: Model | None = None,
    seeds: Count | None = None,
    sham: bool | None = None,
    probes: bool | None = None,
    steps: Count | None = None,
    devices: Count | None = None,
    config: Config = None,
    plan: bool = False,
    pilot: bool = False,
    encoding: str | None = None,
    layout: Layout | None = None,
) -> Result:
    """Train an experiment's arms beside an unchanged arm and its twin, and judge what each did.

    The same call continues a study that was stopped, and after an arm, a seed or a measure is added
    it trains only what is new. The result's `verdict` is the table of effects, `details["verdict"]`
    has its sentences, and `details["report"]` is the page's path.

    Args:
        experiment: An experiment file, or a shipped one's name. The other options take the place of
            its keys. With none, it is `siblings`, the sibling paper's: one arm, `broken`, with the
            models probed down to their neurons. With no corpus or recipe either, it is `demo`, a
            quick form of that on synthetic text. From Python, also a mapping of the file's keys.
        out: The folder to write to. Run it again to continue.
        recipe: The size: `demo` (the default), `laptop`, `desktop`, `tiny`, `tiny-modern`, `paper` or
            a file.
        corpus: Paths, globs or `hf:NAME`. With none, the demo takes a synthetic corpus, and the
            other sizes take fetched data. From Python, also sentences in a list, a DataFrame or a
            Dataset.
        treebank: A UD treebank, for agreement and the probes.
        pairs: Further tests of the finished models: files of minimal pairs. From Python, also a
            list or a DataFrame of (good, bad) sentences.
        measures: Further measures, for training and the verdict, as a recipe's `measures` lists them.
        rule: The broken arm's rule: a shipped one or a YAML file. With none, `adj-gender`.
        rate: The share of eligible words to spoil. With none, the rule's own.
        rates: A further broken arm for each of these rates.
        also: A further broken arm for each of these rules.
        paradigms: A UniMorph table, for an annotated corpus.
        objective: `masked`, or `causal` for left-to-right models.
        pretrained: A model to continue the siblings from.
        seeds: How many times to repeat the set of arms. With none, as often as the folder has
            it; in a new folder five times.
        sham: Whether to add an arm that reads the unchanged text in a third order, and so should
            show no effect. With none, as the folder has it; in a new folder only for the
            sibling paper's experiment, and not for its demo.
        probes: Whether to probe the models' neurons too. Where an arm inflects, that brings the
            causal tests.
        steps: Training steps. With none, the recipe's.
        devices: GPUs to use; on a CPU, runs to train at once.
        config: A YAML file of changes to the pre-training recipe. From Python, also a mapping of
            keys such as `{"model.layers": 4}`, or a list of those.
        plan: Check the study and estimate its time, without running it.
        pilot: Train only the first unchanged run, which the study then reuses. Say whether each
            measure is learnt, and what the rest will cost.
        encoding: The encoding of the files that are not Unicode. With none, it is guessed.
        layout: `wrapped` for hard-wrapped text, or `lines` where a line's end always ends a
            sentence. With none, it is guessed for each file.

    Example:
        >>> arms = {"backwards": {"reorder": {"how": "reverse"}}}
        >>> planned = gp.study({"arms": arms}, out="backwards", seeds=1, plan=True)
        >>> planned.items["model"].tolist()
        ['good', 'backwards', 'twin']
    """
    folder, further = Path(out).expanduser(), as_strings(also)
    added = [{"pairs": path} for path in pair_paths(pairs)]
    added += measure_specs(measures).get("measures+", [])
    with model_path(pretrained) as start, one_command():
        given: dict[str, Any] = {
            "corpus": corpus_paths(corpus),
            "measures": added,
            "config": config_entries(config),
        }
        given |= {"recipe": recipe, "treebank": treebank, "paradigms": paradigms, "steps": steps}
        given |= {"objective": objective, "encoding": encoding, "layout": layout, "sham": sham}
        given |= {"seeds": seeds, "pretrained": start, "probes": probes}
        flags = {key: value for key, value in given.items() if value is not None}
        if experiment is None:
            experiment, flags = _from_flags(
                flags, rule, rate, [*map(float, rates)], further, folder
            )
        elif rule or rate is not None or len(rates) or further:
            raise UserError(
                "An experiment file sets its own arms. Leave out --rule, --rate, --rates and --also, "
                "and write each as an arm: {inflect: {rule: adj-gender, rate: 0.6}}."
            )
        chosen = read_experiment(experiment, flags, folder)

        start_early()
        from gramprobe.studies.running import run_study  # Only now, so that a refusal is quick.

        return run_study(chosen, folder, devices, plan, pilot)


def _from_flags(
    flags: Mapping[str, Any],
    rule: str | Path | None,
    rate: float | None,
    rates: Sequence[float],
    also: Sequence[str],
    out: Path,
) -> tuple[Path, dict[str, Any]]:
    """Choose the sibling paper's experiment or its demo, and give the keys that flags replace."""
    encoding, size = flags.get("encoding"), str(flags.get("recipe", "demo"))
    asked = layered(["pretrain/base", size_recipe(size)], flags["config"], encoding=encoding)
    rule = str(rule or asked.get("data.rule") or PAPER_RULE)
    rate = asked.get("data.rate") if rate is None else rate
    # A flag's path starts here, and not beside the shipped file.
    rule, *also = (
        str(Path(each).absolute()) if Path(each).is_file() else each for each in (rule, *also)
    )
    first, *others = (find_rule(each, encoding) for each in (rule, *also))
    agreement = asked.get("data.agreement") or str(Target.of(first))
    tests = dict.fromkeys(str(Target.of(each)) for each in others)
    keys: dict[str, Any] = {
        "arms": spoiling_arms(rule, None if rate is None else float(rate), rates, also, encoding),
        "measures": [
            *({"agreement": test} for test in tests if test != agreement),
            *flags["measures"],
        ],
        "config": [
            *flags["config"],
            {"data": {"rule": None, "rate": None, "agreement": agreement}},
        ],
    }
    own_inputs = flags.get("corpus"), flags.get("pretrained"), asked.get("data.corpus")
    is_demo = size == "demo" and not any(own_inputs) and not is_earlier_demo(out)
    has_probes = flags.get("probes", not is_demo)
    keys["causal"] = has_probes and f"{first.parts_of_speech[0]}_{first.feature}"
    if stored := read_manifest(out, "study"):
        keys["sham"] = flags.get("sham", stored["sham"])
    return DEMO if is_demo else SIBLINGS, {**flags, **keys}
