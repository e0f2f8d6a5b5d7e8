"""What one run trains on and is tested on: its text, its tokenizer and its treebank."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from gramprobe.corpus.changed import ArmFacts, ChangedText, changed_text
from gramprobe.corpus.reserved import require_trained_vocabulary
from gramprobe.corpus.sentences import HELD_OUT, VOCAB_SIZE, Sentences, prepare_sentences
from gramprobe.corpus.sources import READING, Layout, Source, find_sources, is_annotated
from gramprobe.corpus.synthetic_russian import synthetic_corpus, synthetic_treebank
from gramprobe.corpus.tokens import TokenFolder, prepare_tokens
from gramprobe.corpus.wordpiece import train_wordpiece
from gramprobe.errors import UserError
from gramprobe.interventions.chain import Chain
from gramprobe.interventions.inflect.rules import PAPER_RULE
from gramprobe.interventions.inflect.spoiling import Spoiling, russian_census
from gramprobe.interventions.intervention import Setting
from gramprobe.measures.balanced_agreement import is_russian
from gramprobe.measures.measure import Materials, OwnText
from gramprobe.measures.target import Target
from gramprobe.models.language_model import MODEL_TYPES, ObjectiveName
from gramprobe.models.tokenising import (
    left_to_right,
    load_tokenizer,
    tokenize,
    training_definition,
    without_special_spellings,
)
from gramprobe.reading.conllu_files import Treebank, read_treebank, treebank_hashes
from gramprobe.recipes.recipe import Recipe
from gramprobe.stats.randomness import seed_or_global
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.manifest import read_manifest, require_same_text
from gramprobe.storage.old_readings import as_begun

_CENSUS_SENTENCES = 500
_TWIN_OFFSET = 1 << 32  # Past every value of `seed_everything`, so no twin repeats another run.


@dataclass(frozen=True)
class Prepared:
    """A corpus ready for training.

    `hashes` names the content of each input, and `definition` is the JSON of the tokenizer that
    made the tokens. `sentences` are the unchanged corpus, and `text` is what the arm reads.
    """

    tokenizer: Any
    tokens: TokenFolder
    held_out: list[str]
    hashes: dict[str, Any]
    definition: str
    sentences: Sentences
    text: Sentences | ChangedText

    @property
    def facts(self) -> ArmFacts:
        """What the arm does to its training text."""
        return (
            self.text.summary
            if isinstance(self.text, ChangedText)
            else ArmFacts.unchanged(self.text)
        )


class TrainingData:
    """Training sentences, in an order and with masks that depend on the seed alone.

    Args:
        corpus: Files, folders, globs or `hf:NAME[:CONFIG[:SPLIT[:COLUMN]]]`. With none, a
            synthetic corpus. CoNLL-U files, in any language, are spoiled by their annotation.
        treebank: A UD treebank for the agreement test. With none, a synthetic one.
        encoding: That of the files which are not Unicode, where the guess is wrong.
        rule: A shipped spoiling rule or a YAML file. With `rate` and `analyser`, it stands for
            the one intervention `inflect`.
        rate: The share of eligible words that the rule changes. With none, the rule's own.
        analyser: pymorphy3 or pymorphy2.
        seed: Picks the words to spoil, the order of sentences, the masks and the dropout.
            With none, `seed_everything`.
        twin: Draw the order, the masks and the dropout from another seed.
        tokenizer: A tokenizer's name, folder or file. With none, WordPiece is trained on the
            unspoiled training text. The causal objective needs an end-of-text or separator token.
        vocab_size: The size of a trained vocabulary.
        lowercase: Whether a trained vocabulary is lower-cased.
        max_length: Tokens in a sentence. Longer training sentences are cut, and counted.
        batch_size: Sentences in a step, over all devices and accumulated batches.
        mask_rate: The share of tokens that a masked model predicts.
        held_out: Distinct sentences kept out of training, at most a tenth of the corpus.
        workers: Processes that prepare the corpus. With none, one for each core.
        loader_workers: Processes that build batches ahead of the step.
        agreement: What the agreement test asks, such as `ADJ_Number`. With none, the rule's feature.
        paradigms: A UniMorph table for a CoNLL-U corpus. With none, forms come from the corpus.
        objective: `masked`, or `causal` for a model that reads from left to right.
        sham: Draw the order, the masks and the dropout from a third seed.
        layout: `wrapped` joins hard-wrapped lines into paragraphs, and with `lines` a line's end
            always ends a sentence. `auto` decides for each file.
        reading: Which version of reading text and training a vocabulary to use. A stored run
            keeps its own.
        interventions: In place of a rule, what an experiment's arm does to the text, as a list.
        language: A spaCy pipeline or `natasha`, for interventions that need annotation.
        reserved: Words that each get a token of their own, on top of a trained vocabulary.
    """

    def __init__(
        self,
        corpus: list[str] | str | None = None,
        treebank: str | None = None,
        encoding: str | None = None,
        rule: str | None = None,
        rate: float | None = None,
        analyser: str = "pymorphy3",
        seed: int | None = None,
        twin: bool = False,
        tokenizer: str | None = None,
        vocab_size: int = VOCAB_SIZE,
        lowercase: bool = True,
        max_length: int = 128,
        batch_size: int = 64,
        mask_rate: float = 0.2,
        held_out: int = HELD_OUT,
        workers: int | None = None,
        loader_workers: int = 0,
        agreement: str | None = None,
        paradigms: str | None = None,
        objective: ObjectiveName = "masked",
        sham: bool = False,
        layout: Layout = "auto",
        reading: int = READING,
        interventions: list[dict] | None = None,
        language: str | None = None,
        reserved: list[str] | None = None,
    ) -> None:
        super().__init__()
        seed = seed_or_global(seed)
        spoiling = Spoiling.of(rule or PAPER_RULE, rate, seed, analyser, paradigms, encoding)
        if objective not in MODEL_TYPES:
            raise UserError(f"data.objective is masked or causal, not {objective!r}.")
        if rule and interventions:
            raise UserError(
                "Give data.rule or data.interventions. A rule can be one of the latter."
            )
        if language and not interventions:
            raise UserError("data.language is for data.interventions, such as [{inflect: RULE}].")
        if reserved:
            require_trained_vocabulary(tokenizer)
        if not 0 < mask_rate <= 1:
            raise UserError(f"data.mask_rate must be above 0 and at most 1, not {mask_rate}.")
        for name, value, least in (
            ("vocab_size", vocab_size, 100),
            ("max_length", max_length, 4),
            ("batch_size", batch_size, 1),
            ("held_out", held_out, 1),
        ):
            if value < least:
                raise UserError(f"data.{name} must be at least {least}, not {value}.")
        self.corpus = [corpus] if isinstance(corpus, str) else list(corpus or [])
        self.treebank, self.encoding = treebank, encoding
        self.layout, self.reading = layout, reading
        self.interventions, self.language, self._changing_seed = interventions, language, seed
        self.spoiling, self.rate = spoiling if rule else None, spoiling.rate
        self.target = Target.named(agreement) if agreement else Target.of(spoiling.rule)
        self.paradigms, self.objective = paradigms, objective
        self.tokenizer, self.vocab_size, self.lowercase = tokenizer, vocab_size, lowercase
        self.reserved = reserved or []
        self.seed = seed + _TWIN_OFFSET * (twin + 2 * sham)
        self.max_length, self.batch_size = max_length, batch_size
        self.mask_rate, self.held_out = mask_rate, held_out
        self.workers, self.loader_workers = workers, loader_workers

    @property
    def synthetic(self) -> bool:
        """Whether the corpus is the synthetic one."""
        return not self.corpus

    @cached_property
    def agreement_treebank(self) -> Treebank:
        """The treebank of the agreement test."""
        path = self.treebank or synthetic_treebank()
        return _shared_treebank(path, self.encoding, str(treebank_hashes(path)))

    @property
    def materials(self) -> Materials:
        """What the run's measures may read."""
        return Materials(
            held_out=lambda: self.prepared.held_out,
            treebank=self._fitting_treebank,
            target=self.target,
            paradigms=self.paradigms,
            encoding=self.encoding,
            objective=self.objective,
            own_held_out=self._own_held_out,
            token_counts=lambda: self._unchanged_token_counts,
        )

    @cached_property
    def why_no_treebank(self) -> str | None:
        """The reason that no treebank suits the corpus, if none does. The synthetic one is Russian."""
        if self.treebank or self.synthetic:
            return None
        batches = self.sentences(self.check()).sample(_CENSUS_SENTENCES)
        cause = russian_census(text[:1000] for batch in batches for text in batch).why_not_russian()
        return cause and f"The corpus is not Russian ({cause}), and it has no treebank."

    def _fitting_treebank(self) -> Treebank:
        """Give a measure the treebank, unless that would be in another language than the corpus."""
        if self.why_no_treebank:
            raise UserError(f"{self.why_no_treebank} Give --treebank, in the corpus's language.")
        return self.agreement_treebank

    @cached_property
    def chain(self) -> Chain | None:
        """What the arm does to a sentence, if anything. A rule is a chain of one step."""
        specs = self.interventions
        if own := self.spoiling:
            specs = [
                {"inflect": {"rule": own.rule.name, "rate": own.rate, "analyser": own.analyser}}
            ]
        is_conllu = is_annotated(self._sources())
        setting = Setting(
            self._changing_seed, self.language, is_conllu, self.encoding, self.paradigms
        )
        return Chain(specs, setting) if specs else None

    def _own_held_out(self) -> list[OwnText | None]:
        """Give each held-out sentence as the arm changes it."""
        prepared = self.prepared
        if not isinstance(prepared.text, ChangedText):
            return [(text, None) for text in prepared.held_out]
        own = prepared.text.held_out()
        return [own[text] for text in prepared.held_out]

    @cached_property
    def _unchanged_token_counts(self) -> list[int]:
        """How often each token stands in the unchanged training text, which is alike for all arms."""
        own = self.prepared
        return prepare_tokens(
            own.sentences, own.definition, self.max_length, self.workers
        ).token_counts

    def _sources(self) -> list[Source]:
        """Find the corpus's files."""
        corpus = self.corpus or [str(synthetic_corpus())]
        return find_sources(corpus, self.encoding, self.layout, self.reading)

    def check(self) -> list[Source]:
        """Refuse what can be refused before the slow part, and return the corpus's sources."""
        sources = self._sources()
        annotated = is_annotated(sources)
        if annotated and self.spoiling and not self.treebank:
            raise UserError(
                "A CoNLL-U corpus needs a treebank in its language for the agreement test. Give "
                "--treebank, with sentences that the corpus doesn't have."
            )
        if self.spoiling:
            self.spoiling.check(annotated)
        return sources

    def provenance(self) -> dict[str, Any]:
        """Prepare the data, and say what a run's manifest should record of it."""
        # The user's treebank is read here, so that a fault in it is found before the long work.
        treebank = (
            self.agreement_treebank.hashes
            if self.treebank
            else treebank_hashes(synthetic_treebank())
        )
        return {
            "synthetic": self.synthetic,
            "inputs": {**self.prepared.hashes, "treebank": treebank},
            "seeds": {"data": self.seed, "spoiling": self.spoiling and self.spoiling.seed},
            "corpus": self._corpus_facts(),
        }

    def _corpus_facts(self) -> dict[str, Any]:
        """Give a manifest's `corpus`. An arm that does nothing but inflect has its `spoiling`."""
        facts, text = self.prepared.tokens.facts | {"spoiling": None}, self.prepared.text
        if not (self.chain and isinstance(text, ChangedText)):
            return facts
        first, *others = self.chain.steps
        if first.name == "inflect" and not others:
            facts["spoiling"] = first.intervention.spoiling.settings() | text.facts["words"]
        if self.spoiling:  # A rule moves no sentence, and its runs are known by their tokens alone.
            facts["fingerprint"] = facts["ids_hash"]
        return facts | {"changes": text.facts}

    def sentences(self, sources: list[Source]) -> Sentences:
        """Split the corpus. Plain text must be Russian if a rule spoils it, or the treebank is."""
        if is_annotated(sources):
            return prepare_sentences(sources, self.held_out, self.workers)
        russian = bool(self.spoiling or (self.treebank and is_russian(self.agreement_treebank)))
        return prepare_sentences(sources, self.held_out, self.workers, russian)

    @cached_property
    def prepared(self) -> Prepared:
        """The tokenizer, the tokens and the held-out text, made now or found in the cache."""
        sources = self.check()
        chain = self.chain
        given = load_tokenizer(self.tokenizer) if self.tokenizer else None
        is_causal = self.objective == "causal"
        if given and given.mask_token_id is None and not is_causal:
            raise UserError(
                f"{self.tokenizer} has no mask token. For a left-to-right model, set the objective "
                "to causal."
            )
        sentences = self.sentences(sources)
        tokenizer = given or load_tokenizer(
            str(train_wordpiece(sentences, self.vocab_size, self.lowercase, self.reserved))
        )
        tokenizer = left_to_right(tokenizer) if is_causal else tokenizer
        definition = (
            training_definition(tokenizer) if is_causal else tokenizer.backend_tokenizer.to_str()
        )
        known_as = value_hash(definition)
        definition = without_special_spellings(definition) if given else definition
        text: Sentences | ChangedText = sentences
        if chain:
            text = changed_text(sentences, chain, lambda: definition, self.workers)
            text.require_fit()
        tokens = prepare_tokens(text, definition, self.max_length, self.workers)
        candidates = zip(sentences.held_out, tokenize(tokenizer, sentences.held_out), strict=True)
        room = self.max_length - is_causal  # For the end-of-text token.
        held_out = [each for each, pieces in candidates if len(pieces.ids) <= room]
        if not held_out:
            raise UserError(f"No held-out sentence fits data.max_length={self.max_length}.")
        corpus = sorted([source.name, source.fingerprint] for source in sources)
        hashes: dict[str, Any] = {"corpus": corpus, "tokenizer": known_as}
        hashes |= self.spoiling.hashes() if self.spoiling else {}
        hashes |= (
            {"interventions": [["text", tokens.facts["fingerprint"]]]} if self.interventions else {}
        )
        return Prepared(tokenizer, tokens, held_out, hashes, definition, sentences, text)

    def epochs_after(self, steps: int) -> float:
        """Count the passes over the corpus. To Lightning the whole run is one epoch."""
        facts = self.prepared.tokens.facts
        return float(steps * self.batch_size / facts.get("places", facts["sentences"]))


def data_of(run: Path, **changes: Any) -> TrainingData:
    """Give what a stored run was trained on, and refuse if its inputs give other text now.

    `changes` take the place of the config's arguments.
    """
    manifest, config = read_manifest(run, "run") or {}, run / "config.yaml"
    if "corpus" not in manifest.get("inputs", {}) or not config.is_file():
        raise UserError(f"{run} is no folder of a pre-training run, such as STUDY/seed-0/good.")
    recipe = as_begun(Recipe.load([str(config)]), manifest)
    seed = manifest["seeds"]["data"] % _TWIN_OFFSET
    data = TrainingData(**recipe.get("data.init_args") | changes | {"seed": seed})
    now = json.loads(json.dumps({"inputs": data.prepared.hashes, "corpus": data._corpus_facts()}))
    for name, hashes in now["inputs"].items():
        if manifest["inputs"].get(name, hashes) != hashes:
            raise UserError(
                f"The {name} of {run} changed since it was trained. Restore the files that "
                f"{config} names."
            )
    require_same_text(run, manifest, now)
    return data


@lru_cache(1)
def _shared_treebank(path: str | Path, encoding: str | None, hashes: str) -> Treebank:
    """Read a treebank once for all the runs of a study, and again if its files have changed."""
    return read_treebank(path, encoding)
