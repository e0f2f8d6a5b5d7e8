"""Run the whole causal analysis of one category into a folder."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gramprobe.errors import UserError
from gramprobe.measures.balanced import balanced_pairs
from gramprobe.measures.target import Target
from gramprobe.messages import announce
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.loading import load_model, untrained_like
from gramprobe.probing.activations import sentence_activations
from gramprobe.probing.causal_analysis.behaviour import Behaviour
from gramprobe.probing.causal_analysis.interventions import (
    ablation,
    erasure,
    intervention_tables,
)
from gramprobe.probing.causal_analysis.likeness import likeness_rows
from gramprobe.probing.causal_analysis.probes import Level, level_tables, train_probes
from gramprobe.probing.model_names import UNTRAINED
from gramprobe.probing.neuron_analysis.subjects import survey
from gramprobe.probing.task import Task, keep_readable, make_task
from gramprobe.probing.trainer import ProbeTrainer
from gramprobe.probing.treebank_tasks import examples_by_category
from gramprobe.probing.word_activations import word_activations, word_readings
from gramprobe.probing.word_tasks import WordTask, labelled_words
from gramprobe.results.about import about_row, write_about
from gramprobe.results.files import Row, read_results, write_results
from gramprobe.results.finished import finish, is_finished
from gramprobe.results.items import ITEMS, read_items, write_items
from gramprobe.storage.atomic import write_json
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import MANIFEST, read_manifest, require_same, sole_writer
from gramprobe.storage.seals import is_sealed, seal
from gramprobe.treebanks.ud import Treebank

_COMPARED_SENTENCES = 500
_NO_MASK = "No word is probed behind a mask, since a left-to-right model has none."
_Tables = tuple[list[Row], list[Row]]  # Result rows, and item rows.


@dataclass(frozen=True)
class Causal:
    """What a causal analysis runs on, and how.

    `models` maps names to sources; the first is the reference. `sample` is the contexts of each
    value in the agreement test, and the sentences for pseudo-perplexity.
    """

    models: Mapping[str, str]
    treebank: Treebank
    category: str
    target: Target
    trainer: ProbeTrainer
    words: int = 4000
    sample: int = 100
    draws: int = 5
    mass: float = 0.2
    paradigms: str | None = None
    device: str | None = None


def run_causal(causal: Causal, out: Path) -> None:
    """Write `results.csv` and `items.csv`, unless `out` has them whole already.

    Each model's interventions are kept in `parts/` as they finish, so a second call continues.
    """
    found = examples_by_category(causal.treebank)
    if causal.category not in found:
        raise UserError(
            f"The treebank has no {causal.category}. It has {', '.join(sorted(found))}."
        )
    pairs = balanced_pairs(causal.treebank, causal.sample, causal.target, causal.paradigms)
    sentences = make_task(causal.category, found[causal.category])
    labelled = labelled_words(causal.treebank, causal.category)
    texts = [example.text for example in sentences.examples] + [word.text for word in labelled]
    usable, hashes = survey({name: [source] for name, source in causal.models.items()}, texts, True)
    sizes = {
        name: getattr(causal, name) for name in ("category", "words", "sample", "draws", "mass")
    }
    manifest: dict[str, Any] = {
        "kind": "causal",
        "format": FORMATS["causal"],
        "settings": {**causal.trainer.settings, **sizes, "agreement": str(causal.target)},
        "inputs": {
            "models": list(map(list, hashes.items())),
            "treebank": causal.treebank.hashes,
            "pairs": value_hash([[pair.good.text, pair.bad.text] for pair in pairs]),
        },
        "seeds": {"probes": causal.trainer.seeds},
    }
    with sole_writer(out):
        if stored := read_manifest(out, "causal"):
            require_same(out, stored, manifest)
            if is_finished(out):
                return
        write_json(out / MANIFEST, manifest)
        sentences = keep_readable(sentences, usable)
        kept, synthetic = (
            [word for word in labelled if word.text in usable],
            causal.treebank.synthetic,
        )
        sites = ["word", "masked"]
        for source in causal.models.values():
            model = load_model(source, "cpu")
            kept = [
                w
                for w, r in zip(kept, word_readings(model, kept, False), strict=True)
                if r.positions
            ]
            synthetic |= model.synthetic
            sites = sites if model.objective == "masked" else ["word"]
        words = WordTask(causal.category, kept[: causal.words])
        tested = dict.fromkeys(word.text for word in kept if word.split == "te")
        behaviour = Behaviour(pairs, list(tested)[: causal.sample])
        rows, items = _analyse(causal, sentences, words, sites, behaviour, out)
        about = [about_row("category", causal.category, causal.target.description)]
        if "masked" not in sites:
            about += [about_row("note", _NO_MASK)]
        for count, why in (
            (len(labelled) - len(kept), "as too long for a model, or blank to it"),
            (len(kept) - len(words.words), f"past the first {causal.words:,}"),
        ):
            if count:
                about += [about_row("note", f"{causal.category}: {count:,} words left out {why}.")]
        write_about(out, [*causal.treebank.hashes, *hashes.items()], manifest["seeds"], about)
        finish(out, [{**row, "synthetic": synthetic} for row in rows], items)


def _each_model(causal: Causal) -> Iterator[tuple[str, LanguageModel]]:
    """Load the models one at a time, and last the reference's shape with untrained weights."""
    for name, source in causal.models.items():
        yield name, load_model(source, causal.device)
    yield UNTRAINED, untrained_like(load_model(next(iter(causal.models.values())), causal.device))


def _analyse(
    causal: Causal,
    sentences: Task,
    words: WordTask,
    sites: list[str],
    behaviour: Behaviour,
    out: Path,
) -> _Tables:
    """Probe each level, intervene in each model, and compare the models by CKA."""
    texts, lemmas = [example.text for example in sentences.examples], words.by_lemma()
    read: dict[str, dict[str, Any]] = {"sentence": {}, "word": {}, "masked": {}}
    for name, model in _each_model(causal):
        announce(f"Reading {len(words.words):,} words with {name}")
        read["sentence"][name] = sentence_activations(model, texts)
        for site in sites:
            read[site][name] = word_activations(model, words.words, masked=site == "masked")
    probes, reference = {}, next(iter(causal.models))
    tables: list[_Tables] = []
    levels = [
        Level("sentence", sentences, None, read["sentence"]),
        Level.of_words("word", words, read["word"]),
        Level.of_words("lemma", lemmas, read["word"]),
        Level.of_words("masked", words, read["masked"]),
    ]
    for level in (each for each in levels if each.activations):
        probes[level.name] = train_probes(causal.trainer, level.task, level.activations)
        tables.append(level_tables(level, causal.trainer, probes[level.name], reference))

    def intervened(name: str) -> _Tables:
        """Ablate and erase the category in one model, at each site."""
        announce(f"Ablating and erasing in {name}")
        model = load_model(causal.models[name], causal.device)
        whole = read["sentence"][name]
        means = whole.of(sentences.texts("tr")).mean(0).reshape(whole.layers, whole.width)
        interventions = []
        for site in sites:
            weights = probes[site][name].weights
            interventions.append(ablation(site, weights, means, causal.mass, causal.draws))
            interventions.append(erasure(site, model, words, causal.draws))
        rows, items = intervention_tables(model, behaviour, interventions)
        return [{"model": name, **r} for r in rows], [{"model": name, **i} for i in items]

    for number, name in enumerate(causal.models):
        tables.append(_kept(out / "parts", number, intervened, name))
    compared = list(dict.fromkeys(texts))[:_COMPARED_SENTENCES]
    tables.append(
        (list(likeness_rows(causal.models, compared, read["sentence"], causal.device)), [])
    )
    return [r for rows, _ in tables for r in rows], [i for _, items in tables for i in items]


def _kept(parts: Path, number: int, make: Callable[[str], _Tables], name: str) -> _Tables:
    """Read one model's part of the tables, making it first unless it is stored whole."""
    file, folder = parts / f"{number}.csv", parts / str(number)
    names = [file.name, f"{number}/{ITEMS}"]
    if not is_sealed(parts, names):
        rows, items = make(name)
        write_items(folder, items)
        write_results(file, rows)
        seal(parts, names)
    return read_results(file), read_items(folder).to_dict("records")
