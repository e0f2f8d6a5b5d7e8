"""A corpus as sentences, with some set aside for testing."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gramprobe.cores import processes_for
from gramprobe.corpus.arrow_files import (
    BATCH_BYTES,
    evenly_spread,
    stored_columns,
    stored_schema,
    stored_tables,
)
from gramprobe.corpus.parallel import in_order
from gramprobe.corpus.sources import (
    Source,
    is_annotated,
    numbered_lines,
    require_text_columns,
)
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.spoiling import russian_census
from gramprobe.messages import announce, caution, gathered_cautions, progress_bar
from gramprobe.reading.normalising import normalise, sentence_key
from gramprobe.reading.paragraphs import paragraphs, unwrapped
from gramprobe.reading.scripts import is_cyrillic
from gramprobe.reading.sentence_splitting import split_sentences
from gramprobe.reading.wrapping import wrapping_of
from gramprobe.storage.atomic import write_json
from gramprobe.storage.cache import cached_folder, is_cached
from gramprobe.storage.formats import read_json
from gramprobe.storage.old_readings import quirks_of

HELD_OUT = 2000
VOCAB_SIZE = 1024
# Part of the cache's key. Raise it when the same files come to give other sentences or annotation.
READING_VERSION = 4
_LINES = pa.schema({"text": pa.string(), "cyrillic": pa.bool_()})
_SENTENCES = pa.schema({"text": pa.string(), "key": pa.int64()})
_BATCH_CHARACTERS = BATCH_BYTES // 2
_CHUNK_LINES = 500
_CENSUS_LINES = 2000
_SCRIPT_LINES = 200
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Sentences:
    """A cached folder with a corpus's training sentences and its held-out ones."""

    folder: Path

    @property
    def training(self) -> Path:
        """The Arrow file of training sentences: their `text`, and any `annotation`."""
        return self.folder / "training.arrow"

    @property
    def set_aside(self) -> Path:
        """The Arrow file of every held-out occurrence, in the corpus's order.

        It has the columns of `training`, and `before`: how many training sentences precede it.
        """
        return self.folder / "set_aside.arrow"

    @property
    def reading(self) -> int:
        """Which reading gave these sentences. Their vocabulary is trained to match."""
        return int(read_json(self.folder / "reading.json")["reading"])

    @property
    def doubts(self) -> list[str]:
        """What the user should know of the guesses that reading made, such as an encoding."""
        return list(read_json(self.folder / "reading.json")["doubts"])

    @property
    def count(self) -> int:
        """The number of training sentences."""
        return int(read_json(self.folder / "count.json"))

    @property
    def held_out(self) -> list[str]:
        """Distinct sentences in a pseudo-random order, so that any first few are a sample."""
        return list(read_json(self.folder / "held_out.json"))

    def sample(self, most: int) -> Iterator[list[str]]:
        """Yield batches of at most `most` training sentences in all, evenly spread."""
        return evenly_spread(self.training, self.count, most)


def prepare_sentences(
    sources: Sequence[Source], held_out: int, workers: int | None, russian: bool = False
) -> Sentences:
    """Split a corpus into sentences and hold some out, or find that done in the cache.

    With `russian`, plain text in another language is refused.
    """
    # By name, so that siblings match however their users ordered the paths.
    sources = sorted(sources, key=lambda source: (source.name, source.fingerprint))
    inputs = [(s.fingerprint, getattr(s, "encoding", None), s.layout, s.reading) for s in sources]
    annotated = is_annotated(sources)

    def build(folder: Path) -> None:
        """Fill the cache's folder."""
        sentences = folder / "scratch" / "sentences.arrow"
        sentences.parent.mkdir()
        with gathered_cautions() as doubts:
            if annotated:
                _write_annotated(sources, sentences)
            else:
                _write_split(sources, sentences, workers, russian)
        write_json(folder / "reading.json", {"reading": sources[0].reading, "doubts": doubts})
        _hold_out(sentences, held_out, folder)
        shutil.rmtree(sentences.parent)

    key = [READING_VERSION, inputs, annotated, held_out]
    was_cached = is_cached("sentences", key)
    prepared = Sentences(cached_folder("sentences", key, build))
    if russian and not annotated:  # A run that takes any language may have filled the cache.
        sample = prepared.sample(_CENSUS_LINES)
        # The entry is made only if the check passes, and then spares every run from repeating it.
        cached_folder("russian", prepared.folder.name, lambda _: _require_russian(sample, sources))
    for doubt in prepared.doubts if was_cached else ():
        caution(doubt)
    return prepared


def passages(source: Source) -> Iterator[str]:
    """Yield a source's lines, joined into paragraphs where they are hard-wrapped.

    No sentence spans two passages.
    """
    if source.layout == "lines":
        return source.lines()
    if source.layout == "auto" and not quirks_of(source.reading).one_layout_a_file:
        return unwrapped(source.lines(apart=True), source.name)
    wrapping, throughout = wrapping_of(source.lines(apart=True)), source.layout == "wrapped"
    if throughout or wrapping.is_wrapped:
        return paragraphs(source.lines(apart=True), wrapping, throughout)
    return source.lines()


def _names(sources: Sequence[Source]) -> str:
    """Name a corpus by its first few sources."""
    more = f" and {len(sources) - 5:,} more" if sources[5:] else ""
    return ", ".join(source.name for source in sources[:5]) + more


def _require_russian(sample: Iterator[list[str]], sources: Sequence[Source]) -> None:
    """Refuse a corpus whose sample is not Russian."""
    census = russian_census(line[:1000] for batch in sample for line in batch)
    census.require_russian(_names(sources))


def _write_split(sources: Sequence[Source], file: Path, workers: int | None, russian: bool) -> None:
    """Write the sentences of plain text with their keys."""
    names = _names(sources)
    require_text_columns(sources)
    announce(f"Reading {names}")
    lines, count = file.with_name("lines.arrow"), 0
    with pa.OSFile(str(lines), "w") as sink, pa.ipc.new_stream(sink, _LINES) as writer:
        for source in sources:
            for batch in _batches(passages(source)):
                cyrillic = quirks_of(source.reading).all_russian or _is_cyrillic(batch)
                writer.write_batch(pa.record_batch([batch, [cyrillic] * len(batch)], schema=_LINES))
                count += len(batch)
    if not count:
        raise UserError(f"The corpus {names} is empty: it has no words.")
    if russian:
        _require_russian(evenly_spread(lines, count, _CENSUS_LINES), sources)
    chunks = stored_columns(lines, _CHUNK_LINES)
    with (
        pa.OSFile(str(file), "w") as sink,
        pa.ipc.new_stream(sink, _SENTENCES) as writer,
        progress_bar(desc="Splitting sentences", total=count, unit=" lines") as bar,
    ):
        for read, texts, keys in in_order(_sentences_of, chunks, processes_for(count, workers)):
            writer.write_batch(pa.record_batch([texts, keys], schema=_SENTENCES))
            bar.update(read)


def _write_annotated(sources: Sequence[Source], file: Path) -> None:
    """Write the sentences of CoNLL-U files with their annotation and their keys."""
    schema = pa.schema({"text": pa.string(), "annotation": pa.string(), "key": pa.int64()})
    lines = (line for line in numbered_lines(sources) if _LETTER.search(line.text))
    with pa.OSFile(str(file), "w") as sink, pa.ipc.new_stream(sink, schema) as writer:
        while batch := list(islice(lines, 1000)):
            _, texts, annotations = map(list, zip(*batch, strict=True))
            columns = [texts, annotations, list(map(sentence_key, texts))]
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _batches(lines: Iterator[str]) -> Iterator[list[str]]:
    """Gather the lines that have a letter into lists of a bounded size."""
    batch, size = [], 0
    for line in filter(_LETTER.search, lines):
        batch.append(line)
        size += len(line)
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _is_cyrillic(lines: list[str]) -> bool:
    """Judge the script of some lines by a sample."""
    return is_cyrillic("".join(line[:200] for line in lines[:: len(lines) // _SCRIPT_LINES + 1]))


def _sentences_of(chunk: dict[str, list[Any]]) -> tuple[int, list[str], list[int]]:
    """Split lines into sentences, and return the number of lines, the sentences and their keys."""
    lines = list(zip(chunk["text"], chunk["cyrillic"], strict=True))
    parts = (part for line, script in lines for part in split_sentences(normalise(line), script))
    texts = list(filter(_LETTER.search, parts))
    return len(lines), texts, [sentence_key(text) for text in texts]


def _hold_out(sentences: Path, most: int, folder: Path) -> None:
    """Hold out the sentences with the lowest keys. Repeats share a key, so none stays behind."""
    lowest = np.empty(0, np.int64)
    for table in stored_tables(sentences):
        lowest = np.union1d(lowest, table["key"].to_numpy())[: most * 10]
    if len(lowest) < 2:
        raise UserError("The corpus needs at least two different sentences: one is held out.")
    last_held_out = lowest[max(len(lowest) // 10, 1) - 1]
    held_out: dict[int, str] = {}
    columns = [name for name in stored_schema(sentences).names if name != "key"]
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    aside_schema = schema.append(pa.field("before", pa.int64()))
    files, count = Sentences(folder), 0
    with (
        pa.OSFile(str(files.training), "w") as sink,
        pa.ipc.new_stream(sink, schema) as writer,
        pa.OSFile(str(files.set_aside), "w") as aside_sink,
        pa.ipc.new_stream(aside_sink, aside_schema) as aside_writer,
    ):
        for table in stored_tables(sentences):
            is_held_out = table["key"].to_numpy() <= last_held_out
            kept = [table[name].filter(~is_held_out) for name in columns]
            writer.write_table(pa.table(kept, schema=schema))
            aside = [table[name].filter(is_held_out) for name in columns]
            before = count + np.cumsum(~is_held_out, dtype=np.int64)[is_held_out]
            aside_writer.write_table(pa.table([*aside, before], schema=aside_schema))
            count += len(kept[0])
            for row in table.filter(is_held_out).to_pylist():
                held_out.setdefault(row["key"], row["text"])
    write_json(folder / "count.json", count)
    write_json(folder / "held_out.json", [held_out[key] for key in sorted(held_out)])
