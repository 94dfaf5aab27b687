"""The queries in ``sql/drift/``."""

from typing import Any

import duckdb
import pyarrow as pa

from nextstay.resources import read_sql


def query(connection: duckdb.DuckDBPyConnection, name: str, **parameters: Any) -> pa.Table:
    text = read_sql(f"drift/{name}")
    return connection.sql(text, params=parameters).to_arrow_table()
