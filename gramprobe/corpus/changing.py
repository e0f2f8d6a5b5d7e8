"""Put a corpus through an arm's steps, one pass for each, and keep held-out text out of the result."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import count, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gramprobe.collector import uncollected
from gramprobe.cores import processes_for
from gramprobe.corpus.arrow_files import stored_columns
from gramprobe.corpus.lookup import keys_within
from gramprobe.corpus.parallel import in_order
from gramprobe.corpus.sentences import Sentences
from gramprobe.interventions.chain import Chain
from gramprobe.interventions.inflect.census import EXAMPLES, Census
from gramprobe.interventions.intervention import Corpus, Portion, Sentence
from gramprobe.interventions.step import Step
from gramprobe.interventions.units import text_size
from gramprobe.messages import progress_bar
from gramprobe.reading.normalising import sentence_key
from gramprobe.storage.hashing import text_number
from gramprobe.storage.old_readings import quirks_of

PARTS = ("training", "set_aside")
_IDS = pa.list_(pa.int32())
_FINISHED = pa.schema({"text": pa.string(), "place": pa.int64(), "added": pa.bool_(), "ids": _IDS})
_BETWEEN_STEPS = _FINISHED.append(pa.field("copy", pa.int64())).append(
    pa.field("annotation", pa.string())
)
_CHUNK_SENTENCES = 5000
_CANDIDATES = 100
_EXAMPLE_CHARACTERS = range(20, 121)
_Change = tuple[str | None, str | None]


@dataclass
class Tally:
    """What one step did to some sentences.

    Its `counts` are of the sentences that it `changed`, of the `lost_words` in those it removed, and
    of changes into held-out text that were `kept_out` or `let_in`. The last step also compares its
    text with the corpus: that gives `sentences`, `rewritten`, `removed`, `added` and the `examples`.
    """

    counts: Counter[str] = field(default_factory=Counter)
    census: Census = field(default_factory=Census)
    examples: list[_Change] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        """Add a later part of the corpus. The examples kept are a fixed sample of each kind."""
        self.counts.update(other.counts)
        self.census.add(other.census)
        self.examples = _chosen([*self.examples, *other.examples])


class _Chunk(NamedTuple):
    """Some places of the corpus: its own columns there, and those that the last step left."""

    places: range
    unchanged: dict[str, list[Any]]
    so_far: dict[str, list[Any]] | None

    def sentences(self) -> list[Sentence]:
        """Give the sentences as they stand so far."""
        if (columns := self.so_far) is None:
            annotations = self.unchanged.get("annotation") or repeat(None)
            places = count(self.places.start)
            return list(map(Sentence, self.unchanged["text"], places, repeat(0), annotations))
        fields = (columns[name] for name in ("text", "place", "copy", "annotation", "ids"))
        return list(map(Sentence, *fields))


def write_changes(
    sentences: Sentences,
    chain: Chain,
    tokenizer: Callable[[], str],
    folder: Path,
    scratch: Path,
    workers: int | None,
) -> dict[str, list[Tally]]:
    """Write an Arrow file for each of the `PARTS` into a folder, and give each step's tally of it."""
    held_out = frozenset(map(sentence_key, sentences.held_out))
    undoes_rewrites = not quirks_of(sentences.reading).rewrites_into_held_out
    tallies: dict[str, list[Tally]] = {part: [] for part in PARTS}
    so_far: Path | None = None
    for number, step in enumerate(chain.steps):
        is_last = step is chain.steps[-1]
        (into := folder if is_last else scratch / str(number)).mkdir(exist_ok=True)
        # A user's code may keep state, and needn't survive being sent to another process.
        processes = None if step.user_path else processes_for(sentences.count, workers)
        change = _change_chunk if step.user_path else _change_uncollected
        with _random_state_kept():
            given = partial(_training_sentences, sentences, so_far)
            step.survey(Corpus(given, sentences.count, scratch, tokenizer))
            for part in PARTS:
                is_training = part == "training"
                banned = held_out if is_training else frozenset()
                work = partial(change, step, banned, undoes_rewrites, is_last)
                chunks = _chunks(sentences, part, so_far)
                done = in_order(work, chunks, processes if is_training else None, remembers=True)
                schema = _FINISHED if is_last else _BETWEEN_STEPS
                total = sentences.count * is_training
                tallies[part].append(_write(done, into / f"{part}.arrow", schema, total))
        so_far = into
    return tallies


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """Restore the global generators after the block, since a user's function has them seeded."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _chunks(sentences: Sentences, part: str, so_far: Path | None) -> Iterator[_Chunk]:
    """Yield a part's chunks. The folder `so_far` has a batch for each, from the step before."""
    first = 0 if part == "training" else sentences.count
    earlier = _batches(so_far / f"{part}.arrow") if so_far else repeat(None)
    unchanged = stored_columns(getattr(sentences, part), _CHUNK_SENTENCES)
    for columns, changed in zip(unchanged, earlier, strict=bool(so_far)):
        yield _Chunk(range(first, first := first + len(columns["text"])), columns, changed)


def _batches(file: Path) -> Iterator[dict[str, list[Any]]]:
    """Yield an Arrow file's batches as they were written, empty ones too."""
    with pa.OSFile(str(file)) as source:
        yield from (batch.to_pydict() for batch in pa.ipc.open_stream(source))


def _training_sentences(sentences: Sentences, so_far: Path | None) -> Iterator[Sentence]:
    """Yield the training sentences as the steps so far have left them."""
    for chunk in _chunks(sentences, "training", so_far):
        yield from chunk.sentences()


def _write(
    done: Iterator[tuple[pa.RecordBatch, Tally]], file: Path, schema: pa.Schema, total: int
) -> Tally:
    """Write a pass's batches, and add up their tallies. A `total` of places gives it a progress bar."""
    whole = Tally()
    with (
        pa.OSFile(str(file), "w") as sink,
        pa.ipc.new_stream(sink, schema) as writer,
        progress_bar(desc="Changing", total=total, unit=" sentences")
        if total
        else nullcontext() as bar,
    ):
        for batch, tally in done:
            writer.write_batch(batch)
            whole.add(tally)
            if bar is not None:
                bar.update(tally.counts["places"])
    return whole


def _change_chunk(
    step: Step, held_out: frozenset[int], undoes_rewrites: bool, is_last: bool, chunk: _Chunk
) -> tuple[pa.RecordBatch, Tally]:
    """Put a chunk through a step, and count what became of its sentences."""
    given, portion = chunk.sentences(), Portion(chunk.places)
    before = {(each.place, each.copy): each for each in given}
    tally = Tally(Counter(places=len(chunk.places)), portion.census)
    kept, undone = [], []
    for new in step.apply(given, portion):
        old = before.pop((new.place, new.copy), None)
        if new is old:
            kept.append(new)
            continue
        if new != old and held_out and _brings_in(held_out, new, old, step):
            if not (undoes_rewrites or step.writes_new_text):
                tally.counts["let_in"] += 1
            elif old is None or step.may_remove:
                # Left as it was, a sentence could keep just what the user's code is to take out.
                tally.counts.update(kept_out=1, changed=old is not None)
                tally.counts["lost_words"] += 0 if old is None else text_size(old)
                continue
            else:
                tally.counts["kept_out"] += 1
                undone.append(new := old)
        tally.counts["changed"] += new != old
        kept.append(new)
    tally.counts.update(changed=len(before), lost_words=sum(map(text_size, before.values())))
    if undone and portion.census.counts:
        step.apply(undone, again := Portion(chunk.places))
        portion.census.undo(again.census)
    if is_last:
        _compare_with_corpus(kept, chunk, tally)
    return _batch(kept, _FINISHED if is_last else _BETWEEN_STEPS), tally


def _change_uncollected(*arguments: Any) -> tuple[pa.RecordBatch, Tally]:
    """Change a chunk with the collector paused. Our own steps leave it little to free."""
    with uncollected():
        return _change_chunk(*arguments)


def _brings_in(held_out: frozenset[int], new: Sentence, old: Sentence | None, step: Step) -> bool:
    """Tell whether a changed sentence is a held-out one, has gained one, or is a line of one."""
    if not step.writes_new_text:
        return sentence_key(new.decoded or new) in held_out
    found = held_out & (keys_within(str(new)) | new.fragment_of)
    return bool(found) and (old is None or not found <= keys_within(str(old)))


def _compare_with_corpus(changed: list[Sentence], chunk: _Chunk, tally: Tally) -> None:
    """Count what all the steps have made of a chunk, and pick examples."""
    own = {each.place: each for each in changed if not each.copy}
    changes: list[_Change] = [(None, str(each)) for each in changed if each.copy]
    tally.counts.update(sentences=len(changed), added=len(changes))
    for place, old in zip(chunk.places, chunk.unchanged["text"], strict=True):
        new = own.get(place)
        if new is None or new != old or new.ids is not None:
            tally.counts["removed" if new is None else "rewritten"] += 1
            changes.append((old, new and str(new)))
    tally.examples = _chosen(changes)


def _batch(sentences: list[Sentence], schema: pa.Schema) -> pa.RecordBatch:
    """Turn sentences into columns."""
    columns: dict[str, list[Any]] = {
        "text": list(map(str, sentences)),
        "added": [bool(each.copy) for each in sentences],
    }
    for name in set(schema.names) - set(columns):
        columns[name] = [getattr(each, name) for each in sentences]
    return pa.record_batch([columns[name] for name in schema.names], schema=schema)


def _chosen(changes: list[_Change]) -> list[_Change]:
    """Pick a few changes of a readable length, taking rewritten, removed and added ones in turn."""
    kinds: dict[tuple[bool, bool], list[Any]] = {}
    for before, after in dict.fromkeys(changes[:: len(changes) // _CANDIDATES + 1]):
        shown = str(before or after)
        rank = len(shown) not in _EXAMPLE_CHARACTERS, text_number(shown)
        kinds.setdefault((before is None, after is None), []).append((rank, (before, after)))
    turns = [
        (turn, kind, change)
        for kind, ranked in kinds.items()
        for turn, (_, change) in enumerate(sorted(ranked)[:EXAMPLES])
    ]
    return [change for *_, change in sorted(turns)[:EXAMPLES]]
