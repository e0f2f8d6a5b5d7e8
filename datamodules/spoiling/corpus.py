"""Spoil a whole corpus into one file, in parallel and in flat memory."""

import bz2
import gzip
import lzma
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from datamodules.corpus.sources import FileSource, Source
from datamodules.corpus.workers import available_cores
from datamodules.errors import UserError
from datamodules.spoiling.census import Census
from datamodules.spoiling.spoiler import shared_spoiler, spoil_lines
from datamodules.storage.atomic import whole_file

_CHUNK_LINES = 2000
_COMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_Chunk = list[tuple[int, str]]


def spoil_corpus(
    sources: Sequence[Source], out: Path, settings: dict[str, Any], workers: int | None
) -> Census:
    """`settings` are a `Spoiler`'s arguments. Nothing is written unless all goes well."""
    shared_spoiler(**settings)  # Bad settings fail here, before any worker starts.
    inputs = {source.file.path.resolve() for source in sources if isinstance(source, FileSource)}
    if out.resolve() in inputs:
        raise UserError(f"{out} is part of the corpus. Write the spoiled text somewhere else.")
    if out.exists() and not out.is_file():
        raise UserError(f"{out} is not a file. Give --out the name of the file to write.")
    lines = enumerate(chain.from_iterable(source.lines() for source in sources))
    chunks = iter(lambda: list(islice(lines, _CHUNK_LINES)), [])
    census, open_out = Census(), _COMPRESSORS.get(out.suffix.lower(), open)
    with (
        whole_file(out) as scratch,
        open_out(scratch, "wt", encoding="utf-8", newline="") as file,
        tqdm(desc="Spoiling", unit=" lines", disable=None) as bar,
    ):
        for spoiled, met in _in_order(chunks, settings, workers or min(available_cores(), 16)):
            file.writelines(f"{line}\n" for line in spoiled)
            census.add(met)
            bar.update(len(spoiled))
        census.require_russian(", ".join(source.name for source in sources[:3]))
    return census


def _spoil_chunk(chunk: _Chunk, settings: dict[str, Any]) -> tuple[list[str], Census]:
    return spoil_lines(shared_spoiler(**settings), chunk)


def _in_order(
    chunks: Iterator[_Chunk], settings: dict[str, Any], workers: int
) -> Iterator[tuple[list[str], Census]]:
    # The first chunk is all of a small file, and warms the analyses that forked workers inherit.
    for chunk in islice(chunks, 1 if workers > 1 else None):
        yield _spoil_chunk(chunk, settings)
    with ProcessPoolExecutor(workers) as pool:
        running: deque[Future[tuple[list[str], Census]]] = deque()
        for chunk in chunks:
            running.append(pool.submit(_spoil_chunk, chunk, settings))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)
