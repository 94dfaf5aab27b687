"""Inputs of other shapes than the simulator's, made from its files. Each is hard for another part of the night."""

import shutil
from pathlib import Path

from nextstay.warehouse.tables import connect, literal

# The tables that grow every day, and the column that says on which.
DAY_OF = {"bookings": "booked_at", "checkins": "checked_in_at", "searches": "searched_at"}


def _csv(file: Path) -> str:
    return f"read_csv({literal(file)}, all_varchar = true)"


def _copy_without(source: Path, target: Path, *tables: str) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("truth", *(f"{table}.csv" for table in tables)))


def _with_bookings(source: Path, target: Path, query: str) -> None:
    _copy_without(source, target, "bookings")
    db = connect()
    for table in ("bookings", "members"):
        db.execute(f"CREATE TABLE {table} AS FROM {_csv(source / f'{table}.csv')}")
    db.execute(f"COPY ({query} ORDER BY booked_at) TO {literal(target / 'bookings.csv')}")


def daily_files(source: Path, target: Path) -> None:
    """Bookings, check-ins and searches as folders with a file for each day."""
    _copy_without(source, target, *DAY_OF)
    for table, column in DAY_OF.items():
        rows = f"SELECT *, left({column}, 10) AS day FROM {_csv(source / f'{table}.csv')}"
        db = connect().execute("SET threads = 1")  # So that each day's rows come at once, and make one file.
        db.execute(f"COPY ({rows} ORDER BY day) TO {literal(target / table)} (FORMAT csv, PARTITION_BY day)")
        for folder in list((target / table).iterdir()):
            [file] = folder.iterdir()
            file.rename(folder.with_name(f"{folder.name.removeprefix('day=')}.csv"))
            folder.rmdir()


def everyone_has_stays(source: Path, target: Path) -> None:
    """Each member without a stay takes one over from a member who has more."""
    query = """
        WITH stays AS (FROM bookings WHERE cancelled_at IS NULL AND status = 'confirmed'),
        spare AS (
            SELECT booking_id, row_number() OVER (ORDER BY hash(booking_id)) AS number
            FROM (FROM stays QUALIFY row_number() OVER (PARTITION BY member_id ORDER BY booking_id) > 1)
        ),
        takers AS (
            SELECT member_id AS taker, row_number() OVER (ORDER BY member_id) AS number
            FROM members ANTI JOIN stays USING (member_id)
        )
        SELECT bookings.* REPLACE (coalesce(taker, member_id) AS member_id)
        FROM bookings LEFT JOIN (spare JOIN takers USING (number)) USING (booking_id)
    """
    _with_bookings(source, target, query)


def heavy_histories(source: Path, target: Path) -> None:
    """One member in twenty has the bookings of all twenty."""
    query = """
        WITH heirs AS (
            SELECT member_id, min(member_id) OVER (PARTITION BY number // 20) AS heir
            FROM (SELECT member_id, row_number() OVER (ORDER BY member_id) AS number FROM members)
        )
        SELECT bookings.* REPLACE (heir AS member_id) FROM bookings JOIN heirs USING (member_id)
    """
    _with_bookings(source, target, query)
