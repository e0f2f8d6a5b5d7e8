"""Split a corpus into sentences, and those into a training and a held-out set."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
from razdel import sentenize

from gramprobe.corpus.arrow_files import BATCH_BYTES, evenly_spread, stored_tables
from gramprobe.corpus.sources import Source, is_annotated, numbered_lines
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.settings import russian_census
from gramprobe.messages import announce
from gramprobe.storage.atomic import write_json
from gramprobe.storage.cache import cached_folder
from gramprobe.storage.formats import read_json
from gramprobe.text.normalising import normalise, sentence_key
from gramprobe.workers import processes_for

_LINES = pa.schema([("text", pa.string())])
_SENTENCES = datasets.Features({"text": datasets.Value("string"), "key": datasets.Value("int64")})
_BATCH_CHARACTERS = BATCH_BYTES // 2
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Sentences:
    folder: Path

    @property
    def training(self) -> datasets.Dataset:
        return datasets.Dataset.from_file(str(self.folder / "training.arrow"))

    @property
    def held_out(self) -> list[str]:
        """Distinct sentences in a pseudo-random order, so that any first few are a sample."""
        return list(read_json(self.folder / "held_out.json"))

    def sample(self, most: int) -> Iterator[list[str]]:
        """Batches of at most `most` training sentences in all, evenly spread."""
        return evenly_spread(self.training, most)


def prepare_sentences(sources: Sequence[Source], held_out: int, workers: int | None) -> Sentences:
    # By name, so that siblings match however their users ordered the paths.
    sources = sorted(sources, key=lambda source: (source.name, source.fingerprint))
    inputs = [(source.fingerprint, getattr(source, "encoding", None)) for source in sources]

    def build(folder: Path) -> None:
        scratch = folder / "scratch"
        scratch.mkdir()
        if is_annotated(sources):
            sentences = _annotated(sources, scratch)
        else:
            sentences = _split(sources, scratch, workers)
        _hold_out(sentences, held_out, folder)
        shutil.rmtree(scratch)

    return Sentences(cached_folder("sentences", [inputs, held_out], build))


def _split(sources: Sequence[Source], scratch: Path, workers: int | None) -> datasets.Dataset:
    names = ", ".join(source.name for source in sources[:3]) + (", …" if sources[3:] else "")
    announce(f"Reading {names}")
    lines_written = 0
    with pa.ipc.new_stream(str(scratch / "lines.arrow"), _LINES) as writer:
        for batch in _batches(chain.from_iterable(source.lines() for source in sources)):
            writer.write_batch(pa.record_batch([batch], schema=_LINES))
            lines_written += len(batch)
    if not lines_written:
        raise UserError(f"The corpus {names} is empty: it has no words.")
    lines = datasets.Dataset.from_file(str(scratch / "lines.arrow"))
    sample = (line[:1000] for batch in evenly_spread(lines, 2000) for line in batch)
    russian_census(sample).require_russian(names)
    return lines.map(
        _sentences_of,
        batched=True,
        batch_size=200,
        remove_columns=["text"],
        features=_SENTENCES,
        num_proc=processes_for(len(lines), workers),
        cache_file_name=str(scratch / "sentences.arrow"),
        desc="Splitting sentences",
    )


def _annotated(sources: Sequence[Source], scratch: Path) -> datasets.Dataset:
    schema = pa.schema({"text": pa.string(), "annotation": pa.string(), "key": pa.int64()})
    lines = (line for line in numbered_lines(sources) if _LETTER.search(line.text))
    with pa.ipc.new_stream(str(scratch / "sentences.arrow"), schema) as writer:
        while batch := list(islice(lines, 1000)):
            _, texts, annotations = map(list, zip(*batch, strict=True))
            columns = [texts, annotations, list(map(sentence_key, texts))]
            writer.write_batch(pa.record_batch(columns, schema=schema))
    return datasets.Dataset.from_file(str(scratch / "sentences.arrow"))


def _batches(lines: Iterator[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for line in filter(_LETTER.search, lines):
        batch.append(line)
        size += len(line)
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _sentences_of(batch: dict[str, list[str]]) -> dict[str, list[Any]]:
    parts = (part.text for line in batch["text"] for part in sentenize(normalise(line)))
    texts = list(filter(_LETTER.search, parts))
    return {"text": texts, "key": [sentence_key(text) for text in texts]}


def _hold_out(sentences: datasets.Dataset, most: int, folder: Path) -> None:
    """Hold out the sentences with the lowest keys. Repeats share a key, so none stays behind."""
    lowest = np.empty(0, np.int64)
    for table in stored_tables(sentences):
        lowest = np.union1d(lowest, table["key"].to_numpy())[: most * 10]
    if len(lowest) < 2:
        raise UserError("The corpus needs at least two different sentences: one is held out.")
    last_held_out = lowest[max(len(lowest) // 10, 1) - 1]
    held_out: dict[int, str] = {}
    columns = [name for name in sentences.column_names if name != "key"]
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    with pa.ipc.new_stream(str(folder / "training.arrow"), schema) as writer:
        for table in stored_tables(sentences):
            is_held_out = table["key"].to_numpy() <= last_held_out
            kept = [table[name].filter(~is_held_out) for name in columns]
            writer.write_table(pa.table(kept, schema=schema))
            for row in table.filter(is_held_out).to_pylist():
                held_out.setdefault(row["key"], row["text"])
    write_json(folder / "held_out.json", [held_out[key] for key in sorted(held_out)])
