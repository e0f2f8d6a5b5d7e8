"""A model's row for each item of a paradigm: a pair, or SyntaxGym's regions and predictions."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import and_
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gramprobe.errors import UserError
from gramprobe.measures.comparison import TOO_LONG, pair_rows, pair_scores
from gramprobe.measures.pairs import Paradigm
from gramprobe.measures.suites.formulas import (
    Operation,
    Region,
    comparisons_in,
    regions_in,
    value_of,
    worked_out,
)
from gramprobe.measures.suites.syntaxgym import RegionItem
from gramprobe.models.language_model import LanguageModel
from gramprobe.models.scorers import Request, log_likelihoods
from gramprobe.models.tokenising import Pieces
from gramprobe.reading.normalising import normalise
from gramprobe.reading.texts import glue_punctuation, join_regions, owning_spans
from gramprobe.storage.cache import read_array, write_array
from gramprobe.storage.formats import FORMATS
from gramprobe.storage.hashing import value_hash
from gramprobe.storage.tables import Row, beside

Work = Callable[[Sequence[Any]], list[Any]]
# `run(work, items)` gives `work(items)`, perhaps from several devices or from an earlier run.
Runner = Callable[[Work, Sequence[Any]], list[Any]]


@dataclass(frozen=True)
class _Sentence:
    """A condition's text, its tokens, and the positions of each region's tokens."""

    text: str
    pieces: Pieces
    positions: Mapping[int | None, list[int]]

    def tokens(self, region: int | None = None) -> list[int]:
        """List the tokens of a region, or of the whole sentence."""
        return [self.pieces.ids[at] for at in self.positions[region]]


_Conditions = Mapping[str, _Sentence]


def region_surprisals(
    model: LanguageModel,
    predictions: Sequence[Operation],
    within_word: bool,
    items: Sequence[RegionItem],
) -> list[list[float]]:
    """Give each item's bits at the regions that the predictions read, or NaN if it is unsound."""
    regions, requests, sound = _regions_read(predictions), [], []
    for number, item in enumerate(items):
        sentences = _sentences(model, item)
        if not _flaw(model, predictions, sentences):
            sound.append(number)
            for region in regions:
                sentence = sentences[region.condition]
                requests.append(Request(sentence.pieces, sentence.positions[region.number]))
    sums = log_likelihoods(model, requests, within_word)
    if not np.isfinite(sums).all():
        raise UserError("The model gives scores that are not numbers: its training diverged.")
    bits = np.full((len(items), len(regions)), np.nan)
    bits[sound] = -sums.reshape(len(sound), len(regions)) / math.log(2)
    return list(bits.tolist())


def region_rows(
    model: LanguageModel, paradigm: Paradigm, surprisals: Sequence[Sequence[float]]
) -> list[Row]:
    """Give a row for each item, which passes if all the predictions hold."""
    predictions, regions = paradigm.predictions, _regions_read(paradigm.predictions)
    items = [_sentences(model, item) for item in paradigm.items]
    rarity, rows = _token_rarity(model, items), []
    for sentences, bits in zip(items, surprisals, strict=True):
        flaw = _flaw(model, predictions, sentences)
        text = sentences[regions[0].condition].text
        row: Row = {"text": text, "score": None, "baseline": None, "left_out": flaw}
        if not flaw:
            found = dict(zip(regions, bits, strict=True)).__getitem__
            blind = {r: rarity[sentences[r.condition].tokens(r.number)].sum() for r in regions}
            outcomes = [value_of(claim, found) for claim in predictions]
            row |= {
                "score": math.prod(outcomes),
                "baseline": math.prod(value_of(claim, blind.__getitem__) for claim in predictions),
                "comparisons": " & ".join(worked_out(claim, found) for claim in predictions),
            }
            if len(outcomes) > 1:
                row |= {f"prediction_{n}": outcome for n, outcome in enumerate(outcomes, 1)}
        rows.append(row)
    return rows


def _regions_read(predictions: Sequence[Operation]) -> list[Region]:
    """List each region that the predictions read, once."""
    return list(dict.fromkeys(region for claim in predictions for region in regions_in(claim)))


def _sentences(model: LanguageModel, item: RegionItem) -> _Conditions:
    """Join and tokenise each of an item's conditions."""
    sentences = {}
    for name, regions in item.conditions.items():
        text, spans = join_regions([glue_punctuation(normalise(r)) for r in regions.values()])
        [pieces] = model.pieces([text])
        own = pieces.within()
        owners = owning_spans([pieces.offsets[at] for at in own], spans)
        positions: dict[int | None, list[int]] = {None: own}
        for place, number in enumerate(regions):
            positions[number] = [at for at, n in zip(own, owners, strict=True) if n == place]
        sentences[name] = _Sentence(text, pieces, positions)
    return sentences


def _flaw(
    model: LanguageModel, predictions: Sequence[Operation], sentences: _Conditions
) -> str | None:
    """Say why an item's outcome would mean nothing, or None if it is sound."""
    for comparison in (each for claim in predictions for each in comparisons_in(claim)):
        regions = list(regions_in(comparison))
        compared = [sentences[name] for name in {region.condition for region in regions}]
        critical = [t for r in regions for t in sentences[r.condition].tokens(r.number)]
        if not all(sentence.tokens() for sentence in compared):
            return "an empty sentence"
        if compared[1:] and len({sentence.text for sentence in compared}) == 1:
            return "identical sentences"
        if compared[1:] and len({tuple(sentence.tokens()) for sentence in compared}) == 1:
            return "tokenised alike"
        if regions and not critical and comparison.operator != "=":
            return "empty critical regions"
        if model.tokenizer.unk_token_id in critical:
            return "an unknown critical word"
        if any(len(sentence.pieces.ids) > model.max_length for sentence in compared):
            return TOO_LONG
    return None


def _token_rarity(model: LanguageModel, items: Sequence[_Conditions]) -> np.ndarray:
    """Give each token's surprisal in bits, under a model that knows only frequencies."""
    counts = np.ones(len(model.tokenizer))
    if model.token_counts:
        counts += model.token_counts
    else:
        # Without the training text, count what all conditions share: that can't tell the answer.
        for sentences in items:
            shared = reduce(and_, (Counter(each.tokens()) for each in sentences.values()))
            np.add.at(counts, list(shared.elements()), 1)
    return np.asarray(-np.log2(counts / counts.sum()))


def paradigm_rows(
    model: LanguageModel,
    paradigm: Paradigm,
    within_word: bool,
    run: Runner,
    progress: bool = False,
    score: str = "accuracy",
) -> list[Row]:
    """Score a paradigm's items. One that is degenerate has no `score`, and says why."""
    model, items = model.remembering(), paradigm.items
    if score == "slor" and not model.token_counts:
        raise UserError(
            "SLOR needs the frequencies of tokens, and this model doesn't carry those of its "
            "training text. Give a text to count them in as --frequencies."
        )
    if paradigm.predictions:
        surprisals = run(
            partial(region_surprisals, model, paradigm.predictions, within_word), items
        )
        rows = region_rows(model, paradigm, surprisals)
    else:
        work = partial(pair_scores, model, progress=progress, within_word=within_word)
        rows = pair_rows(model, items, run(work, items), score)
    labels = {"suite": paradigm.suite, "phenomenon": paradigm.phenomenon} if paradigm.suite else {}
    return [
        beside(
            {"task": paradigm.task, "item": item.number, **row, **labels}
            | ({"file": item.file, "line": item.line} if item.file or labels else {}),
            item.columns,
        )
        for item, row in zip(items, rows, strict=True)
    ]


class KeptScores:
    """A folder of one model's scores, each file named by a hash of all that it depends on."""

    def __init__(self, folder: Path, model: LanguageModel, within_word: bool) -> None:
        self._folder = folder
        self._scorer = [FORMATS["cache"], model.cache_key(), _head_hash(model), within_word]

    def runner(self, paradigm: Paradigm) -> Runner:
        """Give a runner that scores a paradigm only if its scores aren't in the folder."""
        inputs = [self._scorer, repr(paradigm.predictions), [i.spelling for i in paradigm.items]]
        file = self._folder / f"{value_hash(inputs)}.npy"

        def run(work: Work, items: Sequence[Any]) -> list[Any]:
            """Read the scores, or compute and keep them."""
            if (scores := read_array(file)) is None:
                write_array(file, scores := np.array(work(items)))
            return list(scores.tolist())

        return run


def _head_hash(model: LanguageModel) -> str:
    """Hash the weights above the last layer, which a model's cache key leaves out."""
    below, digest = set(map(id, model.network.base_model.parameters())), hashlib.sha256()
    for weight in model.network.parameters():
        if id(weight) not in below and not weight.is_meta:
            digest.update(weight.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
