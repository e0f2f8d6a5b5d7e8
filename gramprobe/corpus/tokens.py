"""The training sentences of one arm, tokenised and memory-mapped."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from gramprobe.cores import processes_for
from gramprobe.corpus.arrow_files import stored_columns
from gramprobe.corpus.by_words import ByWords, stops_at_spaces
from gramprobe.corpus.changed import ChangedText
from gramprobe.corpus.lockstep import Places
from gramprobe.corpus.parallel import in_order
from gramprobe.corpus.sentences import Sentences
from gramprobe.messages import progress_bar
from gramprobe.storage.atomic import write_json
from gramprobe.storage.cache import cached_folder
from gramprobe.storage.formats import read_json
from gramprobe.storage.hashing import value_hash

_CHUNK_SENTENCES = 5000


@dataclass(frozen=True)
class Tokens:
    """Tokenised sentences, end to end.

    Sentence `i` is `ids[offsets[i] : offsets[i + 1]]`, special tokens included. `places` is None
    where sentence `i` stands in place `i` of the unchanged corpus.
    """

    ids: np.ndarray
    starts_word: np.ndarray
    offsets: np.ndarray
    places: Places | None = None

    def __len__(self) -> int:
        """Count the sentences."""
        return len(self.offsets) - 1

    def places_of(self, sentences: np.ndarray) -> np.ndarray:
        """Give these sentences' places in the unchanged corpus. An added one gets -1."""
        if self.places is None:
            return sentences
        own = self.places.own
        at = np.minimum(own.searchsorted(sentences), len(own) - 1)
        return np.where(own[at] == sentences, self.places.own_places[at], -1)


@dataclass(frozen=True)
class TokenFolder:
    """A cached folder with one arm's tokens."""

    folder: Path

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Counts of `sentences`, `tokens` and `truncated` sentences, and the text's `fingerprint`.

        Changed text also has the number of `places`. Its fingerprint covers which sentence stands
        in which, and `ids_hash` is of the tokens alone.
        """
        return dict(read_json(self.folder / "facts.json"))

    @property
    def token_counts(self) -> list[int]:
        """How often each entry of the vocabulary stands in the text."""
        return list(read_json(self.folder / "token_counts.json"))

    def open(self) -> Tokens:
        """Map the tokens into memory."""
        kinds = {"ids": np.int32, "starts_word": np.bool_, "offsets": np.int64}
        arrays = (np.memmap(self.folder / name, kind, "r") for name, kind in kinds.items())
        ids, starts_word, offsets = map(np.asarray, arrays)
        places = self.facts.get("places")
        return Tokens(
            ids, starts_word, offsets, Places.open(self.folder, places) if places else None
        )


def encode(texts: list[str], tokenizer_json: str, max_length: int) -> tuple[Tokens, int]:
    """Tokenise sentences, and count those that were cut to `max_length`."""
    if by_words := _by_words(tokenizer_json, max_length):
        ids, starts_word, lengths, cut = by_words.encode(texts)
        return Tokens(ids, starts_word, np.cumsum([0, *lengths], dtype=np.int64)), cut
    encodings = _tokenizer(tokenizer_json, max_length).encode_batch(texts)
    words = np.array([-1 if w is None else w for each in encodings for w in each.word_ids])
    tokens = Tokens(
        ids=np.array([token for each in encodings for token in each.ids], np.int32),
        starts_word=(words < 0) | (np.diff(words, prepend=-1) != 0),
        offsets=np.cumsum([0, *map(len, encodings)], dtype=np.int64),
    )
    return tokens, sum(bool(each.overflowing) for each in encodings)


def characters_kept(text: str, tokenizer_json: str, max_length: int) -> int:
    """Count the characters at a sentence's start that training reads, once it is cut."""
    encoding = _tokenizer(tokenizer_json, max_length).encode(text)
    return int(max(stop for _, stop in encoding.offsets)) if encoding.overflowing else len(text)


def prepare_tokens(
    text: Sentences | ChangedText, tokenizer_json: str, max_length: int, workers: int | None
) -> TokenFolder:
    """Tokenise an arm's training sentences, or find that done in the cache."""

    def build(folder: Path) -> None:
        """Fill the cache's folder."""
        total = text.count
        chunks = stored_columns(text.training, _CHUNK_SENTENCES, only=("text", "ids"))
        work = partial(_encode_chunk, tokenizer_json, max_length)
        encoded = in_order(work, chunks, processes_for(total, workers), remembers=True)
        vocab_size = _tokenizer(tokenizer_json, max_length).get_vocab_size()
        facts = _join(encoded, total, vocab_size, folder)
        if isinstance(text, ChangedText):
            facts |= {"places": text.source.count, "ids_hash": facts["fingerprint"]}
            facts["fingerprint"] = value_hash([facts["ids_hash"], Places.write(text, folder)])
        write_json(folder / "facts.json", facts)

    inputs = [text.folder.name, tokenizer_json, max_length]
    return TokenFolder(cached_folder("tokens", inputs, build))


def _encode_chunk(
    tokenizer_json: str, max_length: int, columns: dict[str, Any]
) -> tuple[Tokens, int]:
    """Tokenise a chunk of sentences. One whose tokens were reordered has its ids already."""
    if not any(given := columns.get("ids", ())):
        return encode(columns["text"], tokenizer_json, max_length)
    texts = ["" if ids else text for text, ids in zip(columns["text"], given, strict=True)]
    tokens, truncated = encode(texts, tokenizer_json, max_length)
    # Each such sentence was encoded as nothing but the special tokens, and its ids go between them.
    tokenizer = _tokenizer(tokenizer_json, max_length)
    opening = tokenizer.encode("a").special_tokens_mask.index(0)
    room = max_length - tokenizer.num_special_tokens_to_add(False)
    kept = [(ids or [])[:room] for ids in given]
    lengths = np.array(list(map(len, kept)))
    at = np.repeat(tokens.offsets[:-1] + opening, lengths)
    filled = Tokens(
        ids=np.insert(tokens.ids, at, list(chain.from_iterable(kept))),
        starts_word=np.insert(tokens.starts_word, at, True),
        offsets=tokens.offsets + np.cumsum([0, *lengths]),
    )
    return filled, truncated + sum(len(ids or ()) > room for ids in given)


@cache
def _tokenizer(tokenizer_json: str, max_length: int) -> Tokenizer:
    """Build a tokenizer from its definition, once in each process."""
    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)
    tokenizer.encode_special_tokens = True  # "[SEP]" in a corpus is text.
    return tokenizer


@lru_cache(1)
def _by_words(tokenizer_json: str, max_length: int) -> ByWords | None:
    """Give the quicker way to a tokenizer's ids, if it has one."""
    tokenizer = _tokenizer(tokenizer_json, max_length)
    is_framed = 0 < tokenizer.num_special_tokens_to_add(False) < max_length
    return ByWords(tokenizer, max_length) if is_framed and stops_at_spaces(tokenizer_json) else None


def _join(
    chunks: Iterable[tuple[Tokens, int]], total: int, vocab_size: int, folder: Path
) -> dict[str, Any]:
    """Write the tokens of `total` sentences one after another, and give what was counted."""
    counts, digest = np.zeros(vocab_size, np.int64), hashlib.sha256()
    facts: dict[str, Any] = {"sentences": 0, "tokens": 0, "truncated": 0}
    with (
        (folder / "ids").open("wb") as ids,
        (folder / "starts_word").open("wb") as starts_word,
        (folder / "offsets").open("wb") as offsets,
        progress_bar(desc="Tokenising", total=total, unit=" sentences") as bar,
    ):
        offsets.write(np.int64(0).tobytes())
        for tokens, truncated in chunks:
            ids.write(tokens.ids.tobytes())
            digest.update(tokens.ids.tobytes())
            starts_word.write(tokens.starts_word.tobytes())
            offsets.write((tokens.offsets[1:] + facts["tokens"]).tobytes())
            counts += np.bincount(tokens.ids, minlength=vocab_size)
            facts["sentences"] += len(tokens)
            facts["tokens"] += len(tokens.ids)
            facts["truncated"] += truncated
            bar.update(len(tokens))
    write_json(folder / "token_counts.json", counts.tolist())
    return facts | {"fingerprint": digest.hexdigest()[:20]}
