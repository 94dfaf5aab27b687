"""Steps that take no time, for testing the runner."""

import pyarrow as pa

from nextstay.contracts import contract


def read_hotels(job):
    ids = sorted(job.given.inputs.files["hotels"][0].read_text().split())
    rows = [{"hotel_id": hotel, "hotel_index": index} for index, hotel in enumerate(ids)]
    job.write("hotels", pa.Table.from_pylist(rows, contract("hotels").arrow_schema))


def list_names(job):
    ids = job.tables.arrow("hotels")["hotel_id"].to_pylist()
    job.write("artists", pa.table({"name": [f"{hotel}{job.settings.seed}" for hotel in ids]}))


def do_nothing(job):
    pass
