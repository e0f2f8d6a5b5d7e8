"""What a study trains and measures, from a file's keys and the flags over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gramprobe.arguments import BadArgument
from gramprobe.corpus.reserved import require_trained_vocabulary, reserved_words
from gramprobe.corpus.sources import READING, find_sources, is_annotated
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.rules import find_rule
from gramprobe.interventions.intervention import Setting
from gramprobe.languages.annotators import require_language
from gramprobe.launching.cluster import Cluster
from gramprobe.launching.training import shortcut_keys
from gramprobe.measures.specs import build_measure, build_measures, for_curve, name_of
from gramprobe.measures.target import Target
from gramprobe.messages import announce
from gramprobe.reading.catalogue import data_folder, installed
from gramprobe.reading.files import find_files
from gramprobe.recipes.files import size_recipe
from gramprobe.recipes.keys import require_known_keys
from gramprobe.recipes.pretraining import is_measuring, layered
from gramprobe.recipes.recipe import Recipe
from gramprobe.storage.old_readings import as_begun_in
from gramprobe.studies.arms import Arm, checked_arms, with_rivals
from gramprobe.studies.experiment_file import Mistakes, read_keys
from gramprobe.studies.record import READS, require_as_bundled, settled_keys

_REAL_CORPORA = {
    **dict.fromkeys(("laptop", "desktop", "tiny", "tiny-modern"), ("ruslit", "dialogues")),
    "paper": ("opensubtitles",),
}
_SHORTCUTS = (
    "corpus",
    "treebank",
    "encoding",
    "paradigms",
    "objective",
    "pretrained",
    "steps",
    "layout",
)
# A study gives each run its own value of these keys, so one in `config` could have no effect.
_SET_BY_THE_STUDY = {
    **dict.fromkeys(("data.rule", "data.rate", "data.interventions"), "Write it as an arm."),
    "data.language": "Give it as the key `language`.",
    **dict.fromkeys(("data.twin", "data.sham"), "The twin is always there, and `sham` is a key."),
    **dict.fromkeys(("data.seed", "model.seed"), "seed_everything gives the first seed."),
    **dict.fromkeys(("trainer.devices", "trainer.num_nodes"), "Give --devices, or a `cluster`."),
    **dict.fromkeys(("name", "out"), "--out names the study's folder."),
    "ckpt_path": "To start from a trained model, give `pretrained`.",
}


@dataclass(frozen=True)
class Experiment:
    """A study's arms and measures. The unchanged arm and its twin are always there too.

    Attributes:
        recipe: What the runs share. Its measures are samples, for the curves.
        measures: What the finished models take, with the primary measure first.
        setting: What the interventions know of the corpus.
        seeds: With none, the study chooses, as it does for `sham`.
        probes: Whether the models are probed as well.
        category: What the first rule changes or `causal` names, such as `ADJ_Gender`.
        causal: Whether that category is ablated and erased.
        settled: Its keys and its recipe with the flags applied, for the study to keep.
    """

    recipe: Recipe
    arms: Sequence[Arm]
    measures: Sequence[Any]
    setting: Setting
    seeds: int | None
    sham: bool | None
    probes: bool
    category: str | None
    causal: bool
    cluster: Cluster | None
    settled: Mapping[str, Any]


def read_experiment(source: Any, flags: Mapping[str, Any], out: Path | None = None) -> Experiment:
    """Read an experiment and check it whole.

    The flags take the place of its keys, but their `config` and `measures` are added to its own.
    A study that has begun in `out` goes on reading its corpus as it did.
    """
    READS.watch()
    own, mistakes = read_keys(source, flags.get("encoding"))
    require_as_bundled(mistakes.file)
    mistakes.replaced = {*flags.keys() - {"config", "measures"}, *{"config"} - own.keys()}
    keys = {**own, **flags}
    recipe = _checked_recipe(own, flags, mistakes)
    recipe = as_begun_in(recipe, out) if out else recipe
    setting = _checked_setting(keys.get("language"), recipe, mistakes)
    with mistakes.under("reserve"):
        if "reserve" in keys:
            words = reserved_words(keys["reserve"], setting.encoding)
            require_trained_vocabulary(recipe.get("data.tokenizer"))
            recipe = recipe.changed({"data.reserved": words})
    arms = [_with_analyser(a, recipe) for a in checked_arms(keys.get("arms"), setting, mistakes)]
    rules = [find_rule(rule, setting.encoding) for arm in arms for rule in arm.rules]
    if rules and not recipe.get("data.agreement"):
        recipe = recipe.changed({"data.agreement": str(Target.of(rules[0]))})

    has_treebank = bool(recipe.get("data.treebank") or not recipe.get("data.corpus"))
    named = [*own.get("measures", []), *flags.get("measures", []), *(recipe.get("measures") or [])]
    named = recipe.changed({"measures": named}).get("measures")  # With their paths in full.
    measures = _checked_measures(named, mistakes) or [
        *["agreement"] * bool(rules and has_treebank),
        "perplexity",
    ]
    probes = keys.get("probes", False)
    causal, category = _causal_tests(keys, rules, mistakes)
    needs: list[tuple[Any, ...]] = [
        ("measures", at) for at, spec in enumerate(named) if name_of(spec) == "agreement"
    ]
    needs += [(key,) for key in ("probes", "causal") if keys.get(key)]
    if needs and not has_treebank:
        with mistakes.under(*needs[0]):
            is_russian = bool(rules) and not (setting.is_conllu or any(a.language for a in arms))
            recipe = _with_russian_treebank(recipe, _size(keys), is_russian)
    cluster = None
    with mistakes.under("cluster"):
        cluster = Cluster.of(keys["cluster"]) if "cluster" in keys else None
    mistakes.refuse_any()  # Or an arm with a mistake would also be an unknown rival.
    with mistakes.under("rivals"):
        arms = with_rivals(arms, keys.get("rivals", {}))
    mistakes.refuse_any()
    settled = settled_keys(keys, recipe, measures, mistakes.file)
    recipe = _with_curves(recipe, measures * keys.get("curves", True), keys.get("fill_mask", False))
    seeds, sham = keys.get("seeds"), keys.get("sham")
    return Experiment(
        recipe, arms, measures, setting, seeds, sham, probes, category, causal, cluster, settled
    )


def _size(keys: Mapping[str, Any]) -> str:
    """Give the name or the file of the recipe that sets the size."""
    return str(keys.get("recipe", "demo"))


def _checked_recipe(own: Mapping[str, Any], flags: Mapping[str, Any], mistakes: Mistakes) -> Recipe:
    """Apply the recipe, the file's `config`, its keys, the flags' `config` and the flags, in turn."""
    keys, recipe = {**own, **flags}, None
    size, encoding, layers = size_recipe(_size(keys)), keys.get("encoding"), []
    for given in (own, flags):
        layers += [given.get("config"), shortcut_keys({k: given.get(k) for k in _SHORTCUTS})]
    with mistakes.under("recipe"):
        Recipe.load([size], encoding)
        with mistakes.under("config"):
            found = layered(["pretrain/base", size], *layers, encoding=encoding)
            require_known_keys(found)
            _require_shared(found, Recipe.load(["pretrain/base", size], encoding))
            recipe = found
    if recipe is None or not recipe.get("data.corpus"):
        mistakes.refuse_any()  # The corpus may be what was misspelt.
    assert recipe is not None
    if not recipe.get("data.corpus") and _size(keys) in _REAL_CORPORA:
        with mistakes.under("recipe"):
            needs = {"corpus": _REAL_CORPORA[_size(keys)], "treebank": ("taiga",)}
            recipe = _with_fetched_data(recipe, _size(keys), needs)
        mistakes.refuse_any()
    return recipe


def _require_shared(recipe: Recipe, plain: Recipe) -> None:
    """Refuse a config that sets what the study sets for each run."""
    for key, remedy in _SET_BY_THE_STUDY.items():
        if (
            (given := recipe.get(key)) is not None
            and given is not False
            and given != plain.get(key)
        ):
            raise BadArgument(f"The study sets {key} for each run. {remedy}", key)


def _checked_setting(language: str | None, recipe: Recipe, mistakes: Mistakes) -> Setting:
    """Check that the corpus, the treebank and the annotator are there."""
    is_conllu, corpus = False, recipe.get("data.corpus") or []
    with mistakes.under("corpus"):
        paths, reading = [corpus] if isinstance(corpus, str) else corpus, recipe.get("data.reading")
        is_conllu = is_annotated(find_sources(paths, reading=int(reading or READING)))
    for key in ("treebank", "paradigms"):
        with mistakes.under(key):
            find_files([path] if (path := recipe.get(f"data.{key}")) else [], quietly=True)
    language = None if is_conllu else language
    with mistakes.under("language"):
        if language:
            require_language(language)
    with mistakes.under("config"):
        if not str(seed := recipe.get("seed_everything") or 0).isdecimal():
            raise BadArgument(
                f"seed_everything is a whole number, not {seed!r}.", "seed_everything"
            )
    encoding, paradigms = recipe.get("data.encoding"), recipe.get("data.paradigms")
    return Setting(
        int(seed) if str(seed).isdecimal() else 0, language, is_conllu, encoding, paradigms
    )


def _with_analyser(arm: Arm, recipe: Recipe) -> Arm:
    """Give the recipe's `data.analyser` to each step that inflects and names none."""
    if not (analyser := recipe.get("data.analyser")):
        return arm
    specs = [
        {"inflect": {"analyser": analyser, **spec["inflect"]}} if "inflect" in spec else spec
        for spec in arm.specs
    ]
    return replace(arm, specs=specs)


def _checked_measures(specs: Sequence[Any], mistakes: Mistakes) -> list[Any]:
    """Note each measure that is unknown or lacks its files. A bare name gives way to its like."""
    names = []
    for number, spec in enumerate(specs):
        with mistakes.under("measures", number):
            measure = build_measure(spec)
            find_files(
                getattr(measure, "paths", []) if name_of(spec) == "suite" else [], quietly=True
            )
            names.append(getattr(measure, "name", None))
    if len(names) < len(specs):
        return []
    kept: list[Any] = []
    places: dict[str | None, int] = {}
    for name, spec in zip(names, specs, strict=True):
        at = places.setdefault(name, len(kept))
        if at < len(kept) and name and isinstance(kept[at], str):
            kept[at] = spec
        else:
            kept.append(spec)
    with mistakes.under("measures"):
        build_measures(kept)
    return kept


def _causal_tests(
    keys: Mapping[str, Any], rules: Sequence[Any], mistakes: Mistakes
) -> tuple[bool, str | None]:
    """Tell whether there are causal tests, and name their category. Probes bring them by default."""
    category = f"{rules[0].parts_of_speech[0]}_{rules[0].feature}" if rules else None
    asked = keys.get("causal", bool(keys.get("probes") and rules))
    with mistakes.under("causal"):
        if isinstance(asked, str) and not all(asked.partition("_")):
            raise UserError(
                f"`causal` is true, false or a category such as ADJ_Gender, not {asked!r}."
            )
        if asked is True and not rules:
            raise UserError("No arm inflects, so name the category, as in `causal: ADJ_Gender`.")
    return bool(asked), asked if isinstance(asked, str) else category


def _with_curves(recipe: Recipe, measures: Sequence[Any], fill_mask: bool | list[str]) -> Recipe:
    """Have the runs take the experiment's own measures, on samples small enough for a curve."""
    callbacks = recipe.get("trainer.callbacks") or []
    unasked = [{"class_path": f"callbacks.{name}"} for name in ("Agreement", "FillMask")]
    curves = [each for each in callbacks if is_measuring(each) and each not in unasked]
    if fill_mask:
        texts = {"init_args": {"texts": fill_mask}} if isinstance(fill_mask, list) else {}
        curves.append({"class_path": "callbacks.FillMask", **texts})
    others = [each for each in callbacks if not is_measuring(each)]
    samples = list(map(for_curve, measures))
    return recipe.changed({"trainer.callbacks": [*curves, *others], "measures": samples})


def _with_russian_treebank(recipe: Recipe, size: str, is_russian: bool) -> Recipe:
    """Give Russian text that has no treebank the fetched one. The demo keeps the synthetic one."""
    if not is_russian:
        raise UserError(
            "This needs a `treebank`: Universal Dependencies files in the corpus's language."
        )
    return _with_fetched_data(
        recipe, size, {"treebank": ("taiga",)} if size in _REAL_CORPORA else {}
    )


def _with_fetched_data(recipe: Recipe, size: str, needs: Mapping[str, Sequence[str]]) -> Recipe:
    """Give a real size the fetched data that it lacks, so that it never takes synthetic text."""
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
