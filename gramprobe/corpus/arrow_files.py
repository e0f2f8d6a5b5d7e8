"""Read a data set's files from end to end, without the memory map that `datasets` would use.

Every page of a map that has been touched counts as the process's memory.
"""

from collections.abc import Iterator

import datasets
import pyarrow as pa

# Opening a file touches the pages around each batch's header, so batches should be few.
BATCH_BYTES = 16 << 20


def stored_tables(rows: datasets.Dataset) -> Iterator[pa.Table]:
    """All the rows in order, about `BATCH_BYTES` at a time."""
    batches, size = [], 0
    for file in rows.cache_files:
        with pa.OSFile(file["filename"]) as source:
            for batch in pa.ipc.open_stream(source):
                batches.append(batch)
                size += batch.nbytes
                if size > BATCH_BYTES:
                    yield pa.Table.from_batches(batches).combine_chunks()
                    batches, size = [], 0
    if batches:
        yield pa.Table.from_batches(batches).combine_chunks()


def evenly_spread(rows: datasets.Dataset, most: int) -> Iterator[list[str]]:
    """Batches of at most `most` texts in all."""
    stride, passed = -(-len(rows) // most), 0
    for table in stored_tables(rows):
        chosen = range(-passed % stride, len(table), stride)
        for start in range(0, len(chosen), 1000):
            yield table["text"].take(list(chosen[start : start + 1000])).to_pylist()
        passed += len(table)
