"""`gp.exposure`: how often a run had really read a word by each checkpoint."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from gramprobe.arguments import as_path, as_strings
from gramprobe.corpus.arrow_files import stored_columns
from gramprobe.corpus.lockstep import times_read
from gramprobe.corpus.tokens import characters_kept
from gramprobe.errors import UserError
from gramprobe.interventions.matching import Expression, WordList
from gramprobe.messages import caution
from gramprobe.models.checkpoint_files import checkpoints_in, permanent_steps
from gramprobe.options import Flag
from gramprobe.reading.normalising import normalise
from gramprobe.storage.formats import read_json
from gramprobe.storage.manifest import MANIFEST
from gramprobe.storage.result import Result, public, require_free, stored
from gramprobe.storage.tables import Row
from gramprobe.user_code import one_command

if TYPE_CHECKING:
    from gramprobe.studies.training_data import TrainingData

_ROWS = 10_000
# The number of a sentence, and the listed word or the matched text that stands in it.
_Occurrence = tuple[int, str]


@public
def exposure(
    run: Annotated[str | Path, Flag("RUN")],
    *,
    words: Annotated[Sequence[str] | str | None, Flag(alternative=True)] = None,
    regex: Annotated[str | None, Flag(alternative=True)] = None,
    out: str | Path | None = None,
) -> Result:
    """Count how often a run had read each word or match by each of its checkpoints.

    The run's batches are replayed, so the counts include every pass over the corpus and the
    sentences that stood in for removed ones, and leave out what was cut from long sentences. The
    result's `items` have the columns `match`, `step` and `count`, with the `model` and its `seed`.

    Args:
        run: A pre-training run's folder, or a study's for all its runs.
        words: Whole words or phrases, however they are typed.
        regex: A regular expression. Each text that it matches is counted by itself. Capitals count,
            unless it begins with `(?i)`.
        out: A folder to write `items.csv` and `results.csv` to.

    Example:
        >>> counts = gp.exposure(run, words=["очень"]).items
        >>> counts[["match", "step", "count"]].head(1).to_dict("records")
        [{'match': 'очень', 'step': 0, 'count': 0}]
    """
    listed = list(dict.fromkeys(filter(None, map(normalise, as_strings(words)))))
    if bool(listed) == bool(regex):
        raise UserError("Give either --words or --regex.")
    sought = Expression(regex, "regex") if regex else WordList(listed)
    folder = as_path(run)
    runs = [file.parent for file in sorted(folder.glob(f"seed-*/*/{MANIFEST}"))] or [folder]
    require_free(out)
    from gramprobe.studies.training_data import data_of

    found: dict[Path, list[_Occurrence]] = {}  # Several runs read the same text.
    with one_command():
        datas = {each: data_of(each) for each in runs}
    for data in datas.values():
        if (text := data.prepared.tokens.folder) not in found:
            found[text] = list(_occurrences(data, sought))
    met = {match for own in found.values() for _, match in own}
    if absent := [each for each in listed if each not in met] or [str(regex)] * (not met):
        caution(f"The training text has no {', '.join(map(str, absent))}.")
    matches = listed or sorted(met)
    items = [
        item
        for each, data in datas.items()
        for item in _counts(each, data, found[data.prepared.tokens.folder], matches)
    ]
    rows = [{**item, "metric": "count", "value": item["count"]} for item in items]
    names = ("model", "seed", "match", "step", "count")
    details = {
        "counts": [{name: item[name] for name in names} for item in items],
        "file": None if out is None else str(Path(out) / "items.csv"),
    }
    return stored(Result(rows, items, details), out)


def _occurrences(data: "TrainingData", sought: Expression | WordList) -> Iterator[_Occurrence]:
    """Find each match in the part of each training sentence that fits the model's length."""
    if data.chain and data.chain.needs_tokenizer:
        raise UserError("A run's tokens were reordered, and so spell no words. Give other runs.")
    prepared = data.prepared
    lengths = np.diff(prepared.tokens.open().offsets)
    texts = (
        text for some in stored_columns(prepared.text.training, _ROWS) for text in some["text"]
    )
    for number, text in enumerate(texts):
        matches, end = sought.found(text), len(text)
        if matches and lengths[number] == data.max_length:
            end = characters_kept(text, prepared.definition, data.max_length)
        yield from ((number, match.word) for match in matches if match.stop <= end)


def _counts(
    run: Path, data: "TrainingData", occurrences: list[_Occurrence], matches: list[str]
) -> Iterator[Row]:
    """Give a row for each match and checkpoint of one run."""
    manifest, tokens = read_json(run / MANIFEST), data.prepared.tokens.open()
    steps = list(checkpoints_in(run, rolling=True))
    if manifest["finished"]:
        steps = permanent_steps(manifest["settings"]["trainer"]["max_steps"])
    number_of = {match: number for number, match in enumerate(matches)}
    sentences = np.array([sentence for sentence, _ in occurrences], np.int64)
    kinds = np.array([number_of[match] for _, match in occurrences], np.int64)
    place = {"model": manifest["name"], "seed": manifest["seeds"]["model"], "task": "exposure"}
    counts = np.zeros(len(matches), np.int64)
    for before, step in pairwise([0, *steps]):
        turns = range(before * data.batch_size, step * data.batch_size)
        np.add.at(counts, kinds, times_read(tokens, data.seed, turns)[sentences])
        for number, (match, count) in enumerate(zip(matches, counts.tolist(), strict=True), 1):
            yield {**place, "item": number, "match": match, "step": step, "count": count}
