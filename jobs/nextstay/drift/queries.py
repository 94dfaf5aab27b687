"""The queries in ``sql/drift/``."""

from typing import Any

import duckdb
import pyarrow as pa

from nextstay.resources import SQL


def query(connection: duckdb.DuckDBPyConnection, name: str, **parameters: Any) -> pa.Table:
    text = (SQL / "drift" / f"{name}.sql").read_text(encoding="utf-8")
    return connection.sql(text, params=parameters).to_arrow_table()
