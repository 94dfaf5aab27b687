"""Reading small files together. A task and a batch each cost some milliseconds, however few rows they have."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from zlib import crc32

import pyarrow as pa

from nextstay.sources.rows import named_file
from nextstay.sources.splits import BATCH_ROWS, Split
from nextstay.sources.values import FILE

JOINED_BYTES = 8 * 2**20
JOINED_FILES = 64  # On average. In a bucket each file costs a request, so small ones still make many tasks.


def joined(splits: list[Split]) -> list[Split]:
    """The same rows, with each run of small files that are read alike as one split."""
    runs: list[list[Split]] = []
    for split in splits:
        if runs and _can_join(runs[-1], split):
            runs[-1].append(split)
        else:
            runs.append([split])
    return [_as_one(run) if run[1:] else run[0] for run in runs]


def _as_one(run: list[Split]) -> Split:
    origins = tuple(origin for split in run for origin in split.origins) if all(s.origins for s in run) else ()
    return replace(run[0], batches=partial(_batches, run), size=sum(split.size for split in run), origins=origins)


def _can_join(run: list[Split], split: Split) -> bool:
    first = run[0]
    # Some names always start a run. So when the oldest file goes, the later runs stay, and need no parsing again.
    starts_a_run = crc32(os.fsencode(split.file)) % JOINED_FILES == 0
    has_room = sum(each.size for each in [*run, split]) <= JOINED_BYTES
    is_alike = (first.headings, first.is_crawled) == (split.headings, split.is_crawled)
    return has_room and is_alike and not (starts_a_run or first.whole or split.whole)


def _batches(splits: list[Split]) -> Iterator[pa.Table]:
    """Rows wait for others with the same columns, so that ragged ones, for example, stay apart."""
    waiting: dict[pa.Schema, list[pa.Table]] = {}
    for split in splits:
        for batch in split.batches():
            rows = batch.append_column(FILE, named_file(split.file, len(batch)))
            waiting.setdefault(rows.schema, []).append(rows)
            if sum(map(len, waiting[rows.schema])) >= BATCH_ROWS:
                yield pa.concat_tables(waiting.pop(rows.schema))
    yield from map(pa.concat_tables, waiting.values())
