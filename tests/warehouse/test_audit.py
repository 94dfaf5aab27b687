import duckdb
import pytest

from nextstay.contracts import Contract, contract, contracts
from nextstay.warehouse.checks import prepare_checks
from tests.support.audits import check_tables


def problems(connection, table):
    return {(r.check, r.outcome) for r in check_tables(connection, [table]) if r.outcome != "passed"}


ROOMS = Contract(
    name="rooms",
    description="",
    kind="output",
    key=["room"],
    not_empty=True,
    columns={
        "room": {"type": "int", "description": "", "required": True},
        "size": {"type": "double", "description": "", "min": 5, "max": 100},
        "view": {"type": "text", "description": "", "values": ["sea", "yard"]},
        "floor": {"type": "int", "description": "", "references": "floors.floor"},
    },
)


@pytest.mark.parametrize(
    ("change", "failed"),
    [
        ("SELECT 1", []),
        ("DELETE FROM rooms", ["has rows"]),
        ("UPDATE rooms SET room = 1", ["key is unique"]),
        ("UPDATE rooms SET room = NULL WHERE room = 1", ["room is present"]),
        ("UPDATE rooms SET size = 4", ["size is at least 5.0"]),
        ("UPDATE rooms SET size = 'nan'", ["size is finite", "size is at most 100.0"]),
        ("UPDATE rooms SET view = 'wall'", ["view has a known value"]),
        ("UPDATE rooms SET floor = 9", ["floor is in floors"]),
    ],
)
def test_each_rule_of_a_schema_fails_on_its_own_bad_rows(change, failed):
    connection = duckdb.connect()
    connection.execute("""
        CREATE TABLE floors AS SELECT 1 AS floor;
        CREATE TABLE rooms (room INT, size DOUBLE, view TEXT, floor INT);
        INSERT INTO rooms VALUES (1, 5, 'sea', 1), (2, NULL, NULL, NULL)
    """)
    connection.execute(change)
    assert problems(connection, ROOMS) == {(check, "failed") for check in failed}


def test_crashed_check_is_told_apart_from_bad_data():
    connection = duckdb.connect()
    connection.execute("CREATE TABLE rooms AS SELECT 1 AS room, 9.0 AS size, 'sea' AS view, 1 AS floor")
    assert problems(connection, ROOMS) == {("floor is in floors", "crashed")}


FULL = "every member has a full list of distinct hotels"
FIRST = "member_id = (SELECT min(member_id) FROM members)"


@pytest.mark.parametrize("table", ["recommendations", "new_hotel_recommendations"])
@pytest.mark.parametrize(
    ("change", "check"),
    [
        ("DELETE FROM {table} WHERE " + FIRST, FULL),
        ("DELETE FROM {table} WHERE rank = 10 AND " + FIRST, FULL),
        ("UPDATE {table} SET hotel_id = (SELECT min(hotel_id) FROM open_hotels) WHERE " + FIRST, FULL),
        ("SET VARIABLE as_of = DATE '1990-01-01'", "hotels are open"),
    ],
)
def test_broken_lists_are_caught(night, table, change, check):
    with night.tables.connect() as connection:
        prepare_checks(connection, {"as_of": night.run.as_of, "list_length": night.settings.list_length})
        connection.execute(
            f"CREATE TABLE copied AS FROM {table}; DROP VIEW {table}; CREATE TABLE {table} AS FROM copied"
        )
        connection.execute(change.format(table=table))
        assert (check, "failed") in problems(connection, contract(table))


def test_schemas_name_real_keys_and_references():
    for table in contracts().values():
        assert set(table.key) <= set(table.columns), table.name
        for column in table.columns.values():
            assert column.description and column.arrow_type
            if column.references:
                other, name = column.references.split(".")
                assert name in contract(other).columns
