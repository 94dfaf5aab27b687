import itertools

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nextstay.contracts import contracts
from nextstay.settings import Settings
from nextstay.sources.locate import locate_table
from nextstay.steps.ingest.step import ingest
from tests.support.warehouses import Bench


@pytest.fixture
def ingested(tmp_path):
    """Ingests files given as name -> text, bytes or an Arrow table, as of 2026-06-01. Returns the bench."""
    numbers = itertools.count()

    def run(files, crawled=None, **inputs):
        folder = tmp_path / f"night {next(numbers)}"
        bench, settings = Bench(folder / "warehouse"), Settings(inputs=inputs)
        for name, content in files.items():
            write(folder / "input" / name, content)
        for name, table in contracts().items():
            if table.kind == "input" and (paths := locate_table(folder / "input", name, settings.inputs)):
                bench.run.inputs[name] = [str(path) for path in paths]
        for name, content in (crawled or {}).items():
            path = write(bench.warehouse.area("crawl") / f"{name}.parquet", content)
            bench.run.inputs.setdefault(name, []).append(str(path))
        bench.record = bench.step("ingest", ingest, settings)
        return bench

    return run


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pa.Table):
        pq.write_table(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
