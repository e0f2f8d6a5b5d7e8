"""Find out which sentences stand in the text that an arm is trained on."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gramprobe.corpus.arrow_files import stored_tables
from gramprobe.corpus.sentences import Sentences
from gramprobe.reading.normalising import normalise, sentence_key
from gramprobe.reading.scripts import is_cyrillic
from gramprobe.reading.sentence_splitting import split_sentences
from gramprobe.storage.cache import cached_folder

if TYPE_CHECKING:
    from gramprobe.corpus.changed import ChangedText

_BLANK = sentence_key("")
# A study looks for the same tests in each arm's text. BLiMP has 134,000.
_REMEMBERED_TESTS = 200_000


def among_training(text: "Sentences | ChangedText", tests: Iterable[str]) -> set[str]:
    """Give those of the tests that an arm reads, whatever their capitals and punctuation.

    A test that the corpus would have split counts if all its parts are there.
    """
    ways = [(test, keys) for test in set(tests) for keys in _ways_to_split(test)]
    every = np.array([key for _, keys in ways for key in keys], np.int64)
    known = set(every[_are_among(every, _sorted_keys(text))].tolist())
    return {test for test, keys in ways if keys <= known}


@lru_cache(_REMEMBERED_TESTS)
def _ways_to_split(test: str) -> tuple[frozenset[int], ...]:
    """Give the keys of a text's sentences, for each way in which some file would split it."""
    whole = normalise(test)
    splits = {(whole,), *(tuple(split_sentences(whole, cyrillic)) for cyrillic in (True, False))}
    return tuple(filter(None, (frozenset(map(sentence_key, split)) - {_BLANK} for split in splits)))


@lru_cache(4096)
def keys_within(passage: str) -> frozenset[int]:
    """Give the key of a normalised passage, and those of the sentences that it is made of."""
    parts = {passage, *split_sentences(passage, is_cyrillic(passage))}
    return frozenset(map(sentence_key, parts))


def _are_among(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Tell of each key whether it is one of the sorted known ones."""
    if not len(known):
        return np.zeros(len(keys), bool)
    return np.asarray(keys == known[np.minimum(known.searchsorted(keys), len(known) - 1)])


def _sorted_keys(text: "Sentences | ChangedText") -> np.ndarray:
    """Give the distinct keys of the training sentences, from the cache if they are there."""
    unchanged = None
    if not isinstance(text, Sentences) and text.facts["has_new_text"]:
        unchanged = _sorted_keys(text.source)  # Any other line may be several sentences.

    def build(folder: Path) -> None:
        """Fill the cache's folder."""
        keys = [np.empty(0, np.int64)]
        for table in stored_tables(text.training):
            texts = table["text"].to_pylist()
            keys.append(np.fromiter(map(sentence_key, texts), np.int64))
            if unchanged is not None:
                new = np.flatnonzero(~_are_among(keys[-1], unchanged))
                keys.append(
                    np.fromiter((k for at in new for k in keys_within(texts[at])), np.int64)
                )
        np.save(folder / "keys.npy", np.unique(np.concatenate(keys)))

    folder = cached_folder("sentence-keys", text.folder.name, build)
    return np.asarray(np.load(folder / "keys.npy"))
