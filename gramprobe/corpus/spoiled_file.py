"""Spoil a whole corpus into one file, in parallel and in flat memory."""

import bz2
import gc
import gzip
import lzma
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from gramprobe.corpus.sources import FileSource, Source, is_annotated, numbered_lines
from gramprobe.errors import UserError
from gramprobe.interventions.inflect.census import Census
from gramprobe.interventions.inflect.settings import Spoiling
from gramprobe.interventions.inflect.slots import Line
from gramprobe.interventions.inflect.spoiler import chunked
from gramprobe.lifetime import end_with_parent
from gramprobe.messages import progress_bar
from gramprobe.storage.atomic import whole_file
from gramprobe.workers import available_cores

_COMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def spoil_corpus(
    sources: Sequence[Source], out: Path, spoiling: Spoiling, workers: int | None
) -> Census:
    """Nothing is written unless all goes well."""
    annotated = is_annotated(sources)
    spoiling.check(annotated)
    inputs = {source.file.path.resolve() for source in sources if isinstance(source, FileSource)}
    if out.resolve() in inputs:
        raise UserError(f"{out} is part of the corpus. Write the spoiled text somewhere else.")
    if out.exists() and not out.is_file():
        raise UserError(f"{out} is not a file. Give --out the name of the file to write.")
    chunks = chunked(numbered_lines(sources))
    census, open_out = Census(), _COMPRESSORS.get(out.suffix.lower(), open)
    with (
        tempfile.TemporaryDirectory() as folder,
        whole_file(out) as scratch,
        open_out(scratch, "wt", encoding="utf-8", newline="") as file,
        progress_bar(desc="Spoiling", unit=" lines") as bar,
    ):
        spoiling = spoiling.surveyed(lambda: numbered_lines(sources), annotated, Path(folder))
        for spoiled, met in _in_order(chunks, spoiling, workers or min(available_cores(), 16)):
            file.write("\n".join([*spoiled, ""]))
            census.add(met)
            bar.update(len(spoiled))
        if annotated:
            spoiling.require_matches(census)
        else:
            census.require_russian(", ".join(source.name for source in sources[:3]))
    return census


def _start_worker() -> None:
    end_with_parent()
    gc.disable()  # The analyses hold no cycles, and collecting would walk them all again and again.


def _spoil_columns(spoiling: Spoiling, *columns: Sequence[Any]) -> tuple[list[str], Census]:
    """Columns pickle many times faster than named tuples."""
    return spoiling.spoil_lines(list(map(Line, *columns)))


def _in_order(
    chunks: Iterator[list[Line]], spoiling: Spoiling, workers: int
) -> Iterator[tuple[list[str], Census]]:
    # The first chunk is all of a small file, and warms the analyses that forked workers inherit.
    for chunk in islice(chunks, 1 if workers > 1 else None):
        yield spoiling.spoil_lines(chunk)
    with ProcessPoolExecutor(workers, initializer=_start_worker) as pool:
        running: deque[Future[tuple[list[str], Census]]] = deque()
        for chunk in chunks:
            running.append(pool.submit(_spoil_columns, spoiling, *zip(*chunk, strict=True)))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)
