"""Runs made by hand, so that a step can be tested on five rows."""

import uuid
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from nextstay.contracts import contract
from nextstay.errors import NextstayError
from nextstay.settings import Settings
from nextstay.steps.graph import NIGHT
from nextstay.warehouse.manifest import Manifest, StepRecord, TableRecord
from nextstay.warehouse.store import Warehouse

AS_OF = date(2026, 6, 1)


def _parquet(table, rows, kept=None):
    content = pa.BufferOutputStream()
    schema = pa.schema([*contract(table).arrow_schema, *(kept or {}).items()])
    pq.write_table(pa.Table.from_pylist(rows, schema), content)
    return content.getvalue().to_pybytes()


@cache
def _empty_parquet(table):
    return _parquet(table, [])


class Bench:
    """Every table starts empty. `put` fills one, `step` runs a step's function, `rows` reads one back."""

    def __init__(self, root, as_of=AS_OF, run_id="first"):
        self.warehouse = Warehouse.create(root)
        self.run = Manifest(
            run_id=run_id,
            as_of=as_of,
            started_at=datetime.now(UTC),
            code_version="test",
            fingerprint=run_id,
            input_dir=str(root.parent / "input"),
            inputs={},
            erasure_count=len(self.warehouse.erasures()),
            settings=Settings().stored(),
            steps={"given": StepRecord()},
        )
        for step in NIGHT:
            for table in step.writes:
                self.put(table, [])

    @property
    def tables(self):
        return self.warehouse.tables(self.run)

    def put(self, table, rows, kept=None):
        """Rows are dicts, and the columns that they leave out are null. `kept` gives further columns' types."""
        name = f"data/{self.run.fingerprint}/given/{table}.parquet"
        path = self.warehouse.root / name
        content = _parquet(table, rows, kept) if rows or kept else _empty_parquet(table)
        if isinstance(path, Path):  # Quicker than a write that waits for the disk.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        else:
            path.put(content)
        self.run.steps["given"].tables[table] = TableRecord(files=[name], rows=len(rows))

    def job(self, name, settings=None):
        """With what the step of this name declares."""
        from nextstay.night.job import Job
        from nextstay.night.start import pin_earlier_runs

        settings = settings or Settings()
        self.run.pinned = pin_earlier_runs(self.warehouse, self.run.as_of, settings)
        folder = self.warehouse.new_step_folder(f"{self.run.run_id}-{uuid.uuid4().hex}", name)
        return Job.of(self.warehouse, self.run, settings, NIGHT[name], folder)

    def step(self, name, function, settings=None):
        """Its tables are not checked, as hand-made rows seldom have all that they refer to."""
        from nextstay.night.runner import call_function

        job = self.job(name, settings)
        job.step = replace(job.step, function=function)
        call_function(job)
        if job.failed_inputs:
            raise NextstayError("\n".join(job.failed_inputs.values()))
        self.run.steps[name] = job.record
        self.warehouse.save(self.run)
        return job.record

    def rows(self, table, *columns):
        """Dicts in order of key, or sorted tuples of the named columns."""
        rows = self.tables.arrow(table).to_pylist()
        if columns:
            return sorted(tuple(row[name] for name in columns) for row in rows)
        return sorted(rows, key=lambda row: [row[name] for name in contract(table).key])

    def publish(self):
        self.warehouse.publish(self.run, keep_runs=7)
