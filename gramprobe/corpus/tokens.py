"""The training sentences of one arm, spoiled, tokenised and memory-mapped."""

import json
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from gramprobe.corpus.arrow_files import stored_tables
from gramprobe.corpus.sentences import Sentences
from gramprobe.interventions.inflect.census import Census
from gramprobe.interventions.inflect.settings import Spoiling
from gramprobe.interventions.inflect.slots import Line
from gramprobe.languages.analyser import dictionary_version
from gramprobe.storage.atomic import write_json
from gramprobe.storage.cache import cached_folder
from gramprobe.storage.formats import read_json
from gramprobe.workers import processes_for


@dataclass(frozen=True)
class Tokens:
    """Sentence `i` is `ids[offsets[i] : offsets[i + 1]]`, special tokens included."""

    ids: np.ndarray
    starts_word: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1


@dataclass(frozen=True)
class TokenFolder:
    folder: Path

    @cached_property
    def facts(self) -> dict[str, Any]:
        """Counts of `sentences`, `tokens` and `truncated` sentences, and the `spoiling` census."""
        return dict(read_json(self.folder / "facts.json"))

    @property
    def token_counts(self) -> list[int]:
        return list(read_json(self.folder / "token_counts.json"))

    def open(self) -> Tokens:
        kinds = {"ids": np.int32, "starts_word": np.bool_, "offsets": np.int64}
        return Tokens(
            *(np.asarray(np.memmap(self.folder / name, kind, "r")) for name, kind in kinds.items())
        )


def encode(texts: list[str], tokenizer_json: str, max_length: int) -> tuple[Tokens, int]:
    """Tokenise sentences, and count those that were cut to `max_length`."""
    encodings = _tokenizer(tokenizer_json, max_length).encode_batch(texts)
    words = np.array([-1 if w is None else w for each in encodings for w in each.word_ids])
    tokens = Tokens(
        ids=np.array([token for each in encodings for token in each.ids], np.int32),
        starts_word=(words < 0) | (np.diff(words, prepend=-1) != 0),
        offsets=np.cumsum([0, *map(len, encodings)], dtype=np.int64),
    )
    return tokens, sum(bool(each.overflowing) for each in encodings)


def prepare_tokens(
    sentences: Sentences,
    tokenizer_json: str,
    max_length: int,
    spoiling: Spoiling | None,
    workers: int | None,
) -> TokenFolder:
    def build(folder: Path) -> None:
        training = sentences.training
        (folder / "scratch").mkdir()
        surveyed = spoiling and spoiling.surveyed(
            lambda: (
                line
                for table in stored_tables(training)
                for line in _lines(table.to_pydict(), repeat(0))
            ),
            "annotation" in training.column_names,
            folder / "scratch",
        )
        chunks = training.map(
            _encode_chunk,
            batched=True,
            with_indices=True,
            remove_columns=training.column_names,
            fn_kwargs={"encoding": (tokenizer_json, max_length), "spoiling": surveyed},
            num_proc=processes_for(len(training), workers),
            writer_batch_size=10,
            cache_file_name=str(folder / "scratch" / "chunks.arrow"),
            desc="Spoiling and tokenising" if spoiling else "Tokenising",
        )
        vocab_size = _tokenizer(tokenizer_json, max_length).get_vocab_size()
        _join(chunks, vocab_size, spoiling, folder)
        shutil.rmtree(folder / "scratch")

    rule = spoiling and [
        spoiling.settings() | spoiling.hashes(),
        dictionary_version(spoiling.analyser),
    ]
    inputs = [sentences.folder.name, tokenizer_json, max_length, rule]
    return TokenFolder(cached_folder("tokens", inputs, build))


@cache
def _tokenizer(tokenizer_json: str, max_length: int) -> Tokenizer:
    tokenizer = Tokenizer.from_str(tokenizer_json)
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)
    tokenizer.encode_special_tokens = True  # "[SEP]" in a corpus is text.
    return tokenizer


def _lines(batch: Mapping[str, list[str]], numbers: Iterable[int]) -> list[Line]:
    return list(map(Line, numbers, batch["text"], batch.get("annotation") or repeat(None)))


def _encode_chunk(
    batch: dict[str, list[str]],
    numbers: list[int],
    encoding: tuple[str, int],
    spoiling: Spoiling | None,
) -> dict[str, list[Any]]:
    texts, census = batch["text"], Census()
    if spoiling:
        texts, census = spoiling.spoil_lines(_lines(batch, numbers))
    tokens, truncated = encode(texts, *encoding)
    return {
        **{name: [array.tobytes()] for name, array in vars(tokens).items()},
        "truncated": [truncated],
        "census": [json.dumps(vars(census))],
    }


def _join(chunks: Any, vocab_size: int, spoiling: Spoiling | None, folder: Path) -> None:
    census, counts = Census(), np.zeros(vocab_size, np.int64)
    facts: dict[str, Any] = {"sentences": 0, "tokens": 0, "truncated": 0}
    with (
        (folder / "ids").open("wb") as ids,
        (folder / "starts_word").open("wb") as starts_word,
        (folder / "offsets").open("wb") as offsets,
    ):
        offsets.write(np.int64(0).tobytes())
        for chunk in (row for table in stored_tables(chunks) for row in table.to_pylist()):
            ends = np.frombuffer(chunk["offsets"], np.int64)[1:]
            ids.write(chunk["ids"])
            starts_word.write(chunk["starts_word"])
            offsets.write((ends + facts["tokens"]).tobytes())
            counts += np.bincount(np.frombuffer(chunk["ids"], np.int32), minlength=vocab_size)
            facts["sentences"] += len(ends)
            facts["tokens"] += int(ends[-1])
            facts["truncated"] += chunk["truncated"]
            met = json.loads(chunk["census"])
            census.add(Census(Counter(met["counts"]), met["examples"]))
    if spoiling:
        spoiling.require_matches(census)
    facts["spoiling"] = spoiling and {**spoiling.settings(), **census.summary()}
    write_json(folder / "facts.json", facts)
    write_json(folder / "token_counts.json", counts.tolist())
