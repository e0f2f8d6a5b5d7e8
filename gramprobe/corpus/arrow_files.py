"""Read Arrow files from end to end, without a memory map.

Every page of a map that has been touched counts as the process's memory. And Windows can't delete
or rename a mapped file, while NFS leaves a hidden file in its place.
"""

from collections.abc import Container, Iterator
from pathlib import Path

import pyarrow as pa

BATCH_BYTES = 16 << 20


def stored_tables(file: Path) -> Iterator[pa.Table]:
    """Yield all the rows in order, about `BATCH_BYTES` at a time."""
    batches, size = [], 0
    with pa.OSFile(str(file)) as source:
        for batch in pa.ipc.open_stream(source):
            batches.append(batch)
            size += batch.nbytes
            if size > BATCH_BYTES:
                yield pa.Table.from_batches(batches).combine_chunks()
                batches, size = [], 0
    if batches:
        yield pa.Table.from_batches(batches).combine_chunks()


def stored_columns(
    file: Path, rows: int, only: Container[str] | None = None
) -> Iterator[dict[str, list[str]]]:
    """Yield all the rows in order as lists by column, at most `rows` at a time."""
    for table in stored_tables(file):
        names = [name for name in table.column_names if only is None or name in only]
        for batch in table.select(names).to_batches(rows):
            yield batch.to_pydict()


def stored_schema(file: Path) -> pa.Schema:
    """Return the names and types of a file's columns."""
    with pa.OSFile(str(file)) as source:
        return pa.ipc.open_stream(source).schema


def evenly_spread(file: Path, rows: int, most: int) -> Iterator[list[str]]:
    """Yield batches of at most `most` texts in all, evenly spread over a file of `rows` rows."""
    stride, passed = -(-rows // most), 0
    for table in stored_tables(file):
        chosen = range(-passed % stride, len(table), stride)
        for start in range(0, len(chosen), 1000):
            yield table["text"].take(list(chosen[start : start + 1000])).to_pylist()
        passed += len(table)
