"""The assets that tell Airflow what a night reads and publishes."""

import yaml
from airflow.sdk import Asset

from nextstay.resources import SCHEMAS
from nextstay.steps.graph import NIGHT

# Users' own DAGs can update this one once the input files are in place, with an optional "as_of" in its metadata.
INPUT_READY = Asset("nextstay_input")
PUBLISHED = Asset("nextstay_published")
DELIVERED = Asset("nextstay_delivered")


def table_assets(kind: str, prefix: str) -> list[Asset]:
    """The schemas are read here, since `nextstay.contracts` is too heavy to import whenever a DAG is parsed."""
    tables = [table for step in NIGHT for table in step.writes]
    schemas = {table: yaml.load((SCHEMAS / f"{table}.yaml").read_bytes(), yaml.CSafeLoader) for table in tables}
    return [Asset(f"{prefix}.{table}") for table in tables if schemas[table]["kind"] == kind]
