"""Samples of members and of bookings from a run's tables, to learn the hybrid from and to test it on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from nextstay.methods.models.data import Members
from nextstay.methods.search.learning import Bookings
from nextstay.resources import read_sql
from nextstay.scoring.searchers import to_searchers


def query(name: str) -> str:
    return read_sql(f"search/{name}")


def read_members(connection: DuckDBPyConnection, hotel_count: int, key_limit: int) -> Members:
    rows = connection.sql(query("sample_members"), params={"key_limit": key_limit}).to_arrow_table()
    return _with_keys(rows, hotel_count)


def read_bookings(connection: DuckDBPyConnection, hotel_count: int, name: str, **parameters: Any) -> Bookings:
    rows = connection.sql(query(name), params=parameters).to_arrow_table()
    return Bookings(_with_keys(rows, hotel_count), np.array(rows["booked_hotel"]), np.array(rows["booked_second"]))


def _with_keys(rows: pa.Table, hotel_count: int) -> Members:
    return replace(to_searchers(rows, hotel_count), key=np.array(rows["key"]))
