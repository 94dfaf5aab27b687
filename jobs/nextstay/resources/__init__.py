"""Where the SQL, the schemas and the DAGs are: links to the top-level folders in a checkout, copies in a wheel."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection, Statement

DAGS = Path(__file__).parent / "dags"
SCHEMAS = Path(__file__).parent / "schemas"
SQL = Path(__file__).parent / "sql"

_statements: dict[str, list["Statement"]] = {}


def read_sql(name: str) -> str:
    """The text of ``sql/<name>.sql``."""
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")


def run_sql(db: "DuckDBPyConnection", name: str, **variables: Any) -> "DuckDBPyConnection":
    """Run ``sql/<name>.sql``, which reads a variable with ``getvariable``."""
    _set(db, variables)
    for statement in _parsed(db, read_sql(name)):
        db.execute(statement)
    return db


def sql_rows(db: "DuckDBPyConnection", name: str, **variables: Any) -> "pa.Table":
    """The same, for a file that is one query. Returns its rows."""
    _set(db, variables)
    return db.sql(read_sql(name)).to_arrow_table()


def _set(db: "DuckDBPyConnection", variables: dict[str, Any]) -> None:
    for variable, value in variables.items():
        [statement] = _parsed(db, f"SET VARIABLE {variable} = ?")
        db.execute(statement, [value])


def _parsed(db: "DuckDBPyConnection", script: str) -> list["Statement"]:
    """Parsing is a tenth of a small script's time, and any connection can run what one has parsed."""
    if script not in _statements:
        _statements[script] = db.extract_statements(script)
    return _statements[script]
