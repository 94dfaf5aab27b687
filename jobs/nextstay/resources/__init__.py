"""Where the SQL, the schemas and the DAGs are: links to the top-level folders in a checkout, copies in a wheel."""

from pathlib import Path

DAGS = Path(__file__).parent / "dags"
SCHEMAS = Path(__file__).parent / "schemas"
SQL = Path(__file__).parent / "sql"


def read_sql(name: str) -> str:
    """The text of ``sql/<name>.sql``."""
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")
