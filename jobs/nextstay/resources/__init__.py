"""Where the SQL, the schemas and the DAGs are: links to the top-level folders in a checkout, copies in a wheel."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DAGS = Path(__file__).parent / "dags"
SCHEMAS = Path(__file__).parent / "schemas"
SQL = Path(__file__).parent / "sql"


def read_sql(name: str) -> str:
    """The text of ``sql/<name>.sql``."""
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")


def run_sql(db: "DuckDBPyConnection", name: str, **variables: Any) -> "DuckDBPyConnection":
    """Run ``sql/<name>.sql``, which reads a variable with ``getvariable``."""
    for variable, value in variables.items():
        db.execute(f"SET VARIABLE {variable} = ?", [value])
    return db.execute(read_sql(name))
